"""Operators whose long steps run in the worker: modal in a window, and blocking from a script."""

import importlib
import threading
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import bpy

from ..core.errors import MeshkinError
from ..core.progress import silent
from ..core.worker.client import Call, Worker

PACKAGE = __name__.removesuffix(".addon.jobs")
_TICK = 0.02  # seconds

# An operator's work. It yields a call and is sent the result, or yields None to let the window draw. It must hold on to
# none of Blender's data across a call, as the user may undo or delete meanwhile. It returns what to report.
Steps = Generator[Call | None, Any, str]


@dataclass
class Status:
    done: float = 0
    doing: str = "Starting"


running: Status | None = None
_worker: Worker | None = None


def preferences() -> Any:
    """None where the add-on has been registered by a script, and not installed."""
    context: Any = bpy.context
    return addon.preferences if (addon := context.preferences.addons.get(PACKAGE)) else None


def other_python() -> str:
    return bpy.path.abspath(preferences().python) if preferences() else ""


def device() -> str:
    return preferences().device if other_python() else "cpu"


def worker() -> Worker:
    """The one that is warm, unless it has died or the preferences have changed."""
    global _worker
    if not (_worker and _worker.is_alive() and _worker.python == other_python()):
        stop_worker()
        _worker = Worker(other_python())
    return _worker


def stop_worker() -> None:
    global _worker
    if _worker:
        _worker.stop()
    _worker = None


class JobOperator:
    report: Any
    poll_message_set: Any
    severity = "INFO"
    is_here = False  # whether calls run in this process, so that nothing can change between steps

    def steps(self) -> Steps:
        raise NotImplementedError

    @classmethod
    def poll(cls, context: Any) -> bool:
        if running:
            cls.poll_message_set("Meshkin is at work. Wait, or press Esc")
        return running is None

    def execute(self, context: Any) -> set[Any]:
        return self.wait(context)

    def invoke(self, context: Any, event: Any) -> set[Any]:
        return self.wait(context) if bpy.app.background else self.begin(context)

    def wait(self, context: Any) -> set[Any]:
        self.is_here, result = not other_python(), None
        steps = self.steps()
        try:
            while True:
                if (call := steps.send(result)) is None:
                    result = None
                elif self.is_here:
                    result = call.function(*call.arguments, progress=silent)
                else:
                    (own := worker()).start(call)
                    result = own.poll(silent, wait=True)[1]
        except (StopIteration, MeshkinError) as end:
            return self._ended(end)
        except BaseException:
            stop_worker()
            raise
        finally:
            steps.close()

    def begin(self, context: Any) -> set[Any]:
        global running
        # Importing scipy would hold the window for half a second.
        self._loading = threading.Thread(target=importlib.import_module, args=(f"{PACKAGE}.addon.transfer",))
        self._loading.start()
        self._steps, running = self.steps(), Status()
        self._busy: Worker | None = None
        self._timer = context.window_manager.event_timer_add(_TICK, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[Any]:
        if running is None or (event.type == "ESC" and event.value == "PRESS"):
            self.cancel(context)
            self.report({"INFO"}, "Cancelled. Nothing was changed")
            return {"CANCELLED"}
        if event.type != "TIMER" or self._loading.is_alive():
            # Between two reads of the scene, nothing may edit it.
            return {"PASS_THROUGH" if self._busy or self._loading.is_alive() else "RUNNING_MODAL"}
        try:
            finished, result = self._busy.poll(_show) if self._busy else (True, None)
            if finished:
                self._busy = None
                if call := self._steps.send(result):
                    self._busy = worker()
                    self._busy.start(call)
        except BaseException as end:
            self._busy = None
            self.cancel(context)
            if not isinstance(end, StopIteration | MeshkinError):
                raise
            return self._ended(end)
        _redraw(context, f"Meshkin: {running.doing}, {running.done:.0%}. Esc cancels")
        return {"PASS_THROUGH"}

    def cancel(self, context: Any) -> None:
        global running
        if self._busy:
            stop_worker()
        running = None
        self._steps.close()
        context.window_manager.event_timer_remove(self._timer)
        _redraw(context, None)

    def _ended(self, end: StopIteration | MeshkinError) -> set[Any]:
        if isinstance(end, MeshkinError):
            self.report({"ERROR"}, str(end))
            return {"CANCELLED"}
        if end.value:
            self.report({self.severity}, end.value)
        return {"FINISHED"}


def _show(done: float, doing: str) -> None:
    if running:
        running.done, running.doing = done, doing


_shown: str | None = None


def _redraw(context: Any, text: str | None) -> None:
    global _shown
    if text != _shown and context.workspace:
        _shown = text
        context.workspace.status_text_set(text)
        for area in context.screen.areas if context.screen else []:
            for region in area.regions:
                if region.type == "UI" or area.type == "PREFERENCES":
                    region.tag_redraw()
