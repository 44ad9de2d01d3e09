"""Bones as arrays, and which bone each one moves with."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...geometry.primitives import unit

SAME_JOINT = 2e-4  # at unit area: ends this close are one joint
_ANCESTOR_BONUS = 0.15  # at unit area: how much further than the nearest bone an ancestor may be, and still anchor it


class Chain(NamedTuple):
    """Inverse kinematics."""

    first: int
    last: int
    goal: int  # -1 for none
    pole: int
    pole_angle: float
    hinge: int = -1  # for a chain of two: the only axis of its own that the last bone may rotate about, if so

    def pole_direction(self, x_axis: np.ndarray, z_axis: np.ndarray, line: np.ndarray) -> np.ndarray:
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

    def ancestors(self, bone: int) -> list[int]:
        """Its parent first."""
        line = []
        while (bone := self.parents[bone]) >= 0:
            line.append(bone)
        return line

    def distances(self, points: np.ndarray) -> np.ndarray:
        """(points, bones) to the nearest place on each."""
        spokes, axes = points[:, None] - self.heads, self.tails - self.heads
        along = np.clip((spokes * axes).sum(axis=2) / ((axes**2).sum(axis=1) + 1e-300), 0, 1)
        return np.linalg.norm(spokes - along[..., None] * axes, axis=2)


def body_tree(bones: Bones, has_region: np.ndarray, size: float) -> dict[int, int]:
    """For each bone that has a region, its anchor in the body, by Prim's algorithm. The hips come first, with -1.

    That is not always its parent: a foot may hang from the root, to be placed by hand, and still belong to its shin.
    """
    above = np.full(len(bones), -1)  # the nearest ancestor that has a region
    for bone, parent in enumerate(bones.parents):
        if parent >= 0:
            above[bone] = parent if has_region[parent] else above[parent]
    subtree_sizes = has_region.astype(int)
    for bone in np.flatnonzero(has_region & (above >= 0))[::-1]:
        subtree_sizes[above[bone]] += subtree_sizes[bone]
    cost = bones.distances(bones.heads) - _ANCESTOR_BONUS * size * (above[:, None] == np.arange(len(bones)))
    hips = int(subtree_sizes.argmax())
    tree = {hips: -1}
    placed = np.arange(len(bones)) == hips
    while len(ready := np.flatnonzero(has_region & ~placed & ((above < 0) | placed[above]))):
        anchors = np.flatnonzero(placed)
        row, column = np.unravel_index(cost[np.ix_(ready, anchors)].argmin(), (len(ready), len(anchors)))
        tree[int(ready[row])] = int(anchors[column])
        placed[ready[row]] = True
    return tree


def children_in(tree: dict[int, int], bone: int) -> list[int]:
    return [child for child, anchor in tree.items() if anchor == bone]
