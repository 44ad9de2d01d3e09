"""Pick and mark what is selected."""

from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty

from ...core.errors import MeshkinError
from ...core.options.transfer import PartMode
from ..scene.marks import EXCLUDED, PART_MODE, mark_selected
from ..scene.names import named_objects
from .pair import UNSAVED
from .transfer import MESHKIN_OT_transfer


class MESHKIN_OT_pick_selected(bpy.types.Operator):
    """Make the active mesh the source, and the other selected meshes the target"""

    bl_idname = "meshkin.pick_selected"
    bl_label = "From Selection"
    bl_options = {"UNDO"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Select the target, and then the source with Shift held")
        return bool(context.object and context.object.type == "MESH" and _other_meshes(context))

    def execute(self, context: Any) -> set[Any]:
        context.scene.meshkin.pick(context.object, _other_meshes(context))
        return {"FINISHED"}


class MESHKIN_OT_transfer_selected(bpy.types.Operator):
    """Match the selected meshes with the active one, and carry its data to them"""

    bl_idname = "meshkin.transfer_selected"
    bl_label = "Transfer with Meshkin"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return MESHKIN_OT_pick_selected.poll(context) and MESHKIN_OT_transfer.poll(context)

    def execute(self, context: Any) -> set[Any]:
        operators: Any = bpy.ops
        operators.meshkin.pick_selected()
        operators.meshkin.transfer("INVOKE_DEFAULT", True)
        return {"FINISHED"}


class MESHKIN_OT_mark(bpy.types.Operator):
    """Mark the selected vertices in Edit Mode, or whole objects in Object Mode"""

    bl_idname = "meshkin.mark"
    bl_label = "Mark"
    bl_options = {"UNDO"}  # noqa: RUF012

    object: StringProperty(name="Object", description="By default, the selected meshes", options=UNSAVED)
    mark: EnumProperty(
        name="As",
        items=[
            ("EXCLUDE", "Exclude", "Leave this region out of the match"),
            ("INCLUDE", "Include", "Match this region again"),
            ("AUTO", "Automatic", "Let Meshkin decide what this loose part does"),
            ("MATCH", "Match", "This loose part takes what it is matched with"),
            ("FOLLOW", "Follow Skin", "This loose part moves with the skin under it, as a brow does"),
            ("RIGID", "Rigid", "This loose part never bends, as an eye or a buckle"),
            ("SKIP", "Skip", "This loose part gets no weights and no shape keys"),
        ],
    )

    def execute(self, context: Any) -> set[Any]:
        try:
            meshes = _meshes_to_mark(context, self.object)
            _mark(meshes, self.mark)
        except MeshkinError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.report({"INFO"}, f"Marked {', '.join(item.name for item in meshes)}")
        return {"FINISHED"}


def _other_meshes(context: Any) -> list[Any]:
    return [item for item in context.selected_objects if item.type == "MESH" and item != context.object]


def _meshes_to_mark(context: Any, name: str) -> list[Any]:
    objects = named_objects(name, "mesh") if name else context.objects_in_mode or context.selected_objects
    meshes = [item for item in objects if item.type == "MESH"]
    if not meshes:
        raise MeshkinError("Select a mesh to mark.")
    return meshes


def _mark(meshes: list[Any], mark: str) -> None:
    if mark in PartMode.__members__:
        mark_selected(meshes, PART_MODE, int(PartMode[mark]))
    else:
        mark_selected(meshes, EXCLUDED, int(mark == "EXCLUDE"))
