"""The weights of a registration's terms. Lengths are at the source's unit area."""

from typing import NamedTuple


class Schedule(NamedTuple):
    # A weight of `w` against the ARAP energy smooths over about `1 / sqrt(w)` of the target's size.
    weights: tuple[float, ...] = (300, 1000, 3000, 15000)  # of closest points, stage by stage
    rounds: int = 4  # in each stage
    coarse_weight: float = 200  # of the coarse map, once closest points take over
    normal_weight: float = 0.03  # the distance that a unit difference in normal is worth
    crease_weight: float = 0  # and one in how concave the surface is
    # 0 is point-to-plane and 1 point-to-point, for the target's closest points and for the source's. The source's are
    # what draws the target into fingertips and ears.
    tangential: float = 0.3
    tangential_back: float = 0.5
    # Rounds of blurring over the coarse clusters, for scale and for stretch in one direction. More keeps lengths
    # better, and fewer follows odd proportions better.
    blurs: tuple[int, int] = (20, 10)


WHOLE_SHAPE = Schedule()
HEAD_OR_HAND = Schedule(
    coarse_weight=30, normal_weight=0.05, crease_weight=0.02, tangential=0.1, tangential_back=0.2, blurs=(20, 40)
)
FACE = Schedule(rounds=6, coarse_weight=70, normal_weight=0.06, blurs=(10, 8))
