"""Open and close the side-by-side view, and steer the match that it shows."""

from typing import Any

import bpy
from bpy.props import EnumProperty

from ...core.errors import MeshkinError
from ..ui import status, viewport
from ..ui.events import EventHandler
from ..ui.properties import MatchProperties
from .jobs import Steps
from .pair import PairOperator


class MESHKIN_OT_preview(PairOperator, MatchProperties, bpy.types.Operator):
    bl_idname = "meshkin.preview"
    bl_label = "Preview"

    style: EnumProperty(name="Show", items=viewport.STYLES)

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return next(words for key, _, words in viewport.STYLES if key == properties.style)

    def steps(self) -> Steps:
        from .previews import show

        yield from show(self.pairing(), self.style, viewport.current.active if viewport.current else "")
        return ""


class MESHKIN_OT_swap_sides(PairOperator, bpy.types.Operator):
    """Match the target's left with the source's right, or stop doing so"""

    bl_idname = "meshkin.swap_sides"
    bl_label = "Swap Left and Right"
    bl_options = {"UNDO"}  # noqa: RUF012

    def steps(self) -> Steps:
        from .previews import toggle_option

        found = yield from toggle_option(self.pairing(), "mirrored")
        return found.verdict()


class MESHKIN_OT_adapt(PairOperator, bpy.types.Operator):
    """Train on these two meshes for up to a minute, and keep the result if it fits better; or stop doing so"""

    bl_idname = "meshkin.adapt"
    bl_label = "Adapt to This Pair"
    bl_options = {"UNDO"}  # noqa: RUF012

    def steps(self) -> Steps:
        from .previews import toggle_option

        pairing = self.pairing()
        found = yield from toggle_option(pairing, "adapt")
        if pairing.choices["adapt"] and not found.adapted:
            return f"Adapting did no better. {found.verdict()}"
        return found.verdict()


class MESHKIN_OT_close_view(bpy.types.Operator):
    """Go back to the scene"""

    bl_idname = "meshkin.close_view"
    bl_label = "Close"

    def execute(self, context: Any) -> set[Any]:
        viewport.hide_view()
        return {"FINISHED"}


class MESHKIN_OT_side_by_side(bpy.types.Operator):
    """Place and move landmarks, until Esc"""

    bl_idname = "meshkin.side_by_side"
    bl_label = "Side by Side"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    def invoke(self, context: Any, event: Any) -> set[Any]:
        self._area = context.area.as_pointer()
        self._events = EventHandler()
        viewport.start_drawing(context.area)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        viewport.close_view()

    def modal(self, context: Any, event: Any) -> set[Any]:
        area = next((one for one in context.screen.areas if one.as_pointer() == self._area), None)
        leaves = event.type == "ESC" and event.value == "PRESS" and not status.running
        try:
            if viewport.current and area and area.type == "VIEW_3D" and context.mode == "OBJECT" and not leaves:
                is_used = self._events.handle(viewport.current, area, context, event)
                return {"RUNNING_MODAL" if is_used else "PASS_THROUGH"}
        except MeshkinError as error:
            self.report({"WARNING"}, str(error))
        viewport.close_view()
        if area:
            area.tag_redraw()
        return {"CANCELLED"}
