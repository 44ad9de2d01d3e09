"""`bpy.ops.meshkin.match` and `bpy.ops.meshkin.transfer`. What needs scipy is imported when one runs."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import StringProperty

from ..core.errors import MeshkinError
from ..core.progress import Progress, within
from . import session
from .choices import GARMENT, MatchChoices, TransferChoices, values

if TYPE_CHECKING:
    from ..core.correspondence import Correspondence
    from ..core.request import Request
    from .subjects import Subjects


class PairOperator(MatchChoices):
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
        from .subjects import read_subjects

        manager = context.window_manager
        manager.progress_begin(0, 100)

        def progress(done: float, doing: str) -> None:
            manager.progress_update(int(100 * done))

        try:
            with read_subjects(_named(self.source, "source"), _named(self.target, "target")) as subjects:
                request = subjects.request(self.posed, symmetry=self.symmetry, garment=GARMENT[self.garment])
                found = session.matched(request, within(progress, 0, 0.5))
                outcome = self.use(found, request, subjects, within(progress, 0.5, 1))
        except MeshkinError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        finally:
            manager.progress_end()
        self.report({"WARNING" if found.doubtful else "INFO"}, f"{outcome}. {found.verdict()}")
        return {"FINISHED"}

    def use(self, found: "Correspondence", request: "Request", subjects: "Subjects", progress: Progress) -> str:
        return f"Matched {subjects.target.mesh.name} to {subjects.source.mesh.name}"


class MESHKIN_OT_match(PairOperator, bpy.types.Operator):
    """Find where each vertex of the target lies on the source. Nothing is changed"""

    bl_idname = "meshkin.match"
    bl_label = "Match"


class MESHKIN_OT_transfer(PairOperator, TransferChoices, bpy.types.Operator):
    """Write the source's data to the target, matching them first if that is needed"""

    bl_idname = "meshkin.transfer"
    bl_label = "Transfer"
    bl_options = {"REGISTER", "UNDO"}  # noqa: RUF012

    def use(self, found: "Correspondence", request: "Request", subjects: "Subjects", progress: Progress) -> str:
        from ..core.transfer.choices import Choices
        from .transfer import transfer

        choices = Choices(**values(self, TransferChoices))
        back = request.reversed().matched("cpu") if choices.shape == "RETOPOLOGY" else None
        return f"Wrote {transfer(found, subjects, choices, back, progress)} to {subjects.target.mesh.name}"


def _named(name: str, role: str) -> Any:
    from .character import character_meshes

    if not name:
        raise MeshkinError(f"Pick a {role} mesh.")
    if name in bpy.data.objects:
        return [bpy.data.objects[name]]
    if name not in bpy.data.collections:
        raise MeshkinError(f"There is no object or collection called {name!r} to be the {role}.")
    return character_meshes(bpy.data.collections[name].all_objects, name)
