"""Soft bijections, and the masses that make a bijection mean something when proportions differ."""

from array_api_compat import array_namespace

from ...geometry.spectrum import Spectrum
from ...runtime.backend import Array, relative_exp

SHARPNESS = 40.0  # the inverse temperature of a plan, for scores that are cosines
# A target cluster counts fully where its best affinity is this near to the shape's good ones, and not at all this far.
PRESENT, ABSENT = 0.25, 0.5
MASS_BLUR = 3e-3  # the heat time over which proportions are compared
TRUSTED_RATIO = 0.3  # a log ratio of areas under this is mostly the network's noise, and is ignored


def soft_plan(scores: Array, rows: Array, columns: Array, balance: float = 1.0, rounds: int = 20) -> Array:
    """Sinkhorn's plan, whose rows sum to the masses `rows`.

    At `balance` 1 its columns sum to `columns`, which is a soft bijection. At 0 each row chooses freely.
    """
    kernel = relative_exp(SHARPNESS * scores)
    demand = columns
    for _ in range(rounds):
        demand = columns * ((rows / (kernel @ demand)) @ kernel + 1e-6) ** -balance
    return (rows / (kernel @ demand))[:, None] * kernel * demand


def matched_masses(source: Spectrum, target: Spectrum, affinity: Array) -> tuple[Array, Array]:
    """Masses for the source's and the target's clusters, each summing to 1, under which like parts weigh the same.

    A huge head then weighs as much as a small one, and what the other shape lacks weighs next to nothing.
    """
    xp = array_namespace(affinity)
    best = xp.max(affinity, axis=1)
    shortfall = xp.sort(best)[best.shape[0] * 19 // 20] - best
    rows = target.areas * xp.clip((ABSENT - shortfall) / (ABSENT - PRESENT), 1e-3, 1.0)
    rows = rows / xp.sum(rows)
    received = xp.sum(soft_plan(affinity, rows, source.areas, balance=0.3, rounds=8), axis=0)
    # Squared, the truncated heat kernel is positive and its ripples die away.
    blur = (source.diffused(MASS_BLUR) @ source.basis.T) ** 2
    ratio = xp.log((blur @ received) / (blur @ source.areas) + 1e-4)
    columns = source.areas * xp.exp(ratio**3 / (ratio**2 + TRUSTED_RATIO**2))
    return columns / xp.sum(columns), rows
