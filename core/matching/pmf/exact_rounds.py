"""The filter as its authors give it: rounds that each end in a true bijection between samples of equal area.

A bijection is an array with the source sample of each target sample. The source may have more samples than the target.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from array_api_compat import array_namespace, device
from scipy import sparse

from ...runtime.backend import Array
from .assignment import assign, assign_sparse
from .kernels import Kernel, factors

FAINTEST = 0.02  # of a sample's best score: a pair that scores less is no candidate
LOCAL_ROUNDS = 2


def dense_rounds(
    kernels: Iterable[tuple[Kernel, Kernel]], plan: Array, affinity: Array
) -> Iterator[tuple[Array, float]]:
    """For each source and target kernel in turn, the next bijection and its energy.

    The energy is the mean over the target of `K_target Π K_source + 2 affinity` at `Π`. It is convex in `Π` if the
    kernels are positive semi-definite, so with the same kernels no round lowers it.
    """
    xp = array_namespace(plan)
    rows, columns = plan.shape
    every = xp.arange(columns, device=device(plan))
    for source, target in kernels:
        pushed, own = factors(source, target, plan)
        slack = xp.zeros((columns - rows, columns), dtype=plan.dtype, device=device(plan))
        partners = assign(xp.concat([pushed @ own.T + affinity, slack]))[:rows]
        plan = xp.astype(partners[:, None] == every, plan.dtype)
        pushed, own = factors(source, target, plan)
        yield partners, float(xp.sum(pushed * own[partners]) + 2 * xp.sum(plan * affinity)) / rows


def local_rounds(
    source: Kernel, target: Kernel, plan: sparse.csr_array, affinity: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """With sparse kernels, so that only pairs near those of the sparse `plan` are candidates."""
    for _ in range(LOCAL_ROUNDS):
        pushed, own = factors(source, target, plan)
        scores = (pushed @ own.T).tocoo()
        shares = scores.data / scores.max(axis=1).toarray().ravel()[scores.row]
        rows, columns, shares = (part[shares > FAINTEST] for part in (scores.row, scores.col, shares))
        # On the scores themselves it would pay to fling a few samples far away. On their logarithms it does not.
        partners = assign_sparse(rows, columns, np.log(shares) + affinity(rows, columns), plan.shape)
        plan = sparse.csr_array((np.ones(len(partners)), (np.arange(len(partners)), partners)), plan.shape)
    return partners
