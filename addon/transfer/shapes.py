"""Write a whole new shape: as a shape key, as a new object, or as the mesh's own rest."""

from typing import Any

import bpy
import numpy as np

from ...core.geometry.primitives import matvec
from ..scene.arrays import read_floats
from ..scene.attributes import attribute_values
from ..scene.character import Character, Part, link_beside, rest_matrix
from ..scene.group_names import group_digests
from ..scene.linking import is_linked
from ..scene.records import digest, read_record, record, strip_number
from ..scene.shape_keys import KeyWriter, add_key, move_vertices
from ..scene.transaction import Changes
from ..scene.vertex_groups import read_groups


def write_wrap(
    source: Character, target: Character, points: np.ndarray, frames: np.ndarray, as_key: bool, changes: Changes
) -> None:
    """The target on the source. A key has that shape where the target stands; an object lies on the source."""
    shift = _origin_shift(source, target)
    for part in target:
        if as_key:
            writer = KeyWriter(part.object)
            writer.put(source.largest().object.name, part.local(points + shift) - part.build - writer.rest)
            writer.finish()
        else:
            name = f"{part.object.name} wrapped"
            copy = _copy(part, name, part, np.zeros(3))
            reshape(copy, part, points, frames)
            _supersede(copy, name, changes)


def write_retopology(
    source: Character, target: Character, points: np.ndarray, frames: np.ndarray, as_key: bool, changes: Changes
) -> None:
    """A copy of the source that lies on the target, or that has a key which takes it there."""
    host = target.largest()
    shift = _origin_shift(source, target)
    for part in source:
        name = f"{part.object.name} on {host.object.name}"
        copy = _copy(part, name, host, shift)
        if as_key:
            add_key(copy, host.object.name, part.local(points - shift)).value = 1
        else:
            reshape(copy, part, points - shift, frames)
        _supersede(copy, name, changes)


def reshape(item: Any, part: Part, points: np.ndarray, frames: np.ndarray) -> None:
    """Give an object like the part the part's share of a character's world points and linear maps."""
    linear = part.linear()
    own = np.linalg.pinv(linear) @ frames[part.vertices] @ linear
    local = part.local(points)
    move_vertices(item.data, local - matvec(own, np.broadcast_to(part.build, local.shape)), own)


def _supersede(copy: Any, name: str, changes: Changes) -> None:
    """It takes the place of the object that an earlier transfer made under that name, unless that has been edited."""
    for item in bpy.data.objects:
        is_namesake = item != copy and strip_number(item.name) == name and item.type == "MESH" and not is_linked(item)
        if is_namesake and read_record(item.data, "shape") == {"name": name, "digest": _digest(item)}:
            changes.replace(item, copy)
            break
    record(copy.data, "shape", {"name": name, "digest": _digest(copy)})


def _digest(item: Any) -> str:
    data, groups = item.data, read_groups([Part(item, None, {})], None)
    layers = sorted((one for one in data.attributes if not one.name.startswith(".")), key=lambda one: one.name)
    keys = [read_floats(key.points, "co", 3) for key in data.shape_keys.key_blocks] if data.shape_keys else []
    materials = [strip_number(slot.name) for slot in item.material_slots]
    others = item.modifiers.keys(), materials, len(item.children), group_digests(groups)
    return digest(others, np.array(item.matrix_basis), *map(attribute_values, layers), *keys)


def _origin_shift(source: Character, target: Character) -> np.ndarray:
    """From the source's origin to the target's."""
    source_origin, target_origin = (np.array(rest_matrix(one.largest().object).translation) for one in (source, target))
    return target_origin - source_origin


def _copy(part: Part, name: str, beside: Part, shift: np.ndarray) -> Any:
    """Free of its parent and its armature, whose bones would no longer be inside it."""
    copy, place = part.object.copy(), rest_matrix(part.object).copy()
    copy.data = part.object.data.copy()
    copy.name = copy.data.name = name
    copy.animation_data_clear()
    copy.property_unset("meshkin")  # the original's landmarks and match
    for modifier in [one for one in copy.modifiers if one.type == "ARMATURE"]:
        copy.modifiers.remove(modifier)
    place.translation = np.array(place.translation) + shift
    copy.parent = None
    copy.matrix_world = place
    link_beside(copy, beside.object)
    return copy
