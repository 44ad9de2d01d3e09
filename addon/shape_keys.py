"""Write shape keys."""

from typing import Any

import numpy as np

from ..core.correspondence import Correspondence
from ..core.errors import MeshkinError
from ..core.transfer.shape_keys import carry_offsets, surface_frames
from .arrays import read_floats, write
from .character import Character, Part, rest_matrix, rest_positions


def transfer_shape_keys(found: Correspondence, source: Character, target: Character) -> int:
    """Add each of the source's keys to the target, at rest, and return how many there are."""
    originals: dict[str, list[tuple[Part, Any]]] = {}
    for part in source:
        for key in part.data.shape_keys.key_blocks[1:] if part.data.shape_keys else []:
            originals.setdefault(key.name, []).append((part, key))
    if not originals:
        return 0
    for part in [*source, *target]:
        if part.data.shape_keys and not part.data.shape_keys.use_relative:
            raise MeshkinError(
                f"{part.object.name} has absolute shape keys. Make them relative, or leave shape keys out."
            )

    frames = surface_frames(found, source.mesh, target.mesh)
    copies: dict[tuple[int, str], Any] = {}
    for name, keys in originals.items():
        offsets = np.zeros_like(source.mesh.vertices)
        for part, key in keys:
            offsets[part.vertices] = (read_floats(key.points, "co", 3) - rest_positions(part.data)) @ _linear(part).T
        carried = carry_offsets(found, frames, offsets)
        for index, part in enumerate(target):
            copies[index, name] = _add_key(part, keys[0][1], carried[part.vertices] @ np.linalg.pinv(_linear(part)).T)
    for (index, name), copy in copies.items():  # afterwards, as a key may be relative to a later one
        copy.relative_key = copies.get((index, originals[name][0][1].relative_key.name), copy.id_data.reference_key)
    return len(originals)


def _add_key(part: Part, original: Any, offsets: np.ndarray) -> Any:
    if not part.data.shape_keys:
        part.object.shape_key_add(name="Basis", from_mix=False)
    key = part.object.shape_key_add(name=original.name, from_mix=False)
    write(key.points, "co", rest_positions(part.data) + offsets)
    # Each end of the range is clamped by the other, so the first is set twice.
    for setting in ("slider_min", "slider_max", "slider_min", "vertex_group", "mute", "interpolation"):
        setattr(key, setting, getattr(original, setting))
    key.value = 0
    return key


def _linear(part: Part) -> np.ndarray:
    return np.array(rest_matrix(part.object))[:3, :3]
