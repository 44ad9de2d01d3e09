"""Start a worker, and talk to it without ever waiting."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

from ...errors import MeshkinError
from ..progress import Progress
from ..waiting import next_item
from . import lifetime
from .serve import GREETING, encode, read_message, write_message

SERVE = Path(__file__).with_name("serve.py")
PACKAGE = __name__.removesuffix(".core.runtime.worker.client")
NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_DYING = 10  # seconds that a stopped worker is waited for. One that is stuck in a driver may never go.


class Call(NamedTuple):
    """A function of the core, which takes `progress` besides these arguments."""

    function: Callable[..., Any]
    arguments: tuple = ()
    on_cpu: "Call | None" = None  # for work on a GPU: the same without it, to make if the worker crashes


class WorkerStoppedError(MeshkinError):
    """The process has gone, with no answer."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"Meshkin's worker stopped, and nothing was changed: {cause}.{advice}")
        self.cause = cause


class Worker:
    """One call at a time. `python` is another one's path; by default it is this one, with this process's packages.

    A `command` starts `SERVE` some other way, as inside Blender. The `options` are for `subprocess.Popen`.
    """

    def __init__(self, python: str = "", command: list | None = None, **options: Any) -> None:
        folders = [] if python else filter(None, sys.path)
        self.python = python
        self.warnings: list[str] = []  # of the last call
        self._command = command or [python or sys.executable, "-E", "-P", SERVE, PACKAGE, *folders]
        self._options = options
        self._messages = SimpleQueue[tuple]()
        self._on_cpu: Call | None = None
        self._is_stopped, self._lock = False, threading.RLock()  # any thread may stop it
        self._launch()

    def is_alive(self) -> bool:
        return not self._is_stopped and self.process.poll() is None

    def start(self, call: Call) -> None:
        self.warnings, self._on_cpu = [], call.on_cpu
        self._calls.put(call)

    def poll(self, progress: Progress, wait: bool = False) -> tuple[bool, Any]:
        """Whether the call has finished, and its result."""
        while wait or not self._messages.empty():
            match next_item(self._messages):
                case "result", value:
                    return True, value
                case "error", text:
                    raise MeshkinError(text)
                case "progress", done, doing:
                    progress(done, doing)
                case "warning", text:
                    self.warnings.append(text)
                case "ended", cause:
                    self._start_on_cpu(cause)
                case "never ready", cause:
                    advice = f" Check that {self.python} is Python 3.11 or later."
                    raise WorkerStoppedError(cause, advice * bool(self.python))
        return False, None

    def stop(self) -> None:
        """It returns at once, and so does any `poll` that is waiting.

        A script that started the worker may be all that is killed. The worker then ends as its pipe closes.
        """
        with self._lock:
            self._is_stopped = True
            self._messages.put(("ended", "it was cancelled"))
            lifetime.kill(self.process)
            self._calls.put(None)

    def close(self) -> None:
        """Stop it, and wait until it has let go of its files."""
        self.stop()
        self._receiver.join(_DYING)

    def _launch(self) -> None:
        try:
            self.process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
                creationflags=NO_WINDOW,
                **self._options,
            )
        except OSError as error:
            advice = " Check Meshkin's preferences." * bool(self.python)
            raise MeshkinError(f"Cannot start {self._command[0]}: {error.strerror}.{advice}") from error
        self._calls = SimpleQueue[Call | None]()  # None closes the pipe
        threading.Thread(target=self._send, args=(self.process, self._calls), daemon=True).start()
        self._receiver = threading.Thread(target=self._receive, args=(self.process, self._calls), daemon=True)
        self._receiver.start()

    def _start_on_cpu(self, cause: str) -> None:
        with self._lock:
            if self._is_stopped or not self._on_cpu:
                raise WorkerStoppedError(cause)
            self._launch()
            self.start(self._on_cpu)
        self.warnings.append(f"The work crashed with the GPU in use ({cause}), so Meshkin is using the CPU.")

    def _send(self, process: subprocess.Popen, calls: SimpleQueue[Call | None]) -> None:
        assert process.stdin
        with suppress(OSError), process.stdin as requests:  # it has died, which the other thread reports
            while call := calls.get():
                try:
                    data = encode((call.function, call.arguments))
                except MemoryError:
                    self._messages.put(("error", "Meshkin ran out of memory. Nothing was changed."))
                    continue
                write_message(requests, data)
                del call, data  # which may be large, and the next may never come

    def _receive(self, process: subprocess.Popen, calls: SimpleQueue[Call | None]) -> None:
        assert process.stdout
        was_ready = False
        with suppress(Exception), process.stdout as replies:
            was_ready = any(line.endswith(GREETING) for line in replies)
            while True:  # until the pipe closes
                self._messages.put(pickle.loads(read_message(replies)))
        calls.put(None)
        self._messages.put(("ended" if was_ready else "never ready", lifetime.describe_exit(process.wait())))
