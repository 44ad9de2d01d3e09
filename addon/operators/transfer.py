"""Match, transfer, and pick what to work on. What needs scipy is imported when an operator runs."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import EnumProperty, StringProperty

from ...core.errors import MeshkinError
from ...core.options.transfer import Choices, PartMode
from ..scene.marks import EXCLUDED, PART_MODE, mark_selected
from ..scene.names import PICKED, named_objects
from .jobs import JobOperator, Steps
from .properties import MatchProperties, TransferProperties, parse_values, read_values

if TYPE_CHECKING:
    from .steps import Pairing

_UNSAVED = {"HIDDEN", "SKIP_SAVE"}


class PairOperator(JobOperator):
    """With no names, it works on the panel's source and target, and takes the panel's choices where none is given."""

    source: StringProperty(name="Source", description="The object or collection that has the data", options=_UNSAVED)
    target: StringProperty(name="Target", description="The object or collection that receives it", options=_UNSAVED)

    properties: Any

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Switch to Object Mode")
        return context.mode == "OBJECT" and super().poll(context)

    def names(self) -> tuple[str, str]:
        settings = bpy.context.scene.meshkin  # type: ignore[union-attr]
        return self.source or settings.picked("source"), self.target or settings.picked("target")

    def chosen(self, kind: type) -> dict[str, Any]:
        panel = read_values(bpy.context.scene.meshkin, kind)  # type: ignore[union-attr]
        if not isinstance(self, kind):
            return panel
        own = read_values(self, kind)
        given = {name: value for name, value in own.items() if self.properties.is_property_set(name, ghost=False)}
        defaults = {name: self.properties.bl_rna.properties[name].default for name in own}
        return (defaults if self.source or self.target else panel) | given

    def pairing(self) -> "Pairing":
        from .steps import Pairing

        return Pairing(*self.names(), self.chosen(MatchProperties))


class MESHKIN_OT_match(PairOperator, MatchProperties, bpy.types.Operator):
    """Find where each point of the target lies on the source, and say how good the match is. No mesh is changed"""

    bl_idname = "meshkin.match"
    bl_label = "Match"
    bl_options = {"UNDO"}  # noqa: RUF012

    def steps(self) -> Steps:
        from .steps import matched
        from .view import refreshed

        _, found = yield from matched(pairing := self.pairing())
        yield from refreshed(pairing)
        self.severity = "WARNING" if found.doubtful else "INFO"
        return found.verdict()


class MESHKIN_OT_transfer(PairOperator, MatchProperties, TransferProperties, bpy.types.Operator):
    """Write the source's data to the target, matching them first if that is needed"""

    bl_idname = "meshkin.transfer"
    bl_label = "Transfer"
    bl_options = {"UNDO"}  # noqa: RUF012

    def steps(self) -> Steps:
        from . import view as view_operators
        from .steps import transferred

        pairing, choices = self.pairing(), parse_values(self.chosen(TransferProperties), Choices)
        written, found = yield from transferred(pairing, choices, self.is_here)
        view_operators.current = None  # so that the result is seen
        self.severity = "WARNING" if found.doubtful else "INFO"
        return f"Wrote {written} to {pairing.target.removesuffix('/')}. {found.verdict()}"


class MESHKIN_OT_pick_selected(bpy.types.Operator):
    """Make the active mesh the source, and the other selected meshes the target"""

    bl_idname = "meshkin.pick_selected"
    bl_label = "From Selection"
    bl_options = {"UNDO"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Select the target, and then the source with Shift held")
        return bool(context.object and context.object.type == "MESH" and _others(context))

    def execute(self, context: Any) -> set[Any]:
        settings, others = context.scene.meshkin, _others(context)
        settings.source_kind, settings.source = "OBJECT", context.object
        settings.target_kind = "OBJECT" if len(others) == 1 else "COLLECTION"
        if len(others) == 1:
            settings.target = others[0]
            return {"FINISHED"}
        same = (one for one in bpy.data.collections if {i for i in one.all_objects if i.type == "MESH"} == set(others))
        if not (collection := next(same, None)):
            collection = bpy.data.collections.new(PICKED)  # in no scene, so the outliner stays as it is
            for item in others:
                collection.objects.link(item)
        settings.target_collection = collection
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

    object: StringProperty(name="Object", description="By default, the selected meshes", options=_UNSAVED)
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
        name, value = (
            (PART_MODE, PartMode[self.mark])
            if self.mark in PartMode.__members__
            else (EXCLUDED, self.mark == "EXCLUDE")
        )
        try:
            chosen = (
                named_objects(self.object, "mesh")
                if self.object
                else context.objects_in_mode or context.selected_objects
            )
            if not (meshes := [item for item in chosen if item.type == "MESH"]):
                raise MeshkinError("Select a mesh to mark.")
            mark_selected(meshes, name, int(value))
        except MeshkinError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.report({"INFO"}, f"Marked {', '.join(item.name for item in meshes)}")
        return {"FINISHED"}


def _others(context: Any) -> list[Any]:
    return [item for item in context.selected_objects if item.type == "MESH" and item != context.object]
