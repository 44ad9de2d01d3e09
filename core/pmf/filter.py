"""The product manifold filter (Vestner et al. 2017): blur a map on both shapes, and project it back onto bijections.

Matrices have a row for each target cell and a column for each source cell.
"""

from dataclasses import dataclass

from array_api_compat import array_namespace, device

from ..backend import Array
from ..fmnet.functional_map import Spectrum
from .assignment import assign
from .transport import soft_plan

TIMES = (4e-3, 2e-3, 1e-3)  # the heat kernels', at unit area: wide finds the layout, and narrow the detail
KERNEL_WEIGHT = 0.5  # continuity, against the descriptors' 1


@dataclass(frozen=True)
class Filter:
    source: Spectrum
    target: Spectrum
    source_masses: Array
    target_masses: Array
    affinity: Array  # how alike two cells' descriptors are, up to 1

    def continuity(self, plan: Array, time: float) -> Array:
        """`K_target plan K_source` in low rank, scaled to cosines: 1 where a pair agrees with all its neighbours."""
        source, target = self.source.diffused(time), self.target.diffused(time)
        return _unit(target @ (self.target.basis.T @ plan @ self.source.basis)) @ _unit(source).T

    def scores(self, plan: Array, time: float) -> Array:
        return self.affinity + KERNEL_WEIGHT * self.continuity(plan, time)

    def soften(self, scores: Array) -> Array:
        return soft_plan(scores, self.target_masses, self.source_masses)

    def run(self, plan: Array) -> Array:
        """The plan after one round for each kernel, with soft bijections."""
        for time in TIMES:
            plan = self.soften(self.scores(plan, time))
        return plan

    def finish(self, plan: Array) -> Array:
        """The plan after a last round through a true bijection, between samples of equal mass."""
        xp = array_namespace(plan)
        rows, columns = _samples(self.target_masses), _samples(self.source_masses)
        # The plan's logarithm is the scores less Sinkhorn's prices: the same optimum, and far quicker to find.
        partners = columns[assign(xp.log(plan[rows][:, columns] + 1e-30))]
        cells = xp.arange(max(plan.shape), device=device(plan))
        picks, partner_picks = (
            xp.astype(indices[:, None] == cells[:count], plan.dtype)
            for indices, count in zip((rows, partners), plan.shape, strict=True)
        )
        return self.soften(self.scores(picks.T @ partner_picks, TIMES[-1]))


def _unit(rows: Array) -> Array:
    xp = array_namespace(rows)
    return rows / xp.sqrt(xp.sum(rows**2, axis=1, keepdims=True) + 1e-30)


def _samples(masses: Array) -> Array:
    """As many cells as there are, each drawn in proportion to its mass, by systematic sampling."""
    xp = array_namespace(masses)
    count = masses.shape[0]
    steps = (xp.arange(count, dtype=masses.dtype, device=device(masses)) + 0.5) / count
    return xp.searchsorted(xp.cumulative_sum(masses), steps)
