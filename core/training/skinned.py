"""Lay one skinned mesh over another that has the same bones, whatever their poses and proportions."""

from typing import NamedTuple

import numpy as np

from ..geometry.primitives import unit


class Skinned(NamedTuple):
    points: np.ndarray  # (n, 3)
    normals: np.ndarray  # (n, 3)
    areas: np.ndarray  # (n,)
    weights: np.ndarray  # (n, bones), each row summing to 1
    heads: np.ndarray  # (bones, 3)
    frames: np.ndarray  # (bones, 3, 3) with the bones' axes as columns

    def local(self, bone: int, rows: np.ndarray) -> np.ndarray:
        return (self.points[rows] - self.heads[bone]) @ self.frames[bone]


def extents(skin: Skinned, lengths: np.ndarray) -> np.ndarray:
    """(bones, 2, 3): the middle and the spread of each bone's skin in its own frame, or its length if it has none."""
    found = np.stack([np.zeros((len(lengths), 3)), np.repeat(lengths[:, None], 3, axis=1)], axis=1)
    for bone, length in enumerate(lengths):
        if len(held := np.flatnonzero(skin.weights[:, bone] > 0.05)) >= 4:
            mass, local = skin.areas[held] * skin.weights[held, bone] ** 2 + 1e-20, skin.local(bone, held)
            middle = np.average(local, axis=0, weights=mass)
            found[bone] = middle, np.average(np.abs(local - middle), axis=0, weights=mass) + 1e-3 * length
    return found


def warp_by_bones(
    skin: Skinned, own: np.ndarray, template: Skinned, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Its points and normals, with each bone's skin taken from its `own` extent to that `wanted` on the template."""
    points, normals = np.zeros_like(skin.points), np.zeros_like(skin.normals)
    for bone in np.flatnonzero(skin.weights.any(axis=0)):
        held = np.flatnonzero(skin.weights[:, bone] > 1e-3)
        share, stretch = skin.weights[held, bone, None], wanted[bone, 1] / own[bone, 1]
        local = (skin.local(bone, held) - own[bone, 0]) * stretch + wanted[bone, 0]
        points[held] += share * (local @ template.frames[bone].T + template.heads[bone])
        normals[held] += share * unit(skin.normals[held] @ skin.frames[bone] / stretch) @ template.frames[bone].T
    return points, normals
