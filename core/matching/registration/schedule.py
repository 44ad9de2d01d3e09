"""How hard each force pulls in a fit. Lengths are at the source's unit area."""

from typing import NamedTuple


class Schedule(NamedTuple):
    # A pull of `p` against the bending energy smooths over about `1 / sqrt(p)` of the target's size.
    pulls: tuple[float, ...] = (300, 1000, 3000, 15000)  # of closest points, stage by stage
    rounds: int = 4  # at each pull
    cell_pull: float = 200  # what is left of the cells' pull once they take over
    normal_weight: float = 0.03  # the distance that a unit difference in normal is worth
    crease_weight: float = 0  # and one in how hollow the surface is
    slide: float = 0.3  # how much of a closest point's pull acts along the surface
    slide_back: float = 0.5  # and of one from the source, which is what draws the target into fingertips and ears
    # Rounds of blurring over the cells, for scale and for stretch in one direction. More keeps lengths better, and
    # fewer follows odd proportions better.
    blurs: tuple[int, int] = (20, 10)


WIDE = Schedule()
CLOSE = Schedule(
    rounds=4, cell_pull=30, normal_weight=0.05, crease_weight=0.02, slide=0.1, slide_back=0.2, blurs=(20, 40)
)
CLOSEST = Schedule(rounds=6, cell_pull=70, normal_weight=0.06, blurs=(10, 8))
