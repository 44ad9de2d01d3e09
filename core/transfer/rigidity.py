"""One value, or one motion, for all of a rigid part, by iteratively reweighted least squares.

They are medians, so that an eyelid that blinks does not take the eye along.
"""

import numpy as np

from ..geometry.primitives import matvec, mean_by
from ..geometry.rotations import nearest_rotations

_ROUNDS = 12
_MOST_SAMPLES = 500  # vertices of a part to find its motion from
_TOLERANCE = 0.1  # in the logs of the weights: they have converged once they keep their proportions this well
_SOFTENING = 1e-3  # of the largest value: smaller residuals count alike, so that one exact row cannot take all weight


def geometric_medians(part: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(n, d): each row replaced by the geometric median of its part's, by Weiszfeld's algorithm."""
    part = np.unique(part, return_inverse=True)[1]
    weights = np.ones(len(part))
    for _ in range(_ROUNDS):
        medians = mean_by(part, values, weights, part.max() + 1)[part]
        previous, weights = weights, _robust_weights(values - medians, values)
        if _has_converged(previous, weights):
            break
    return medians


def rigid_offsets(part: np.ndarray, points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(n, 3): the offsets of the rigid motion of each part that is nearest to the given ones."""
    part = np.unique(part, return_inverse=True)[1]
    sizes = np.bincount(part)
    sampled = np.random.default_rng(0).random(len(part)) * sizes[part] < _MOST_SAMPLES
    labels, before, moves = part[sampled], points[sampled], offsets[sampled]
    after = before + moves
    weights = _robust_weights(moves - geometric_medians(labels, moves), moves)
    for _ in range(_ROUNDS):
        start = mean_by(labels, before, weights, len(sizes))
        end = mean_by(labels, after, weights, len(sizes))
        old, new = before - start[labels], after - end[labels]
        products = (new + 1e-6 * old)[:, :, None] * old[:, None]
        rotations = nearest_rotations(mean_by(labels, products.reshape(-1, 9), weights, len(sizes)).reshape(-1, 3, 3))
        previous, weights = weights, _robust_weights(new - matvec(rotations[labels], old), moves)
        if _has_converged(previous, weights):
            break
    return end[part] + matvec(rotations[part], points - start[part]) - points


def _has_converged(previous: np.ndarray, weights: np.ndarray) -> bool:
    return bool(np.ptp(np.log(weights / previous)) < _TOLERANCE)


def _robust_weights(residuals: np.ndarray, values: np.ndarray) -> np.ndarray:
    return 1 / (np.linalg.norm(residuals, axis=1) + _SOFTENING * np.abs(values).max() + 1e-30)
