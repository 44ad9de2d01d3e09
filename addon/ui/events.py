"""The mouse and the keys in the side-by-side view."""

from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from .viewport import main_region

if TYPE_CHECKING:
    from .pane import Pane
    from .view import View


class EventHandler:
    """It remembers what is being dragged from one event to the next."""

    def __init__(self) -> None:
        self._dragged: int | None = None  # a side
        self._panned: tuple[Pane, np.ndarray] | None = None  # and where the mouse was

    def handle(self, view: "View", area: Any, context: Any, event: Any) -> bool:
        """Whether the event is used up, or else should go on to Blender."""
        if event.type.startswith("TIMER"):
            return False
        region = main_region(area)
        pixel = np.array([event.mouse_x - region.x, event.mouse_y - region.y], float)
        side = next((side for side, pane in enumerate(view.panes) if pane.holds(pixel)), None)
        if self._dragged is None:
            view.refresh()
        if side is not None or view.probe or self._dragged is not None:
            region.tag_redraw()
        if event.type == "MOUSEMOVE":
            self._move(view, side, pixel)
            return self._dragged is not None or self._panned is not None
        if event.value == "RELEASE" and event.type == "MIDDLEMOUSE" and self._panned:
            self._panned = None
            return True
        if event.value == "RELEASE" and event.type == "LEFTMOUSE" and self._dragged is not None:
            dragged, self._dragged = self._dragged, None
            view.keep(dragged, view.active, context.scene.meshkin.mirror_landmarks)
            _push_undo(area, "Place Landmark")
            return True
        return side is not None and self._handle_in_pane(view, side, pixel, area, event)

    def _handle_in_pane(self, view: "View", side: int, pixel: np.ndarray, area: Any, event: Any) -> bool:
        pane = view.panes[side]
        pressed = event.value == "PRESS"
        if event.type == "LEFTMOUSE" and pressed and not event.alt:
            self._pick_up(view, side, pixel)
        elif event.type in ("X", "DEL", "BACK_SPACE") and pressed:
            view.delete(view.marker_at(side, pixel) or view.active)
            _push_undo(area, "Delete Landmark")
        elif event.type in ("WHEELUPMOUSE", "WHEELDOWNMOUSE"):
            pane.magnify(1.25 if event.type == "WHEELUPMOUSE" else 0.8, pixel)
        elif event.type == "TRACKPADZOOM":
            pane.magnify(1.01 ** (event.mouse_x - event.mouse_prev_x), pixel)
        elif event.type == "MIDDLEMOUSE" and pressed and event.shift:
            self._panned = pane, pixel
        elif event.type == "HOME":
            for one in view.panes:
                one.frame()
        else:
            return not _is_for_blender(event)
        return True

    def _pick_up(self, view: "View", side: int, pixel: np.ndarray) -> None:
        """The marker under the cursor, or else a new one."""
        pane = view.panes[side]
        if name := view.marker_at(side, pixel):
            view.active, self._dragged = name, side
        elif point := pane.under(pixel):
            view.active, self._dragged = view.next_name(side), side
            pane.markers[view.active] = point

    def _move(self, view: "View", side: int | None, pixel: np.ndarray) -> None:
        if self._panned:
            pane, last = self._panned
            pane.drag(pixel - last)
            self._panned = pane, pixel
        elif self._dragged is not None:
            pane = view.panes[self._dragged]
            view.probe = None
            if point := pane.under(pixel):
                pane.markers[view.active] = point
        else:
            view.point_at(side, None if side is None else view.panes[side].under(pixel))


def _is_for_blender(event: Any) -> bool:
    """Orbiting, the sidebar, undo and saving. Other keys would edit objects that cannot be seen."""
    orbits = event.type.startswith(("MIDDLEMOUSE", "NUMPAD", "TRACKPAD", "NDOF")) or event.alt
    undoes_or_saves = (event.ctrl or event.oskey) and event.type in ("Z", "S")
    return orbits or undoes_or_saves or event.type == "N"


def _push_undo(area: Any, name: str) -> None:
    bpy.ops.ed.undo_push(message=name)
    area.tag_redraw()
