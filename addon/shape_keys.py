"""Read and write shape keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.errors import MeshkinError
from ..core.geometry import applied
from .arrays import read, rest_positions, write
from .character import Character, Part
from .drivers import copy_drivers

# Each end of the range is clamped by the other, so the first is set twice.
_SETTINGS = ("slider_min", "slider_max", "slider_min", "mute", "interpolation", "lock_shape")


@dataclass(frozen=True)
class Key:
    original: Any  # the first of the source's keys that has this name
    offsets: np.ndarray  # (vertices, 3) from the basis, in world space


def read_keys(source: Character) -> list[Key]:
    """Keys of one name on several objects are one key."""
    keys: dict[str, Key] = {}
    for part in source:
        if not (own := relative_keys(part.object)):
            continue
        basis, linear = read(own[0].points, "co", 3, np.float32), part.linear().T.astype(np.float32)
        for block in own[1:]:
            offsets = read(block.points, "co", 3, np.float32) - basis
            key = keys.setdefault(block.name, Key(block, np.zeros(source.mesh.vertices.shape, np.float32)))
            key.offsets[part.vertices] = (part.modified.offsets(offsets) if part.modified else offsets) @ linear
    return list(keys.values())


def relative_keys(item: Any) -> list[Any]:
    """The object's keys, basis first."""
    keys = item.data.shape_keys
    if keys and not keys.use_relative:
        raise MeshkinError(f"{item.name} has absolute shape keys. Make them relative, or leave shape keys out.")
    return list(keys.key_blocks) if keys else []


def write_keys(
    part: Part,
    keys: list[Key],
    carried: list[np.ndarray],
    share: np.ndarray,
    stand_ins: Mapping[Any, Any],
    group_names: Mapping[str, str],
) -> None:
    """Add the keys at rest. `stand_ins` gives, for an object of the source, what drivers should look at instead.

    `group_names` has what the source's masks are called on the part.
    """
    offsets = [one[part.vertices] for one in carried]
    inverse, scale = np.linalg.pinv(part.linear()).T.astype(np.float32), share[part.vertices, None].astype(np.float32)
    rest, copies = rest_positions(part.data).astype(np.float32), {}
    for key, own in zip(keys, offsets, strict=True):
        copy = copies[key.original.name] = add_key(part.object, key.original.name, rest + scale * (own @ inverse))
        for setting in _SETTINGS:
            setattr(copy, setting, getattr(key.original, setting))
        copy.vertex_group = group_names.get(mask := key.original.vertex_group, mask)
    for key in keys:  # afterwards, as a key may be relative to a later one
        relative = key.original.relative_key
        if relative != key.original.id_data.reference_key:
            copies[key.original.name].relative_key = copies[relative.name]
    copy_drivers([key.original for key in keys], copies, stand_ins)


def add_key(item: Any, name: str, points: np.ndarray) -> Any:
    if not relative_keys(item):
        item.shape_key_add(name="Basis", from_mix=False)
    key = item.shape_key_add(name=name, from_mix=False)
    write(key.points, "co", points)
    key.value = 0
    return key


def move_vertices(data: Any, points: np.ndarray, linear: np.ndarray) -> None:
    """Give a mesh a new rest shape. Its keys' offsets go through each vertex's linear map (vertices, 3, 3)."""
    rest = rest_positions(data)
    for block in data.shape_keys.key_blocks if data.shape_keys else []:
        write(block.points, "co", points + applied(linear, read(block.points, "co", 3, np.float32) - rest))
    write(data.vertices, "co", points)
    data.update()
