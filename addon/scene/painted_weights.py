"""Find the vertices whose bone weights the artist has painted since a transfer wrote them.

Each vertex keeps a checksum of what it was given. That is linear in the weights, so it holds through subdividing.
"""

import zlib
from itertools import compress
from typing import Any

import numpy as np

from ...core.transfer.weights.vertex_groups import Groups
from .arrays import read_floats, write
from .character import armature_of
from .records import record, recorded

_CHECKSUMS = ".meshkin_weights"
_TOUCHED = 1e-4  # a checksum that is off by more than rounding


def painted_vertices(item: Any, old: Groups, coming: Groups) -> np.ndarray:
    """(vertices,) True for none if the weights are, or will be, for another skeleton than the earlier transfer's."""
    data, rig = item.data, armature_of(item)
    bones = set(recorded(data, "weights").get("bones", []))
    if rig and not recorded(rig.data, "rig"):  # bones that the artist adds to a fitted rig stay, and others do not
        bones.update(compress(old.names, old.deforming))
    if _CHECKSUMS not in data.attributes or not bones <= set(coming.names):
        return np.zeros(len(data.vertices), bool)
    given, now = _stored(data), _checksums(old)
    return given.any(axis=1) & now.any(axis=1) & (np.abs(now - given).max(axis=1) > _TOUCHED)


def record_weights(data: Any, final: Groups, carried: Groups, written: np.ndarray) -> None:
    """`final` has all the object's bone weights, which on the `written` vertices are Meshkin's."""
    if _CHECKSUMS not in data.attributes:
        data.attributes.new(_CHECKSUMS, "FLOAT_VECTOR", "POINT")
    write(data.attributes[_CHECKSUMS].data, "vector", np.where(written[:, None], _checksums(final), _stored(data)))
    record(data, "weights", {"bones": list(compress(carried.names, carried.deforming))})


def _stored(data: Any) -> np.ndarray:
    return read_floats(data.attributes[_CHECKSUMS].data, "vector", 3)


def _checksums(groups: Groups) -> np.ndarray:
    """(vertices, 3), from three numbers for each bone's name."""
    names = list(compress(groups.names, groups.deforming))
    numbers = np.array([list(zlib.crc32(name.encode()).to_bytes(4, "little")[:3]) for name in names]).reshape(-1, 3)
    return groups.columns(names) @ (1 + numbers / 128)
