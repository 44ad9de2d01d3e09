"""The product manifold filter (Vestner et al. 2017): blur a map on both shapes, and project it back onto bijections.

Matrices have a row for each target cell and a column for each source cell.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from array_api_compat import array_namespace, device

from ...geometry.spectrum import Spectrum
from ...runtime.backend import Array
from .assignment import assign
from .kernels import factors, unit_rows, windowed
from .sinkhorn import soft_plan


class Round(NamedTuple):
    time: float  # the kernel's, at unit area: wide finds the layout, and narrow the detail
    power: float = 1  # of its spectral window, which is the heat kernel's at 1
    weight: float = 0.5  # of continuity, against the descriptors' 1


SCHEDULE = (Round(4e-3), Round(2e-3), Round(1e-3))


@dataclass(frozen=True)
class Filter:
    source: Spectrum
    target: Spectrum
    source_masses: Array
    target_masses: Array
    affinity: Array  # how alike two cells' descriptors are, up to 1
    schedule: Sequence[Round] = SCHEDULE

    def continuity(self, plan: Array, time: float, power: float = 1) -> Array:
        """`K_target plan K_source` in low rank, scaled to cosines: 1 where a pair agrees with all its neighbours."""
        pushed, own = factors(windowed(self.source, time, power), windowed(self.target, time, power), plan)
        return unit_rows(pushed) @ unit_rows(own).T

    def scores(self, plan: Array, step: Round) -> Array:
        return self.affinity + step.weight * self.continuity(plan, step.time, step.power)

    def soften(self, scores: Array) -> Array:
        return soft_plan(scores, self.target_masses, self.source_masses)

    def run(self, plan: Array) -> Array:
        """The plan after one round for each kernel, with soft bijections."""
        for step in self.schedule:
            plan = self.soften(self.scores(plan, step))
        return plan

    def finish(self, plan: Array) -> Array:
        """The plan after a last round through a true bijection, between samples of equal mass."""
        xp = array_namespace(plan)
        rows, columns = _samples(self.target_masses), _samples(self.source_masses)
        # The plan's logarithm is the scores less Sinkhorn's prices: the same optimum, and far quicker to find.
        partners = columns[assign(xp.log(plan[rows][:, columns] + 1e-30))]
        return self.soften(self.scores((rows, partners), self.schedule[-1]))


def _samples(masses: Array) -> Array:
    """As many cells as there are, each drawn in proportion to its mass, by systematic sampling."""
    xp = array_namespace(masses)
    count = masses.shape[0]
    steps = (xp.arange(count, dtype=masses.dtype, device=device(masses)) + 0.5) / count
    return xp.searchsorted(xp.cumulative_sum(masses), steps)
