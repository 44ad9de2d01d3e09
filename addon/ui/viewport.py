"""Which side-by-side view is open, and its place in a 3D view. Light enough for the panel to import."""

from typing import TYPE_CHECKING, Any

import bpy

from ...core.errors import MeshkinError

if TYPE_CHECKING:
    from .view import View

STYLES = [
    ("PLAIN", "Plain", "Show both meshes side by side, to place landmarks"),
    ("COLOURS", "Colours", "The same colour on the places that are matched"),
    ("CHECKER", "Checker", "The same checker on both, which shows any stretch or twist"),
    ("CONFIDENCE", "Confidence", "Blue where the match can be trusted, and red where it cannot"),
    ("POSE", "Test Pose", "Both bent at every joint of the source's armature"),
]

current: "View | None" = None
_handler: Any = None


def open_view(view: "View") -> None:
    global current
    context: Any = bpy.context
    operators: Any = bpy.ops
    areas = [area for area in [context.area, *context.screen.areas] if area and area.type == "VIEW_3D"]
    if not areas:
        current = None
        raise MeshkinError("Open a 3D view to see the meshes in.")
    if current and current.topologies == view.topologies:
        view.copy_zoom(current)
    current = view
    if _handler is None:
        with context.temp_override(area=areas[0], region=main_region(areas[0])):
            operators.meshkin.side_by_side("INVOKE_DEFAULT")
    areas[0].tag_redraw()


def hide_view() -> None:
    """The operator that has its events closes it at the next one."""
    global current
    current = None


def start_drawing(area: Any) -> None:
    global _handler
    _handler = bpy.types.SpaceView3D.draw_handler_add(_draw, (area.as_pointer(),), "WINDOW", "POST_PIXEL")


def close_view() -> None:
    global current, _handler
    if _handler is not None:
        bpy.types.SpaceView3D.draw_handler_remove(_handler, "WINDOW")
    current = _handler = None


def main_region(area: Any) -> Any:
    return next(region for region in area.regions if region.type == "WINDOW")


def _draw(own_area: int) -> None:
    context: Any = bpy.context
    if current and context.area.as_pointer() == own_area:
        current.draw(context.area, context.region)
