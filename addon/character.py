"""One or more mesh objects, read as one mesh at rest in world space."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..core.errors import MeshkinError
from ..core.mesh import Mesh
from .arrays import read_floats, read_indices, transformed


@dataclass(frozen=True)
class Part:
    """An object, and where its vertices and triangles stand in the whole character's."""

    object: Any
    vertices: slice
    triangles: slice

    @property
    def data(self) -> Any:
        return self.object.data


@dataclass(frozen=True)
class Character:
    parts: list[Part]
    mesh: Mesh

    def __iter__(self) -> Iterator[Part]:
        return iter(self.parts)

    def armature(self) -> Any:
        """The armature that moves most of its vertices, or None."""
        counts: dict[Any, int] = {}
        for part in self:
            if rig := armature_of(part.object):
                counts[rig] = counts.get(rig, 0) + len(part.data.vertices)
        return max(counts, key=counts.__getitem__, default=None)


def is_hung(item: Any) -> bool:
    """Whether its parent is a bone."""
    return bool(item.parent_type == "BONE" and item.parent and item.parent_bone in item.parent.pose.bones)


def armature_of(item: Any) -> Any:
    return item.find_armature() or (item.parent if is_hung(item) else None)


def rest_matrix(item: Any) -> Any:
    """The object's place in the world. A hat or a sword hung on a bone is taken back to that bone's rest."""
    if not is_hung(item):
        return item.matrix_world
    rig, bone = item.parent.matrix_world, item.parent.pose.bones[item.parent_bone]
    return rig @ bone.bone.matrix_local @ (rig @ bone.matrix).inverted_safe() @ item.matrix_world


def rest_positions(data: Any) -> np.ndarray:
    """(vertices, 3) in the object's own space. With shape keys it is the basis that is seen, not the mesh's own."""
    return read_floats(data.shape_keys.reference_key.points if data.shape_keys else data.vertices, "co", 3)


def read_character(objects: Iterable[Any]) -> Character:
    view_layer: Any = bpy.context.view_layer
    view_layer.update()  # a script may just have moved something
    parts, vertices, triangles = [], [np.zeros((0, 3))], [np.zeros((0, 3), np.int64)]
    for item in objects:
        if item.type != "MESH":
            raise MeshkinError(f"{item.name} is not a mesh. Pick a mesh object, or convert it to one.")
        if item.data.is_editmode:
            raise MeshkinError(f"{item.name} is in Edit Mode. Switch to Object Mode.")
        first_vertex, first_triangle = sum(map(len, vertices)), sum(map(len, triangles))
        vertices.append(transformed(rest_matrix(item), rest_positions(item.data)))
        triangles.append(read_indices(item.data.loop_triangles, "vertices", 3) + first_vertex)
        spans = ((first_vertex, len(vertices[-1])), (first_triangle, len(triangles[-1])))
        parts.append(Part(item, *(slice(first, first + count) for first, count in spans)))
    name = ", ".join(part.object.name for part in parts)
    return Character(parts, Mesh(np.vstack(vertices), np.vstack(triangles), name))
