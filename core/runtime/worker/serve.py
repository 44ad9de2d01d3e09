"""The worker's entry point: `python serve.py PACKAGE [FOLDER...]`. It needs no bpy, and Meshkin need not be installed.

Pickled calls come on standard input, from the process that started it and from nowhere else. Messages go back on
standard output, after a greeting: any of ("progress", done, doing) and ("warning", text), and then ("result", value)
or ("error", text).
"""

import importlib.util
import io
import os
import pickle
import queue
import shutil
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import IO, BinaryIO

PROTOCOL = 4  # the later one names modules that differ between numpy 1 and 2
GREETING = b"Meshkin's worker is ready\n"  # what comes before it is its host's, such as Blender's banner
SCRATCH = "MESHKIN_WORKER_SCRATCH"  # a variable that names a folder to remove if the worker is orphaned


def load_package(name: str) -> None:
    """Under the name that it has in Blender, which is the one in the pickles."""
    root, names = Path(__file__).parents[3], name.split(".")
    for depth in range(1, len(names)):
        sys.modules[".".join(names[:depth])] = ModuleType(".".join(names[:depth]))
    spec = importlib.util.spec_from_file_location(name, root / "__init__.py", submodule_search_locations=[str(root)])
    assert spec and spec.loader
    sys.modules[name] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)


def take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move both pipes off the standard descriptors, and out of every library's way.

    A library's chatter would be taken for a message. And on Windows a DLL that looks at standard input as it loads,
    as numpy's does, would wait for ever behind the thread that is reading it.
    """
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):  # importers print names, which Windows' code page may not hold
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    return requests, replies


def encode(message: tuple) -> bytes:
    return pickle.dumps(message, PROTOCOL)


def write_message(pipe: IO[bytes], encoded: bytes) -> None:
    """A message is pickled twice, and the outer pickle frames it.

    So one that cannot be encoded, or that names a module which its reader lacks, leaves the pipe fit for the next.
    """
    pickle.dump(encoded, pipe, PROTOCOL)
    pipe.flush()


def read_message(pipe: IO[bytes]) -> bytes:
    """Still encoded. It raises `EOFError` or `pickle.UnpicklingError` once the other end has closed."""
    return pickle.load(pipe)


def listen(requests: BinaryIO, calls: queue.Queue[bytes], end: Callable[[], None]) -> None:
    """The pipe closes when Blender ends, however it ends, and the worker goes with it."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            calls.put(read_message(requests))
    if SCRATCH in os.environ:
        shutil.rmtree(os.environ[SCRATCH], ignore_errors=True)
    end()


def main(package: str, *folders: str) -> None:
    requests, replies = take_pipes()
    replies.write(GREETING)
    replies.flush()

    def send(*message: object) -> None:
        write_message(replies, encode(message))

    sys.path[:0] = folders
    load_package(package)
    errors = importlib.import_module(f"{package}.core.errors")
    lifetime = importlib.import_module(f"{package}.core.runtime.worker.lifetime")
    lifetime.bind_children()
    calls: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=listen, args=(requests, calls, lifetime.end_self), daemon=True).start()
    while True:
        try:
            function, arguments = pickle.loads(calls.get())
            with errors.device_warnings(lambda text: send("warning", text)):
                send("result", function(*arguments, progress=lambda done, doing: send("progress", done, doing)))
        except errors.MeshkinError as error:
            send("error", str(error))
        except MemoryError:
            send(
                "error", "Meshkin ran out of memory. Nothing was changed. Close other programs, or use lighter meshes."
            )
        except ImportError as error:
            send("error", f"The Python at {sys.executable} cannot import {error.name}. Check Meshkin's preferences.")
        except Exception as error:
            traceback.print_exc()
            send("error", f"Meshkin failed, and nothing was changed: {error!r}. The console has the details.")


if __name__ == "__main__":
    main(*sys.argv[sys.argv.index("--") + 1 if "--" in sys.argv else 1 :])  # Blender keeps what is before a --
