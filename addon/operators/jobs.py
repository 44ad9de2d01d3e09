"""Operators whose long steps run in the worker: modal in a window, and blocking from a script."""

import importlib
import threading
from collections.abc import Callable, Generator
from typing import Any

import bpy

from ...core.errors import MeshkinError
from ...core.runtime.progress import silent
from ...core.runtime.worker.client import Call, Worker
from ..ui import status

PACKAGE = __name__.removesuffix(".addon.operators.jobs")
_TICK = 0.02  # seconds
# Importing scipy would hold the window for half a second, so a thread does it. These never touch bpy, as no thread may.
SLOW_IMPORTS = ("core.request", "core.transfer.job")

# An operator's work. It yields a call and is sent the result, or yields None to let the window draw. It must hold on to
# none of Blender's data across a call, as the user may undo or delete meanwhile. It returns what to report.
Steps = Generator[Call | None, Any, str]


_worker: Worker | None = None


def preferences() -> Any:
    """None where the add-on has been registered by a script, and not installed."""
    context: Any = bpy.context
    return addon.preferences if (addon := context.preferences.addons.get(PACKAGE)) else None


def other_python() -> str:
    return bpy.path.abspath(preferences().python) if preferences() else ""


def device() -> str:
    return preferences().device if other_python() else "cpu"


def device_call(function: Callable[..., Any], *arguments: Any) -> Call:
    """Of a function that takes the device after these arguments."""
    on_cpu = Call(function, (*arguments, "cpu"))
    return on_cpu if device() == "cpu" else Call(function, (*arguments, device()), on_cpu)


def worker(python: str | None = None) -> Worker:
    """The one that is warm, unless it has died or is another Python's. By default that is the preferences'."""
    global _worker
    python = other_python() if python is None else python
    if not (_worker and _worker.is_alive() and _worker.python == python):
        stop_worker()
        _worker = Worker(python)
    return _worker


def stop_worker(wait: bool = False) -> None:
    """With `wait`, its files are free afterwards."""
    global _worker
    if _worker and wait:
        _worker.close()
    elif _worker:
        _worker.stop()
    _worker = None


def import_slow_modules() -> None:
    for name in SLOW_IMPORTS:
        importlib.import_module(f"{PACKAGE}.{name}")


class JobOperator:
    report: Any
    poll_message_set: Any
    severity = "INFO"
    is_here = False  # whether calls run in this process, so that nothing can change between steps
    _warnings: tuple[str, ...] = ()

    def steps(self) -> Steps:
        raise NotImplementedError

    def python(self) -> str:
        """The one that makes its calls, or nothing for Blender's own."""
        return other_python()

    @classmethod
    def poll(cls, context: Any) -> bool:
        if status.running:
            cls.poll_message_set("Meshkin is at work. Wait, or press Esc")
        return status.running is None

    def execute(self, context: Any) -> set[Any]:
        return self.wait(context)

    def invoke(self, context: Any, event: Any) -> set[Any]:
        return self.wait(context) if bpy.app.background else self.begin(context)

    def wait(self, context: Any) -> set[Any]:
        self.is_here = not self.python()
        result = None
        steps = self.steps()
        try:
            while True:
                if (call := steps.send(result)) is None:
                    result = None
                elif self.is_here:
                    result = call.function(*call.arguments, progress=silent)
                else:
                    own = worker(self.python())
                    own.start(call)
                    result = own.poll(silent, wait=True)[1]
                    self._warnings += tuple(own.warnings)
        except (StopIteration, MeshkinError) as end:
            return self._report_end(end)
        except BaseException:
            stop_worker()
            raise
        finally:
            steps.close()

    def begin(self, context: Any) -> set[Any]:
        self._loading = threading.Thread(target=import_slow_modules)
        self._loading.start()
        self._steps = self.steps()
        status.running = status.Status()
        self._busy: Worker | None = None
        self._timer = context.window_manager.event_timer_add(_TICK, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[Any]:
        if status.running is None or (event.type == "ESC" and event.value == "PRESS"):
            self.cancel(context)
            self.report({"INFO"}, "Cancelled. Nothing was changed")
            return {"CANCELLED"}
        if event.type != "TIMER" or self._loading.is_alive():
            # Between two reads of the scene, nothing may edit it.
            return {"PASS_THROUGH" if self._busy or self._loading.is_alive() else "RUNNING_MODAL"}
        try:
            finished, result = self._busy.poll(status.set_progress) if self._busy else (True, None)
            if finished:
                self._warnings += tuple(self._busy.warnings if self._busy else ())
                self._busy = None
                if call := self._steps.send(result):
                    self._busy = worker(self.python())
                    self._busy.start(call)
        except BaseException as end:
            self._busy = None
            self.cancel(context)
            if not isinstance(end, StopIteration | MeshkinError):
                raise
            return self._report_end(end)
        status.redraw(context)
        return {"PASS_THROUGH"}

    def cancel(self, context: Any) -> None:
        if self._busy:
            stop_worker(wait=True)  # as the steps may have its files to remove
        status.running = None
        self._steps.close()
        context.window_manager.event_timer_remove(self._timer)
        status.redraw(context)

    def _report_end(self, end: StopIteration | MeshkinError) -> set[Any]:
        if isinstance(end, MeshkinError):
            self.report({"ERROR"}, str(end))
            return {"CANCELLED"}
        if text := " ".join(filter(None, [*dict.fromkeys(self._warnings), end.value])):
            self.report({"WARNING" if self._warnings else self.severity}, text)
        return {"FINISHED"}
