"""A generated character's build is often shape keys that are left on. The artist sees it with them."""

from typing import Any

import numpy as np

from .arrays import read_floats
from .records import read_record


def build_offsets(item: Any) -> np.ndarray:
    """(vertices, 3) from the basis, in the object's space: the mix of its keys, but for those that Meshkin wrote."""
    keys, offsets = item.data.shape_keys, np.zeros((len(item.data.vertices), 3))
    carried = read_record(item.data, "keys")
    for key in keys.key_blocks[1:] if keys and keys.use_relative else []:
        if key.value and not key.mute and key.name not in carried:
            offsets += key.value * key_offsets(item, key)
    return offsets


def key_offsets(item: Any, key: Any) -> np.ndarray:
    """(vertices, 3): what the key does at a value of 1, from its relative key and within its mask."""
    offsets = read_floats(key.points, "co", 3) - read_floats(key.relative_key.points, "co", 3)
    if (mask := item.vertex_groups.get(key.vertex_group)) is None:
        return offsets
    weights = [sum(one.weight for one in vertex.groups if one.group == mask.index) for vertex in item.data.vertices]
    return offsets * np.array(weights)[:, None]
