"""Read the source's materials, and give them to the target's faces."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import read_indices, write
from .character import Character, Part
from .nodes import all_nodes, layer_setting


@dataclass(frozen=True)
class Materials:
    materials: list[Any]  # None among them stands for an empty slot
    owners: list[Part]  # for each, an object that has it
    of_triangles: np.ndarray


def read_materials(source: Character) -> Materials:
    owners: dict[Any, Part] = {}
    of_triangles = []
    for part in source:
        own = own_materials(part) or [None]
        slots = np.minimum(read_indices(part.data.loop_triangles, "material_index"), len(own) - 1)
        used, slots = np.unique(slots, return_inverse=True)
        for slot in used:
            owners.setdefault(own[slot], part)
        of_triangles.append(np.array([list(owners).index(own[slot]) for slot in used], np.int64)[slots])
    return Materials(list(owners), list(owners.values()), np.concatenate(of_triangles))


def own_materials(part: Part) -> list[Any]:
    return [slot.material for slot in part.object.material_slots]


def assign(part: Part, materials: list[Any], of_faces: np.ndarray) -> None:
    """Any that the object had stay in their slots, with no faces."""
    if not any(own_materials(part)):
        part.data.materials.clear()
    used, slots = np.unique(of_faces[part.spans["FACE"]], return_inverse=True)
    first = len(part.data.materials)
    for index in used:
        part.data.materials.append(materials[index])
    write(part.data.polygons, "material_index", first + slots)


def with_layers(material: Any, names: Mapping[str, str]) -> Any:
    """The material; or a copy, if its nodes name UV maps or attributes that are called otherwise on the target."""

    def find_changes(tree: Any, own_groups: bool) -> list[tuple[Any, str, str]]:
        named = [(node, setting) for node in all_nodes(tree, own_groups) if (setting := layer_setting(node))]
        changes = [(node, setting, names.get(getattr(node, setting), "")) for node, setting in named]
        return [(node, setting, new) for node, setting, new in changes if new and new != getattr(node, setting)]

    if material is None or not find_changes(material.node_tree, own_groups=False):
        return material
    copy = material.copy()
    for node, setting, new in find_changes(copy.node_tree, own_groups=True):
        setattr(node, setting, new)
    return copy
