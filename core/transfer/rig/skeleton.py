"""Bones as arrays, and which bone each one moves with."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...geometry.primitives import unit

MEET = 2e-4  # at unit area: ends this close are one joint
_KIN = 0.15  # at unit area: how much further than its nearest bone a bone's own ancestor may be, and still hold it


class Chain(NamedTuple):
    """Inverse kinematics."""

    first: int
    last: int
    goal: int  # -1 for none
    pole: int
    pole_angle: float
    hinge: int = -1  # for a chain of two: the only axis of its own that the last bone may turn about, if so

    def side(self, x_axis: np.ndarray, z_axis: np.ndarray, line: np.ndarray) -> np.ndarray:
        """Which way from the line between its ends the pole must lie, for its first bone to keep these axes."""
        up, line = np.cos(self.pole_angle) * x_axis + np.sin(self.pole_angle) * z_axis, unit(line)
        return unit(up - line * (line * up).sum(axis=-1, keepdims=True))


@dataclass(frozen=True)
class Bones:
    """A parent comes before its children."""

    heads: np.ndarray  # (bones, 3)
    tails: np.ndarray  # (bones, 3)
    z_axes: np.ndarray  # (bones, 3): these fix each bone's roll
    parents: np.ndarray  # (bones,) -1 for none
    chains: tuple[Chain, ...] = ()
    constrained: bool = False  # whether any bone is placed by a constraint

    def __len__(self) -> int:
        return len(self.heads)

    def distances(self, points: np.ndarray) -> np.ndarray:
        """(points, bones) to the nearest place on each."""
        spokes, axes = points[:, None] - self.heads, self.tails - self.heads
        along = np.clip((spokes * axes).sum(axis=2) / ((axes**2).sum(axis=1) + 1e-300), 0, 1)
        return np.linalg.norm(spokes - along[..., None] * axes, axis=2)


def body_tree(bones: Bones, weighted: np.ndarray, size: float) -> dict[int, int]:
    """For each bone that has skin, the one that holds it in the body, holders first; the hips have -1.

    That is not always its parent: a foot may hang from the root, to be placed by hand, and still belong to its shin.
    """
    above, family = np.full(len(bones), -1), weighted.astype(int)
    for bone, parent in enumerate(bones.parents):
        above[bone] = -1 if parent < 0 else parent if weighted[parent] else above[parent]
    for bone in np.flatnonzero(weighted & (above >= 0))[::-1]:
        family[above[bone]] += family[bone]
    cost = bones.distances(bones.heads) - _KIN * size * (above[:, None] == np.arange(len(bones)))
    tree, placed = {int(family.argmax()): -1}, np.arange(len(bones)) == family.argmax()
    while len(ready := np.flatnonzero(weighted & ~placed & ((above < 0) | placed[above]))):
        holders = np.flatnonzero(placed)
        row, column = np.unravel_index(cost[np.ix_(ready, holders)].argmin(), (len(ready), len(holders)))
        tree[int(ready[row])], placed[ready[row]] = int(holders[column]), True
    return tree
