"""One or more mesh objects, read as one mesh at rest in world space."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...core.errors import MeshkinError
from ...core.geometry.mesh import Mesh
from ...core.geometry.polygons import Polygons
from .arrays import read_indices, rest_positions, transform_points
from .key_mix import build_offsets
from .modifiers import ModifiedMesh, is_modified
from .scratch import update_transforms
from .stored import largest

_ELEMENTS = {"POINT": "vertices", "EDGE": "edges", "FACE": "polygons", "CORNER": "loops", "TRIANGLE": "loop_triangles"}


@dataclass(frozen=True, eq=False)
class Part:
    """An object, and where its elements stand in the whole character's."""

    object: Any
    modified: ModifiedMesh | None
    spans: dict[str, slice]  # by Blender's name for the domain
    build: np.ndarray | float = 0.0  # (own vertices, 3): what its shape keys add to the basis, if it is read with them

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
        return transform_points(rest_matrix(self.object).inverted_safe(), points[self.vertices])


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

    def body(self) -> Part:
        """The part that reaches furthest. Hair often has more vertices."""
        return max(self, key=lambda part: extent(self.mesh.vertices[part.vertices]))

    def armature(self) -> Any:
        """The armature that moves most of its vertices, or None."""
        counts: dict[Any, int] = {}
        for part in self:
            if rig := armature_of(part.object):
                counts[rig] = counts.get(rig, 0) + len(part.data.vertices)
        return max(counts, key=counts.__getitem__, default=None)

    @cached_property
    def polygons(self) -> Polygons:
        def join(read: Callable[[Any], np.ndarray], domain: str) -> np.ndarray:
            return np.concatenate([read(part.data) + part.spans[domain].start for part in self])

        def attribute_reader(name: str, width: int) -> Callable[[Any], np.ndarray]:
            """Blender's own arrays, which are read many times faster than the corners and edges that show them."""
            return lambda data: read_indices(
                data.attributes[name].data if name in data.attributes else data.loops, "value", width
            )

        sides = np.concatenate([read_indices(part.data.polygons, "loop_total") for part in self])
        return Polygons(
            self.mesh,
            join(attribute_reader(".corner_vert", 1), "POINT"),
            np.repeat(np.arange(len(sides)), sides),
            join(attribute_reader(".corner_edge", 1), "EDGE"),
            join(attribute_reader(".edge_verts", 2), "POINT"),
            join(lambda data: read_indices(data.loop_triangles, "loops", 3), "CORNER"),
        )


def extent(points: np.ndarray) -> float:
    return float(np.linalg.norm(np.ptp(points, axis=0))) if len(points) else 0.0


def parent_bone_of(item: Any) -> Any:
    """The pose bone that is its parent, or that of a socket or a prop which it is on; or None."""
    if (parent := item.parent) is None:
        return None
    if parent.type != "ARMATURE":
        return parent_bone_of(parent)
    return parent.pose.bones.get(item.parent_bone) if item.parent_type == "BONE" else None


def hangs_from_bone(item: Any) -> bool:
    return parent_bone_of(item) is not None


def skinning_armature(item: Any) -> Any:
    """Of its modifiers' armatures, the one with bones for most of its groups. Blender's pick goes by selection."""
    rigs = [one.object for one in item.modifiers if one.type == "ARMATURE" and one.object]
    names = set(item.vertex_groups.keys()) if len(rigs) > 1 else set()
    return max(rigs, key=lambda rig: len(names.intersection(rig.data.bones.keys())), default=item.find_armature())


def armature_of(item: Any) -> Any:
    return skinning_armature(item) or (bone.id_data if (bone := parent_bone_of(item)) else None)


def ancestors(item: Any) -> list[Any]:
    """Its parent first."""
    return [item.parent, *ancestors(item.parent)] if item.parent else []


def link_beside(item: Any, other: Any) -> None:
    """Put a new object in a collection of the other's, but not in one that is outside the scene."""
    scene: Any = bpy.context.scene
    shown = [one for one in other.users_collection if one in scene.collection.children_recursive]
    (shown or [scene.collection])[0].objects.link(item)


def rest_matrix(item: Any) -> Any:
    """The object's place in the world. A hat or a sword hung on a bone is taken back to that bone's rest."""
    return item.matrix_world if (bone := parent_bone_of(item)) is None else undo_bone_pose(item.matrix_world, bone)


def undo_bone_pose(place: Any, bone: Any) -> Any:
    """A world matrix that moves with a pose bone, once that is back at rest."""
    rig = bone.id_data.matrix_world
    return rig @ bone.bone.matrix_local @ (rig @ bone.matrix).inverted_safe() @ place


def props_of(character: Character) -> np.ndarray:
    """(vertices,) whether each one's object hangs from a bone."""
    return np.repeat(
        [hangs_from_bone(part.object) for part in character], [len(part.data.vertices) for part in character]
    )


def read_character(objects: Iterable[Any], seen: ExitStack | None = None, built: bool = False) -> Character:
    """With a stack to hold the temporary meshes, it is read as its Mirror and Subdivision modifiers show it.

    With `built`, it is read with the shape keys that are left on.
    """
    update_transforms(objects := list(objects))
    parts, vertices, triangles = [], [np.zeros((0, 3))], [np.zeros((0, 3), np.int64)]
    spans = dict.fromkeys(_ELEMENTS, slice(0))
    for item in objects:
        if item.type != "MESH":
            raise MeshkinError(f"{item.name} is not a mesh. Pick a mesh object, or convert it to one.")
        if item.data.is_editmode:
            raise MeshkinError(f"{item.name} is in Edit Mode. Switch to Object Mode.")
        build = build_offsets(item) if built else 0.0
        points = rest_positions(item.data) + build
        modified = ModifiedMesh(item, points, seen) if seen is not None and is_modified(item) else None
        data = modified.data if modified else item.data
        spans = {key: slice(last.stop, last.stop + len(getattr(data, _ELEMENTS[key]))) for key, last in spans.items()}
        parts.append(Part(item, modified, spans, build))
        vertices.append(transform_points(rest_matrix(item), modified.positions if modified else points))
        triangles.append(read_indices(data.loop_triangles, "vertices", 3) + spans["POINT"].start)
    name = ", ".join(part.object.name for part in parts)
    return Character(parts, Mesh(np.vstack(vertices), np.vstack(triangles), name))
