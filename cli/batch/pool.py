"""Worker processes that stay warm from target to target. A batch's threads and a Dask worker's use them alike."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

from ...core.errors import MeshkinError
from ...core.runtime.worker.client import Call
from ..supervisor import Host, Supervisor
from ..tasks import Result, Task
from ..work import prepare, task_call

# A process is replaced after this many targets, so that a leak in one of Blender's importers cannot add up.
LIFETIME = 200
_IDLE = 120  # seconds, after which one is closed that a vanished batch has left on a cluster


@cache
def release() -> str:
    return version("meshkin")


@dataclass(frozen=True)
class RunContext:
    """What is the same for all of a batch's targets."""

    run: str  # unique, so that no process is reused with an earlier batch's source
    release: str
    host: Host
    timeout: float


@dataclass(frozen=True)
class Done:
    seconds: float
    machine: str = ""
    result: Result | None = None
    thumbnail: bytes = b""
    error: str = ""
    log: str = ""
    warnings: tuple[str, ...] = ()


_lock = threading.Lock()
_waiting: dict[Supervisor, tuple[RunContext, threading.Timer]] = {}
_working: dict[Supervisor, RunContext] = {}
_closed: set[str] = set()  # runs


def check_source(task: Task, context: RunContext) -> Done:
    """Open the source before any target, so that a bad one is a single error."""
    return _attempt(Call(prepare, (task,)), task.source, context)


def attempt(task: Task, context: RunContext) -> Done:
    return _attempt(task_call(task), task.target, context)


def close(run: str) -> None:
    """End this machine's processes for a batch. Those at work fail their targets."""
    with _lock:
        _closed.add(run)
        waiting = [one for one, (context, _) in _waiting.items() if context.run == run]
        for one in (one for one, context in _working.items() if context.run == run):
            one.worker.stop()
    for one in waiting:
        _dismiss(one)


def _attempt(call: Call, subject: Path, context: RunContext) -> Done:
    from ..pictures import thumbnail

    start = time.monotonic()
    machine = socket.gethostname()
    try:
        if context.release != release():
            raise MeshkinError(
                f"{machine} has Meshkin {release()}, and the batch has {context.release}. Install the same."
            )
        with _borrowed(context) as supervisor:
            try:
                result = supervisor.run(call, subject, context.timeout)
                warnings = tuple(supervisor.worker.warnings)
            except MeshkinError as error:
                return Done(time.monotonic() - start, machine, error=str(error), log=supervisor.log())
    except MeshkinError as error:
        return Done(time.monotonic() - start, machine, error=str(error))
    picture = thumbnail(result) if result else b""
    result = result and replace(result, picture=None)
    return Done(time.monotonic() - start, machine, result, picture, warnings=warnings)


@contextmanager
def _borrowed(context: RunContext) -> Iterator[Supervisor]:
    supervisor = _take(context) or Supervisor(context.host)
    with _lock:
        _working[supervisor] = context
        if context.run in _closed:  # while it was starting
            supervisor.worker.stop()
    try:
        yield supervisor
    finally:
        timer = threading.Timer(_IDLE, _dismiss, (supervisor,))
        timer.daemon = True
        with _lock:
            _waiting[supervisor] = _working.pop(supervisor), timer
            timer.start()
        if not supervisor.worker.is_alive() or supervisor.calls >= LIFETIME:
            _dismiss(supervisor)


def _take(context: RunContext) -> Supervisor | None:
    with _lock:
        for one, (own, timer) in _waiting.items():
            if own == context and one.worker.is_alive() and one.calls < LIFETIME:
                timer.cancel()
                del _waiting[one]
                return one
    return None


def _dismiss(supervisor: Supervisor) -> None:
    """Close it, unless it has been taken meanwhile."""
    with _lock:
        entry = _waiting.pop(supervisor, None)
    if entry:
        entry[1].cancel()
        supervisor.close()
