"""`bpy.ops.meshkin.match` and `bpy.ops.meshkin.transfer`. What needs scipy is imported when one runs."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import StringProperty

from ..core.errors import MeshkinError
from ..core.progress import Progress, within
from . import session
from .settings import TransferChoices

if TYPE_CHECKING:
    from ..core.correspondence import Correspondence
    from .character import Character


class PairOperator:
    """Matches two named objects, and hands the result to `use`."""

    source: StringProperty(
        name="Source", description="The name of the mesh object that has the data", options={"HIDDEN"}
    )
    target: StringProperty(
        name="Target", description="The name of the mesh object that receives it", options={"HIDDEN"}
    )

    report: Any
    poll_message_set: Any

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Switch to Object Mode")
        return context.mode == "OBJECT"

    def execute(self, context: Any) -> set[Any]:
        from .character import read_character

        manager = context.window_manager
        manager.progress_begin(0, 100)

        def progress(done: float, doing: str) -> None:
            manager.progress_update(int(100 * done))

        try:
            objects = [_named(self.source, "source"), _named(self.target, "target")]
            if objects[0] == objects[1]:
                raise MeshkinError(f"{self.source} is both the source and the target. Pick two different objects.")
            source, target = (read_character([item]) for item in objects)
            found = session.matched(source.mesh, target.mesh, within(progress, 0, 0.7))
            outcome = self.use(found, source, target, within(progress, 0.7, 1))
        except MeshkinError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        finally:
            manager.progress_end()
        self.report({"WARNING" if found.doubtful else "INFO"}, f"{outcome}. {found.verdict()}")
        return {"FINISHED"}

    def use(self, found: "Correspondence", source: "Character", target: "Character", progress: Progress) -> str:
        return f"Matched {target.mesh.name} to {source.mesh.name}"


class MESHKIN_OT_match(PairOperator, bpy.types.Operator):
    """Find where each vertex of the target lies on the source. Nothing is changed"""

    bl_idname = "meshkin.match"
    bl_label = "Match"


class MESHKIN_OT_transfer(PairOperator, TransferChoices, bpy.types.Operator):
    """Write the source's data to the target, matching them first if that is needed"""

    bl_idname = "meshkin.transfer"
    bl_label = "Transfer"
    bl_options = {"REGISTER", "UNDO"}  # noqa: RUF012

    def use(self, found: "Correspondence", source: "Character", target: "Character", progress: Progress) -> str:
        from .transfer import Choices, transfer

        choices = Choices(self.vertex_groups, self.rig, self.uvs, self.shape_keys)
        return f"Wrote {transfer(found, source, target, choices, progress)} to {target.mesh.name}"


def _named(name: str, role: str) -> Any:
    if not name:
        raise MeshkinError(f"Pick a {role} mesh.")
    if name not in bpy.data.objects:
        raise MeshkinError(f"There is no object called {name!r} to be the {role}.")
    return bpy.data.objects[name]
