"""Linear blend skinning. A motion is an affine map (3, 4)."""

import numpy as np
from scipy import sparse

from ...geometry.primitives import matvec


def identity_motions(count: int) -> np.ndarray:
    return np.tile(np.eye(3, 4), (count, 1, 1))


def apply_motions(motions: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(n, 3): each of the points through its own motion."""
    return matvec(motions[:, :, :3], points) + motions[:, :, 3]


def linear_blend_skinning(
    points: np.ndarray, weights: sparse.csr_array, motions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The points moved by a blend of (bones, 3, 4) motions, and each one's linear map. Unweighted ones stay."""
    total = weights.sum(axis=1)[:, None, None]
    blend = (weights @ motions.reshape(-1, 12)).reshape(-1, 3, 4) / (total + 1e-30)
    blend = np.where(total > 0, blend, np.eye(3, 4))
    return apply_motions(blend, points), blend[:, :, :3]
