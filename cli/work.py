"""What a worker process is asked to do."""

import ctypes
import gc
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..core.errors import MeshkinError
from ..core.runtime.progress import Progress
from ..core.runtime.worker.client import Call
from .blender import flush_output
from .tasks import Result, Task, digests, match_files, read_source


def prepare(task: Task, progress: Progress) -> None:
    """Open the task's source, which is then kept for the tasks that follow."""
    task.check_input(task.source)
    with _blamed_on(task.source):
        if task.needs_blender:
            from .scenes import open_source

            open_source(task.source, task.settings.source_objects)
        else:
            read_source(task.source, task.settings.source_objects)


def perform(task: Task, progress: Progress) -> Result:
    progress(0, "Opening the files")
    prepare(task, progress)
    task.check_input(task.target)
    with _blamed_on(task.target), _releasing_memory():
        if task.needs_blender:
            from .scenes import transfer_files

            return transfer_files(task, progress)
        found, result = match_files(task, progress)
        found.save(task.output)
        return replace(result, outputs=digests(task.output))


def task_call(task: Task) -> Call:
    """The call that does a task. If a GPU takes the worker down with it, the CPU does the task."""
    on_cpu = Call(perform, (replace(task, settings=replace(task.settings, device="cpu")),))
    return Call(perform, (task,), on_cpu if task.settings.may_start_gpu() else None)


@contextmanager
def _releasing_memory() -> Iterator[None]:
    """Hand back a target's memory. glibc would keep the holes that it leaves, which the next may not fit into."""
    try:
        yield
    finally:
        gc.collect()
        if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(0)


@contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except MeshkinError:
        raise
    except MemoryError as error:
        raise MeshkinError(f"Meshkin ran out of memory on {path}. Use fewer --jobs, or a lighter mesh.") from error
    except OSError as error:
        raise MeshkinError(f"Meshkin failed on {path}: {error}.") from error
    except Exception as error:
        traceback.print_exc()  # to the log
        raise MeshkinError(f"Meshkin failed on {path}: {error!r}.") from error
    finally:
        flush_output()  # or it would turn up in another target's log
