"""One value, or one motion, for all of a rigid part. Medians, so that a lid that blinks does not take the eye along."""

import numpy as np

from ..geometry.primitives import matvec, mean_by
from ..geometry.rotations import nearest_rotations

_ROUNDS = 12
_ENOUGH = 500  # vertices of a part to find its motion from


def typical(part: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(n, d): each row replaced by the geometric median of its part's."""
    part = np.unique(part, return_inverse=True)[1]
    weights = np.ones(len(part))
    for _ in range(_ROUNDS):
        middle = mean_by(part, values, weights, part.max() + 1)[part]
        if _settled(weights, weights := _trust(values - middle, values)):
            break
    return middle


def rigid_offsets(part: np.ndarray, points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(n, 3): the offsets of the rigid motion of each part that is nearest to the given ones."""
    part = np.unique(part, return_inverse=True)[1]
    sizes = np.bincount(part)
    some = np.random.default_rng(0).random(len(part)) * sizes[part] < _ENOUGH
    own, before, moves = part[some], points[some], offsets[some]
    weights = _trust(moves - typical(own, moves), moves)
    for _ in range(_ROUNDS):
        start, end = (mean_by(own, one, weights, len(sizes)) for one in (before, before + moves))
        old, new = before - start[own], before + moves - end[own]
        moments = mean_by(own, ((new + 1e-6 * old)[:, :, None] * old[:, None]).reshape(-1, 9), weights, len(sizes))
        turns = nearest_rotations(moments.reshape(-1, 3, 3))
        if _settled(weights, weights := _trust(new - matvec(turns[own], old), moves)):
            break
    return end[part] + matvec(turns[part], points - start[part]) - points


def _settled(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether the weights have kept their proportions, to a few per cent."""
    return bool(np.ptp(np.log(after / before)) < 0.1)


def _trust(misses: np.ndarray, values: np.ndarray) -> np.ndarray:
    return 1 / (np.linalg.norm(misses, axis=1) + 1e-3 * np.abs(values).max() + 1e-30)
