"""Open the side-by-side view, and handle the mouse in it."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np
from bpy.props import EnumProperty

from ...core.errors import MeshkinError
from . import jobs
from .jobs import Steps
from .properties import MatchProperties
from .transfer import PairOperator

if TYPE_CHECKING:
    from ..ui.view import View

_operators: Any = bpy.ops
current: "View | None" = None
_handler: Any = None

STYLES = [
    ("PLAIN", "Plain", "Show both meshes side by side, to place landmarks"),
    ("COLOURS", "Colours", "The same colour on the places that are matched"),
    ("CHECKER", "Checker", "The same checker on both, which shows any stretch or twist"),
    ("CONFIDENCE", "Confidence", "Blue where the match can be trusted, and red where it cannot"),
    ("POSE", "Test Pose", "Both bent at every joint of the source's armature"),
]


def open_view(view: "View") -> None:
    global current
    before, current = current, view
    if before and before.topologies == view.topologies:
        for old, new in zip(before.figures, view.figures, strict=True):
            if old.zoom != 1:
                new.centre, new.zoom, new.extent = old.centre, old.zoom, old.extent
    context: Any = bpy.context
    areas = [area for area in [context.area, *context.screen.areas] if area and area.type == "VIEW_3D"]
    if not areas:
        current = None
        raise MeshkinError("Open a 3D view to see the meshes in.")
    if _handler is None:
        with context.temp_override(area=areas[0], region=_main(areas[0])):
            _operators.meshkin.side_by_side("INVOKE_DEFAULT")
    areas[0].tag_redraw()


def close_view() -> None:
    global current, _handler
    if _handler is not None:
        bpy.types.SpaceView3D.draw_handler_remove(_handler, "WINDOW")
    current = _handler = None


class MESHKIN_OT_preview(PairOperator, MatchProperties, bpy.types.Operator):
    bl_idname = "meshkin.preview"
    bl_label = "Preview"

    style: EnumProperty(name="Show", items=STYLES)

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return next(words for key, _, words in STYLES if key == properties.style)

    def steps(self) -> Steps:
        from ..ui.view import show

        yield from show(self.pairing(), self.style, current.active if current else "")
        return ""


class MESHKIN_OT_swap_sides(PairOperator, bpy.types.Operator):
    """Match the target's left with the source's right, or stop doing so"""

    bl_idname = "meshkin.swap_sides"
    bl_label = "Swap Left and Right"
    bl_options = {"UNDO"}  # noqa: RUF012

    def steps(self) -> Steps:
        return (yield from _toggled(self.pairing(), "mirrored")).verdict()


class MESHKIN_OT_adapt(PairOperator, bpy.types.Operator):
    """Train on these two meshes for up to a minute, and keep the result if it fits better; or stop doing so"""

    bl_idname = "meshkin.adapt"
    bl_label = "Adapt to This Pair"
    bl_options = {"UNDO"}  # noqa: RUF012

    def steps(self) -> Steps:
        found = yield from _toggled(pairing := self.pairing(), "adapt")
        return "Adapting did no better. " * (pairing.choices["adapt"] and not found.adapted) + found.verdict()


def _toggled(pairing: Any, choice: str) -> Generator[Any, Any, Any]:
    """The match with a choice the other way. The panel follows only once that has worked."""
    from .steps import matched

    pairing.choices[choice] = not pairing.choices[choice]
    _, found = yield from matched(pairing)
    setattr(bpy.context.scene.meshkin, choice, pairing.choices[choice])  # type: ignore[union-attr]
    yield from refreshed(pairing)
    return found


class MESHKIN_OT_close_view(bpy.types.Operator):
    """Go back to the scene"""

    bl_idname = "meshkin.close_view"
    bl_label = "Close"

    def execute(self, context: Any) -> set[Any]:
        global current
        current = None
        return {"FINISHED"}


def refreshed(pairing: Any) -> Steps:
    """Show a new match in the view, if it is open."""
    if current:
        from ..ui.view import show

        yield from show(pairing, "CHECKER" if current.style == "PLAIN" else current.style, current.active)
    return ""


class MESHKIN_OT_side_by_side(bpy.types.Operator):
    """Place and move landmarks, until Esc"""

    bl_idname = "meshkin.side_by_side"
    bl_label = "Side by Side"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    def invoke(self, context: Any, event: Any) -> set[Any]:
        global _handler
        self._area = context.area.as_pointer()
        self._dragged: int | None = None  # a side
        self._panned: tuple[Any, np.ndarray] | None = None  # a figure, and where the mouse was
        _handler = bpy.types.SpaceView3D.draw_handler_add(_draw, (self._area,), "WINDOW", "POST_PIXEL")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        close_view()

    def modal(self, context: Any, event: Any) -> set[Any]:
        area = next((one for one in context.screen.areas if one.as_pointer() == self._area), None)
        leaves = event.type == "ESC" and event.value == "PRESS" and not jobs.running
        try:
            if current and area and area.type == "VIEW_3D" and context.mode == "OBJECT" and not leaves:
                return {"RUNNING_MODAL" if self._handled(current, area, context, event) else "PASS_THROUGH"}
        except MeshkinError as error:
            self.report({"WARNING"}, str(error))
        close_view()
        if area:
            area.tag_redraw()
        return {"CANCELLED"}

    def _handled(self, view: "View", area: Any, context: Any, event: Any) -> bool:
        if event.type.startswith("TIMER"):
            return False
        region, pressed = _main(area), event.value == "PRESS"
        pixel = np.array([event.mouse_x - region.x, event.mouse_y - region.y], float)
        side = next((side for side, figure in enumerate(view.figures) if figure.holds(pixel)), None)
        if self._dragged is None:
            view.refresh()
        if side is not None or view.probe or self._dragged is not None:
            region.tag_redraw()
        if event.type == "MOUSEMOVE":
            self._moved(view, side, pixel)
            return self._dragged is not None or self._panned is not None
        if event.value == "RELEASE" and event.type == "MIDDLEMOUSE" and self._panned:
            self._panned = None
            return True
        if event.value == "RELEASE" and event.type == "LEFTMOUSE" and self._dragged is not None:
            dragged, self._dragged = self._dragged, None
            view.keep(dragged, view.active, context.scene.meshkin.mirror_landmarks)
            return _step(area, "Place Landmark")
        if side is None:
            return False

        figure = view.figures[side]
        if event.type == "LEFTMOUSE" and pressed and not event.alt:
            if name := view.marker_at(side, pixel):
                view.active, self._dragged = name, side
            elif point := figure.under(pixel):
                view.active, self._dragged = view.next_name(side), side
                figure.markers[view.active] = point
        elif event.type in ("X", "DEL", "BACK_SPACE") and pressed:
            view.delete(view.marker_at(side, pixel) or view.active)
            _step(area, "Delete Landmark")
        elif event.type in ("WHEELUPMOUSE", "WHEELDOWNMOUSE"):
            figure.magnify(1.25 if event.type == "WHEELUPMOUSE" else 0.8, pixel)
        elif event.type == "TRACKPADZOOM":
            figure.magnify(1.01 ** (event.mouse_x - event.mouse_prev_x), pixel)
        elif event.type == "MIDDLEMOUSE" and pressed and event.shift:
            self._panned = figure, pixel
        elif event.type == "HOME":
            for one in view.figures:
                one.frame()
        else:  # Turning the view and undo are Blender's own. Other keys would edit objects that cannot be seen.
            turns = event.type.startswith(("MIDDLEMOUSE", "NUMPAD", "TRACKPAD", "NDOF")) or event.alt
            return not (turns or event.type == "N" or ((event.ctrl or event.oskey) and event.type in ("Z", "S")))
        return True

    def _moved(self, view: "View", side: int | None, pixel: np.ndarray) -> None:
        if self._panned:
            figure, last = self._panned
            figure.drag(pixel - last)
            self._panned = figure, pixel
            return
        side = side if self._dragged is None else self._dragged
        point = None if side is None else view.figures[side].under(pixel)
        view.point_at(side, None if self._dragged is not None else point)
        if point and self._dragged is not None:
            view.figures[self._dragged].markers[view.active] = point


def _step(area: Any, name: str) -> bool:
    _operators.ed.undo_push(message=name)
    area.tag_redraw()
    return True


def _draw(own_area: int) -> None:
    context: Any = bpy.context
    if current and context.area.as_pointer() == own_area:
        current.draw(context.area, context.region)


def _main(area: Any) -> Any:
    return next(region for region in area.regions if region.type == "WINDOW")
