"""Add, remove, suggest, import and export landmarks."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty, StringProperty

from ...core.errors import MeshkinError
from ..scene.names import free_name, landmark_names
from ..ui.properties import MatchProperties
from .jobs import Steps
from .pair import PairOperator

_UNDO: Any = {"UNDO"}


class QuickOperator(PairOperator):
    """Has nothing for the worker to do."""

    def invoke(self, context: Any, event: Any) -> set[Any]:
        return self.wait(context)

    def steps(self) -> Steps:
        from ..scene.subjects import read_subjects

        yield from ()
        with read_subjects(*self.pairing().objects()) as subjects:
            return self.work(subjects)

    def work(self, subjects: Any) -> str:
        raise NotImplementedError


class MESHKIN_OT_add_landmark(QuickOperator, bpy.types.Operator):
    """Pair a point of the source with one of the target"""

    bl_idname = "meshkin.add_landmark"
    bl_label = "Add Landmark"
    bl_options = _UNDO

    source_point: FloatVectorProperty(name="On the Source", description="In world space, at rest", subtype="XYZ")
    target_point: FloatVectorProperty(name="On the Target", description="In world space, at rest", subtype="XYZ")
    name: StringProperty(name="Name", description="By default, the next number", options={"SKIP_SAVE"})
    mirror: BoolProperty(name="Mirror", description="Place it on the other side too")

    def work(self, subjects: Any) -> str:
        from ..scene.landmarks import nearest_point, place

        name = self.name or free_name(subjects.objects())
        for character, point in ((subjects.source, self.source_point), (subjects.seen, self.target_point)):
            place(character, name, nearest_point(character, point[:]), self.mirror)
        return f"Added landmark {name}"


class MESHKIN_OT_remove_landmark(QuickOperator, bpy.types.Operator):
    """Delete this landmark from the source and the target"""

    bl_idname = "meshkin.remove_landmark"
    bl_label = "Delete Landmark"
    bl_options = _UNDO

    name: StringProperty(name="Name", description="With none, every landmark goes", options={"SKIP_SAVE"})

    def work(self, subjects: Any) -> str:
        from ..scene.landmarks import remove

        names = landmark_names(subjects.objects())
        if self.name and self.name not in names:
            raise MeshkinError(f"There is no landmark called {self.name!r}.")
        for name in [self.name] if self.name else names:
            remove(subjects.objects(), name)
        return ""


class MESHKIN_OT_suggest_landmark(PairOperator, MatchProperties, bpy.types.Operator):
    """Put a landmark on the target where the match is weakest. Then click the same place on the source"""

    bl_idname = "meshkin.suggest_landmark"
    bl_label = "Suggest"
    bl_options = _UNDO

    def steps(self) -> Steps:
        from .previews import suggest_landmark

        name = yield from suggest_landmark(self.pairing())
        return f"Click landmark {name} on the source" if name else "This match needs no landmark"


class FileOperator(QuickOperator):
    filepath: StringProperty(subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.json;*.txt;*.pp", options={"HIDDEN"})
    side: EnumProperty(
        name="Points Of",
        items=[
            ("BOTH", "Both", "Meshkin's own JSON file"),
            ("SOURCE", "Source", "A file of one mesh: MeshLab's if it ends in .pp, and otherwise Wrap's"),
            ("TARGET", "Target", "A file of one mesh: MeshLab's if it ends in .pp, and otherwise Wrap's"),
        ],
    )

    def invoke(self, context: Any, event: Any) -> set[Any]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, context: Any) -> None:
        self.layout.prop(self, "side")  # type: ignore[attr-defined]

    def path(self) -> Path:
        return Path(bpy.path.abspath(self.filepath))


class MESHKIN_OT_import_landmarks(FileOperator, bpy.types.Operator):
    """Read landmarks from a file of Meshkin, Wrap or MeshLab. They replace any of the same names"""

    bl_idname = "meshkin.import_landmarks"
    bl_label = "Import Landmarks"
    bl_options = _UNDO

    def work(self, subjects: Any) -> str:
        from ..scene.landmark_files import import_landmarks

        return f"Read {import_landmarks(self.path(), subjects, self.side)} landmarks"


class MESHKIN_OT_export_landmarks(FileOperator, bpy.types.Operator):
    """Write the landmarks to a file for Meshkin, Wrap or MeshLab"""

    bl_idname = "meshkin.export_landmarks"
    bl_label = "Export Landmarks"

    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: Any, event: Any) -> set[Any]:
        self.filepath = self.filepath or "landmarks.json"
        return super().invoke(context, event)

    def work(self, subjects: Any) -> str:
        from ..scene.landmark_files import export_landmarks

        export_landmarks(self.path(), subjects, self.side)
        return f"Wrote {self.path().name}"
