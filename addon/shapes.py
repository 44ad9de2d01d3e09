"""Write a whole new shape: as a shape key, as a new object, or as the mesh's own rest."""

from typing import Any

import numpy as np

from .character import Character, Part, link_beside, rest_matrix
from .shape_keys import add_key, move_vertices


def write_wrap(source: Character, target: Character, points: np.ndarray, frames: np.ndarray, as_key: bool) -> None:
    """The target on the source. A key has that shape where the target stands; an object lies on the source."""
    shift = _between(source, target)
    for part in target:
        if as_key:
            add_key(part.object, source.largest().object.name, part.local(points + shift))
        else:
            reshape(_copy(part, f"{part.object.name} wrapped", part, np.zeros(3)), part, points, frames)


def write_retopology(
    source: Character, target: Character, points: np.ndarray, frames: np.ndarray, as_key: bool
) -> None:
    """A copy of the source that lies on the target, or that has a key which takes it there."""
    host = target.largest()
    shift = _between(source, target)
    for part in source:
        copy = _copy(part, f"{part.object.name} on {host.object.name}", host, shift)
        if as_key:
            add_key(copy, host.object.name, part.local(points - shift)).value = 1
        else:
            reshape(copy, part, points - shift, frames)


def reshape(item: Any, part: Part, points: np.ndarray, frames: np.ndarray) -> None:
    """Give an object like the part the part's share of a character's world points and linear maps."""
    linear = part.linear()
    move_vertices(item.data, part.local(points), np.linalg.pinv(linear) @ frames[part.vertices] @ linear)


def _between(source: Character, target: Character) -> np.ndarray:
    """From the source's origin to the target's."""
    ours, theirs = (np.array(rest_matrix(one.largest().object).translation) for one in (source, target))
    return theirs - ours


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
