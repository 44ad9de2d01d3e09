"""One value, or one motion, for all of a rigid part. Medians, so that a lid that blinks does not take the eye along."""

import numpy as np

from ..geometry import applied, mean_by, nearest_rotations

_ROUNDS = 12


def typical(part: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(n, d): each row replaced by the geometric median of its part's."""
    part = np.unique(part, return_inverse=True)[1]
    weights = np.ones(len(part))
    for _ in range(_ROUNDS):
        middle = mean_by(part, values, weights, part.max() + 1)[part]
        weights = _trust(values - middle, values)
    return middle


def rigid_offsets(part: np.ndarray, points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(n, 3): the offsets of the rigid motion of each part that is nearest to the given ones."""
    part = np.unique(part, return_inverse=True)[1]
    count, weights = part.max() + 1, _trust(offsets - typical(part, offsets), offsets)
    for _ in range(_ROUNDS):
        before, after = (one - mean_by(part, one, weights, count)[part] for one in (points, points + offsets))
        moments = mean_by(part, ((after + 1e-6 * before)[:, :, None] * before[:, None]).reshape(-1, 9), weights, count)
        misses = after - applied(nearest_rotations(moments.reshape(-1, 3, 3))[part], before)
        weights = _trust(misses, offsets)
    return offsets - misses


def _trust(misses: np.ndarray, values: np.ndarray) -> np.ndarray:
    return 1 / (np.linalg.norm(misses, axis=1) + 1e-3 * np.abs(values).max() + 1e-30)
