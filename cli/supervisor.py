"""Run a call in a process of its own, where a crash or a hang costs that call alone."""

import os
import shutil
import signal
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import MeshkinError
from ..core.progress import Progress, silent
from ..core.worker.client import Call, Worker
from ..core.worker.serve import SCRATCH
from .blender import worker_command

_LOG_TAIL = 100_000  # bytes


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
            with (self.folder / "log").open("ab") as log:
                self.worker = Worker(command=command, stderr=log, env=_environment(self.folder, host.threads))
        except OSError as error:
            raise MeshkinError(f"Cannot make a temporary folder: {error}.") from error

    def run(self, call: Call, subject: Path, timeout: float = 0, progress: Progress = silent) -> Any:
        """`subject` is the file to name if the process dies, or is stopped after `timeout` seconds."""
        self.calls += 1
        os.truncate(self.folder / "log", 0)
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
        except MeshkinError as error:
            if expired.is_set():
                raise MeshkinError(f"{subject} took over {timeout:g} s, and was stopped. Raise --timeout.") from error
            if (status := self.worker.process.poll()) is not None:
                raise MeshkinError(f"{self.name} crashed on {subject}: {_cause(status)}.") from error
            raise
        finally:
            timer.cancel()
            if expired.is_set():  # even if the result came first, so that nobody takes it for alive
                self.worker.process.wait()

    def log(self) -> str:
        """The end of what the process printed during the last call."""
        try:
            with (self.folder / "log").open("rb") as log:
                log.seek(max(log.seek(0, os.SEEK_END) - _LOG_TAIL, 0))
                return log.read().decode(errors="replace")
        except OSError:
            return ""

    def close(self) -> None:
        self.worker.stop()
        self.worker.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self) -> "Supervisor":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _environment(folder: Path, threads: int) -> dict[str, str]:
    """Blender gets empty settings, so that the user's neither change the result nor are changed by it."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BLENDER_USER_")}
    environment |= dict.fromkeys(("TMPDIR", "TEMP", "TMP", "BLENDER_USER_RESOURCES", SCRATCH), str(folder))
    limits = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "IGL_NUM_THREADS") if threads else ()
    return dict.fromkeys(limits, environment.get("OMP_NUM_THREADS", str(threads))) | environment


def _cause(status: int) -> str:
    if status >= 0:
        return f"it ended with status {status}"
    return "it was killed, perhaps for want of memory" if status == -9 else str(signal.strsignal(-status)).lower()
