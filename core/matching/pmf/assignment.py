"""The bijection with the highest total score."""

import numpy as np
from array_api_compat import array_namespace, device, is_numpy_array
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from ...runtime.backend import Array, check_finite


def assign(scores: Array) -> Array:
    """(n,) the column of each row of a square matrix. It stays on the device that holds the scores."""
    return linear_sum_assignment(scores, maximize=True)[1] if is_numpy_array(scores) else auction(scores)


def assign_sparse(rows: np.ndarray, columns: np.ndarray, scores: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """(rows,) distinct columns, from among the listed pairs wherever those allow it."""
    # Whole numbers, as the solver takes a step for each near tie. It reads a zero as no pair at all.
    costs = np.round((scores.max() - scores) * 20) + 1
    listed = sparse.csr_array((costs, (rows, columns)), shape)
    last_resort = sparse.diags_array(np.where(listed.diagonal(), 0, 50 * costs.max()), shape=shape)
    return min_weight_full_bipartite_matching(listed + last_resort)[1]


def auction(scores: Array, tolerance: float = 1e-4) -> Array:
    """Bertsekas's auction with epsilon scaling, all free rows bidding at once.

    The mean score is within `tolerance` times the scores' range of the best.
    """
    xp = array_namespace(scores)
    count = scores.shape[0]
    every = xp.arange(count, device=device(scores))
    if count < 2:
        return every
    check_finite(scores)  # or the bidding would never end
    scores = (scores - xp.min(scores)) / (xp.max(scores) - xp.min(scores) + 1e-30)
    prices = xp.zeros_like(scores[0])
    step = 0.2
    while True:
        step = max(step / 5, tolerance)
        owners = xp.full_like(every, count)  # `count` stands for nobody
        free = every
        while free.shape[0]:
            gains = scores[free] - prices
            wanted = xp.argmax(gains, axis=1)[:, None] == every
            margins = xp.max(gains, axis=1) - xp.max(xp.where(wanted, -xp.inf, gains), axis=1)
            bids = xp.where(wanted, margins[:, None] + step, 0.0)
            raises = xp.max(bids, axis=0)
            prices = prices + raises
            owners = xp.where(raises > 0, free[xp.argmax(bids, axis=0)], owners)
            housed = xp.zeros(count + 1, dtype=xp.bool, device=device(scores))
            housed[owners] = True
            free = every[~housed[:count]]
        if step == tolerance:
            return xp.argsort(owners)
