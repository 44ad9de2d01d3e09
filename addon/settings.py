"""What the panel remembers in the scene."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, PointerProperty

from .scene.names import PICKED
from .ui.properties import MatchProperties, TransferProperties

_KINDS = [
    ("OBJECT", "Object", "One mesh object", "OBJECT_DATA", 0),
    ("COLLECTION", "Collection", "All the visible meshes of a collection, as one character", "OUTLINER_COLLECTION", 1),
]
_SOURCE, _TARGET = "What has the data. It is never changed", "What receives the data. It keeps its shape and place"


def _is_mesh(_: Any, item: Any) -> bool:
    return item.type == "MESH"


def _collect(meshes: list[Any]) -> Any:
    """A collection that has just these meshes, made now if there is none."""
    for collection in bpy.data.collections:
        if {item for item in collection.all_objects if item.type == "MESH"} == set(meshes):
            return collection
    collection = bpy.data.collections.new(PICKED)  # in no scene, so the outliner stays as it is
    for item in meshes:
        collection.objects.link(item)
    return collection


class MeshkinSettings(MatchProperties, TransferProperties, bpy.types.PropertyGroup):
    source_kind: EnumProperty(name="Source Is", items=_KINDS)
    source: PointerProperty(name="Source", description=_SOURCE, type=bpy.types.Object, poll=_is_mesh)
    source_collection: PointerProperty(name="Source", description=_SOURCE, type=bpy.types.Collection)
    target_kind: EnumProperty(name="Target Is", items=_KINDS)
    target: PointerProperty(name="Target", description=_TARGET, type=bpy.types.Object, poll=_is_mesh)
    target_collection: PointerProperty(name="Target", description=_TARGET, type=bpy.types.Collection)
    mirror_landmarks: BoolProperty(
        name="Mirror", description="Place each landmark on the other side too, where the mesh is symmetric"
    )

    def pick(self, source: Any, targets: list[Any]) -> None:
        self.source_kind, self.source = "OBJECT", source
        if len(targets) == 1:
            self.target_kind, self.target = "OBJECT", targets[0]
        else:
            self.target_kind, self.target_collection = "COLLECTION", _collect(targets)

    def picked(self, role: str) -> str:
        """The name that operators know the source or the target by, or nothing."""
        if getattr(self, f"{role}_kind") == "OBJECT":
            return item.name if (item := getattr(self, role)) else ""
        return f"{collection.name}/" if (collection := getattr(self, f"{role}_collection")) else ""
