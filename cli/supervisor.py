"""Run a call in a process of its own, where a crash or a hang costs that call alone."""

import os
import shutil
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import MeshkinError
from ..core.runtime.progress import Progress, silent
from ..core.runtime.worker.client import Call, Worker, WorkerStoppedError
from ..core.runtime.worker.serve import SCRATCH
from .blender import worker_command

_LOG_TAIL = 100_000  # bytes
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",  # Apple's Accelerate
    "IGL_NUM_THREADS",
)


@dataclass(frozen=True)
class Host:
    """What a worker process runs in."""

    blender: str | None  # None for plain Python, and empty for whichever Blender is found
    threads: int = 0  # 0 for all the cores


class Supervisor:
    """One worker process, with a temporary folder and a log. It is a context manager."""

    def __init__(self, host: Host) -> None:
        command = None if host.blender is None else worker_command(host.blender)
        self.name = "The worker" if host.blender is None else "Blender"
        self.calls = 0
        try:
            self.folder = Path(tempfile.mkdtemp(prefix="meshkin-"))
            # The worker shares this file's position, so both rewind together. It goes when both have closed it.
            self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        except OSError as error:
            raise MeshkinError(f"Cannot make a temporary folder: {error}.") from error
        try:
            self.worker = Worker(command=command, stderr=self._log, env=_environment(self.folder, host.threads))
        except MeshkinError:
            self._clean_up()
            raise

    def run(self, call: Call, subject: Path, timeout: float = 0, progress: Progress = silent) -> Any:
        """`subject` is the file to name if the process dies, or is stopped after `timeout` seconds."""
        self.calls += 1
        self._log.seek(0)
        self._log.truncate()
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self.worker.stop()

        timer = threading.Timer(timeout, expire)
        timer.daemon = True
        if timeout:
            timer.start()
        try:
            self.worker.start(call)
            return self.worker.poll(progress, wait=True)[1]
        except WorkerStoppedError as error:
            if expired.is_set():
                raise MeshkinError(f"{subject} took over {timeout:g} s, and was stopped. Raise --timeout.") from error
            raise MeshkinError(f"{self.name} crashed on {subject}: {error.cause}.") from error
        finally:
            timer.cancel()
            if expired.is_set():  # even if the result came first, so that nobody takes it for alive
                self.worker.close()

    def log(self) -> str:
        """The end of what the process printed during the last call."""
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LOG_TAIL, 0))
        return self._log.read().decode(errors="replace").replace("\r\n", "\n")

    def close(self) -> None:
        self.worker.close()
        self._clean_up()

    def _clean_up(self) -> None:
        self._log.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self) -> "Supervisor":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _environment(folder: Path, threads: int) -> dict[str, str]:
    """Blender gets empty settings, so that the user's neither change the result nor are changed by it."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BLENDER_USER_")}
    environment |= dict.fromkeys(("TMPDIR", "TEMP", "TMP", "BLENDER_USER_RESOURCES", SCRATCH), str(folder))
    limits = _THREAD_LIMITS if threads else ()
    return dict.fromkeys(limits, environment.get("OMP_NUM_THREADS", str(threads))) | environment
