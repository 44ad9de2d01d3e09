"""The filter's three ways back from a smoothed plan to a bijection. Each adds the descriptors' `affinity` to it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace, device
from scipy import sparse

from ...geometry.primitives import selection_matrix
from ...runtime.backend import Array
from .assignment import assign, assign_sparse
from .kernels import ProductKernel
from .sinkhorn import soft_plan

FAINTEST = 0.02  # of a sample's best score: a pair that scores less is no candidate


@dataclass(frozen=True)
class SoftBijection:
    """Sinkhorn's plan between samples of unequal mass. Its means are finer than the samples."""

    affinity: Array
    source_masses: Array
    target_masses: Array

    def __call__(self, smoothed: Array) -> Array:
        return soft_plan(self.affinity + smoothed, self.target_masses, self.source_masses)

    def harden(self, plan: Array) -> tuple[Array, Array]:
        """The nearest true bijection, between samples drawn to have equal mass: the rows and columns of its ones."""
        xp = array_namespace(plan)
        rows, columns = _resample(self.target_masses), _resample(self.source_masses)
        # The plan's logarithm is the scores less Sinkhorn's prices: the same optimum, and far quicker to find.
        return rows, columns[assign(xp.log(plan[rows][:, columns] + 1e-30))]


@dataclass(frozen=True)
class ExactBijection:
    """The authors' linear assignment, between samples of equal area. The source may have more than the target."""

    affinity: Array

    def __call__(self, smoothed: Array) -> Array:
        xp, (rows, columns) = array_namespace(smoothed), smoothed.shape
        slack = xp.zeros((columns - rows, columns), dtype=smoothed.dtype, device=device(smoothed))
        partners = assign(xp.concat([smoothed + self.affinity, slack]))[:rows]
        return xp.astype(partners[:, None] == xp.arange(columns, device=device(smoothed)), smoothed.dtype)

    def energy(self, kernel: ProductKernel, plan: Array) -> float:
        """The mean over the target of `K_target Π K_source + 2 affinity` at the bijection `Π`.

        It is convex in `Π` if the kernels are positive semi-definite, so with the same kernel no round lowers it.
        """
        xp, (left, right) = array_namespace(plan), kernel.factors(plan)
        return float(xp.sum(left * right[xp.argmax(plan, axis=1)]) + 2 * xp.sum(plan * self.affinity)) / plan.shape[0]


@dataclass(frozen=True)
class SparseBijection:
    """The same among only the pairs that a sparse kernel reaches, for more samples than a dense matrix can hold."""

    affinity: Callable[[np.ndarray, np.ndarray], np.ndarray]  # of these rows with these columns

    def __call__(self, smoothed: sparse.csr_array) -> sparse.csr_array:
        scores = smoothed.tocoo()
        shares = scores.data / scores.max(axis=1).toarray().ravel()[scores.row]
        rows, columns, shares = (part[shares > FAINTEST] for part in (scores.row, scores.col, shares))
        # On the scores themselves it would pay to fling a few samples far away. On their logarithms it does not.
        partners = assign_sparse(rows, columns, np.log(shares) + self.affinity(rows, columns), scores.shape)
        return selection_matrix(partners, scores.shape[1])


def _resample(masses: Array) -> Array:
    """As many samples as there are, each drawn in proportion to its mass, by systematic resampling."""
    xp = array_namespace(masses)
    count = masses.shape[0]
    steps = (xp.arange(count, dtype=masses.dtype, device=device(masses)) + 0.5) / count
    return xp.searchsorted(xp.cumulative_sum(masses), steps)
