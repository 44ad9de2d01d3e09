"""Start a worker, and talk to it without ever waiting."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import MeshkinError
from ..progress import Progress
from .serve import GREETING, PROTOCOL

SERVE = Path(__file__).with_name("serve.py")
PACKAGE = __name__.removesuffix(".core.worker.client")


class Call(NamedTuple):
    """A function of the core, which takes `progress` besides these arguments."""

    function: Callable[..., Any]
    arguments: tuple = ()


class Worker:
    """One call at a time. `python` is another one's path; by default it is this one, with this process's packages.

    A `command` starts `SERVE` some other way, as inside Blender. The `options` are for `subprocess.Popen`.
    """

    def __init__(self, python: str = "", command: list | None = None, **options: Any) -> None:
        self.python, self.messages = python, queue.Queue[tuple]()
        folders = [] if python else filter(None, sys.path)
        try:
            self.process = subprocess.Popen(
                command or [python or sys.executable, "-E", "-P", SERVE, PACKAGE, *folders],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                **options,
            )
        except OSError as error:
            raise MeshkinError(f"Cannot start {python}: {error.strerror}. Check Meshkin's preferences.") from error
        threading.Thread(target=self._receive, daemon=True).start()

    def is_alive(self) -> bool:
        return self.process.poll() is None

    def start(self, call: Call) -> None:
        threading.Thread(target=self._send, args=(call,), daemon=True).start()

    def poll(self, progress: Progress, wait: bool = False) -> tuple[bool, Any]:
        """Whether the call has finished, and its result."""
        while wait or not self.messages.empty():
            kind, *content = self.messages.get()
            if kind == "result":
                return True, content[0]
            if kind == "error":
                raise MeshkinError(content[0])
            progress(*content)
        return False, None

    def stop(self) -> None:
        if self.is_alive():
            if sys.platform == "win32":
                subprocess.run(["taskkill", "/F", "/T", "/PID", str(self.process.pid)], capture_output=True)
            else:
                with suppress(ProcessLookupError):  # it has just ended by itself
                    os.killpg(self.process.pid, signal.SIGKILL)

    def _send(self, call: Call) -> None:
        assert self.process.stdin
        try:
            data = pickle.dumps(tuple(call), PROTOCOL)
        except MemoryError:
            self.messages.put(("error", "Meshkin ran out of memory. Nothing was changed."))
            return
        with suppress(OSError, ValueError):  # it has died, which the other thread reports
            self.process.stdin.write(len(data).to_bytes(8))
            self.process.stdin.write(data)
            self.process.stdin.flush()

    def _receive(self) -> None:
        assert self.process.stdin and self.process.stdout
        with suppress(Exception), self.process.stdin, self.process.stdout as replies:
            any(line.endswith(GREETING) for line in replies)
            while len(size := replies.read(8)) == 8:
                self.messages.put(pickle.loads(replies.read(int.from_bytes(size))))
        status = self.process.wait()
        cause = f"Check that {self.python} is Python 3.11 or later" if self.python else "It may have run out of memory"
        self.messages.put(("error", f"Meshkin's worker stopped (status {status}), and nothing was changed. {cause}."))
