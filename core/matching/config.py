"""Every setting of a match. An ablation is another value of these."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..analysis.network.model import Model, shipped_model
from .initialisation.features import Initialisation
from .pmf.kernels import Round
from .registration.schedule import WHOLE_SHAPE, Schedule

# How much of the filter's first plan is the functional map's. The rest is the descriptors' own, which holds better
# where the shapes are far from isometric.
FUNCTIONAL_SHARE = 0.3


@dataclass(frozen=True)
class MatchConfig:
    # What users choose: see `meshkin.match`.
    model: Model = field(default_factory=shipped_model)
    symmetry: bool = True
    mirrored: bool | None = None
    garment: bool | None = False
    adapt: Callable[..., Initialisation] | None = None  # trains on a pair, given it, its coarse map and a `Progress`

    # The stages, in their order.
    learned_initialisation: bool = True
    geometric_initialisation: bool = True
    match_masses: bool = True
    functional_share: float = FUNCTIONAL_SHARE
    filter_rounds: tuple[Round, ...] = (Round(4e-3), Round(2e-3), Round(1e-3))
    registration: Schedule = WHOLE_SHAPE
    tearing: bool = True
    piecewise_rigid: bool = True
    closeups: bool = True
