"""Find the vertices whose bone weights the artist has painted since a transfer wrote them.

Each vertex keeps a checksum of what it was given. That is linear in the weights, so it holds through subdividing.
"""

import zlib
from typing import Any

import numpy as np

from ...core.transfer.weights.vertex_groups import Groups
from .arrays import read_floats, write
from .character import armature_of
from .records import read_record, record

_CHECKSUMS = ".meshkin_weights"
_TOUCHED = 1e-4  # a checksum that is off by more than rounding


def painted_vertices(item: Any, old: Groups, coming: Groups) -> np.ndarray:
    """(vertices,) True for none if the weights are, or will be, for another skeleton than the earlier transfer's."""
    data, rig = item.data, armature_of(item)
    bones = set(read_record(data, "weights").get("bones", []))
    if rig and not read_record(rig.data, "rig"):  # bones that the artist adds to a fitted rig stay, and others do not
        bones.update(old.bone_names())
    if _CHECKSUMS not in data.attributes or not bones <= set(coming.names):
        return np.zeros(len(data.vertices), bool)
    given, now = _read_checksums(data), _checksums(old)
    return given.any(axis=1) & now.any(axis=1) & (np.abs(now - given).max(axis=1) > _TOUCHED)


def record_weights(data: Any, final: Groups, carried: Groups, written: np.ndarray) -> None:
    """`final` has all the object's bone weights, which on the `written` vertices are Meshkin's."""
    if _CHECKSUMS not in data.attributes:
        data.attributes.new(_CHECKSUMS, "FLOAT_VECTOR", "POINT")
    write(
        data.attributes[_CHECKSUMS].data, "vector", np.where(written[:, None], _checksums(final), _read_checksums(data))
    )
    record(data, "weights", {"bones": carried.bone_names()})


def _read_checksums(data: Any) -> np.ndarray:
    return read_floats(data.attributes[_CHECKSUMS].data, "vector", 3)


def _checksums(groups: Groups) -> np.ndarray:
    """(vertices, 3), from three numbers for each bone's name."""
    names = groups.bone_names()
    numbers = np.array([list(zlib.crc32(name.encode()).to_bytes(4, "little")[:3]) for name in names]).reshape(-1, 3)
    return groups.columns(names) @ (1 + numbers / 128)
