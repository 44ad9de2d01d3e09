"""One or more mesh objects, read as one mesh at rest in world space."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ..core.errors import MeshkinError
from ..core.mesh import Mesh
from ..core.transfer.polygons import Polygons
from .arrays import read_indices, rest_positions, transformed
from .modifiers import Modified, is_modified
from .stored import largest

_ELEMENTS = {"POINT": "vertices", "EDGE": "edges", "FACE": "polygons", "CORNER": "loops", "TRIANGLE": "loop_triangles"}


@dataclass(frozen=True, eq=False)
class Part:
    """An object, and where its elements stand in the whole character's."""

    object: Any
    modified: Modified | None
    spans: dict[str, slice]  # by Blender's name for the domain

    @property
    def data(self) -> Any:
        return self.modified.data if self.modified else self.object.data

    @property
    def vertices(self) -> slice:
        return self.spans["POINT"]

    def linear(self) -> np.ndarray:
        """(3, 3) from the object's space to the world's."""
        return np.array(rest_matrix(self.object))[:3, :3]

    def local(self, points: np.ndarray) -> np.ndarray:
        """The part's share of the character's points, in the object's own space."""
        return transformed(rest_matrix(self.object).inverted_safe(), points[self.vertices])


@dataclass(frozen=True, eq=False)
class Character:
    parts: list[Part]
    mesh: Mesh

    def __iter__(self) -> Iterator[Part]:
        return iter(self.parts)

    def count(self, domain: str) -> int:
        return self.parts[-1].spans[domain].stop

    def largest(self) -> Part:
        objects = [part.object for part in self]
        return self.parts[objects.index(largest(objects))]

    def armature(self) -> Any:
        """The armature that moves most of its vertices, or None."""
        counts: dict[Any, int] = {}
        for part in self:
            if rig := armature_of(part.object):
                counts[rig] = counts.get(rig, 0) + len(part.data.vertices)
        return max(counts, key=counts.__getitem__, default=None)

    @cached_property
    def polygons(self) -> Polygons:
        def joined(read: Callable[[Any], np.ndarray], domain: str) -> np.ndarray:
            return np.concatenate([read(part.data) + part.spans[domain].start for part in self])

        def stored(name: str, width: int) -> Callable[[Any], np.ndarray]:
            """Blender's own arrays, which are read many times faster than the corners and edges that show them."""
            return lambda data: read_indices(
                data.attributes[name].data if name in data.attributes else data.loops, "value", width
            )

        sides = np.concatenate([read_indices(part.data.polygons, "loop_total") for part in self])
        return Polygons(
            self.mesh,
            joined(stored(".corner_vert", 1), "POINT"),
            np.repeat(np.arange(len(sides)), sides),
            joined(stored(".corner_edge", 1), "EDGE"),
            joined(stored(".edge_verts", 2), "POINT"),
            joined(lambda data: read_indices(data.loop_triangles, "loops", 3), "CORNER"),
        )


def is_hung(item: Any) -> bool:
    """Whether its parent is a bone."""
    return bool(item.parent_type == "BONE" and item.parent and item.parent_bone in item.parent.pose.bones)


def armature_of(item: Any) -> Any:
    return item.find_armature() or (item.parent if is_hung(item) else None)


def link_beside(item: Any, other: Any) -> None:
    """Put a new object in a collection of the other's, but not in one that is outside the scene."""
    scene: Any = bpy.context.scene
    shown = [one for one in other.users_collection if one in scene.collection.children_recursive]
    (shown or [scene.collection])[0].objects.link(item)


def rest_matrix(item: Any) -> Any:
    """The object's place in the world. A hat or a sword hung on a bone is taken back to that bone's rest."""
    if not is_hung(item):
        return item.matrix_world
    rig, bone = item.parent.matrix_world, item.parent.pose.bones[item.parent_bone]
    return rig @ bone.bone.matrix_local @ (rig @ bone.matrix).inverted_safe() @ item.matrix_world


def read_character(objects: Iterable[Any], seen: ExitStack | None = None) -> Character:
    """With a stack to hold the temporary meshes, it is read as its Mirror and Subdivision modifiers show it."""
    view_layer: Any = bpy.context.view_layer
    view_layer.update()  # a script may just have moved something
    parts, vertices, triangles = [], [np.zeros((0, 3))], [np.zeros((0, 3), np.int64)]
    spans = dict.fromkeys(_ELEMENTS, slice(0))
    for item in objects:
        if item.type != "MESH":
            raise MeshkinError(f"{item.name} is not a mesh. Pick a mesh object, or convert it to one.")
        if item.data.is_editmode:
            raise MeshkinError(f"{item.name} is in Edit Mode. Switch to Object Mode.")
        modified = Modified(item, seen) if seen is not None and is_modified(item) else None
        data = modified.data if modified else item.data
        spans = {key: slice(last.stop, last.stop + len(getattr(data, _ELEMENTS[key]))) for key, last in spans.items()}
        parts.append(Part(item, modified, spans))
        vertices.append(transformed(rest_matrix(item), rest_positions(data)))
        triangles.append(read_indices(data.loop_triangles, "vertices", 3) + spans["POINT"].start)
    name = ", ".join(part.object.name for part in parts)
    return Character(parts, Mesh(np.vstack(vertices), np.vstack(triangles), name))
