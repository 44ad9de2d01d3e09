"""Each stage of the match, turned off. None of these is an option of the product."""

from dataclasses import replace

from meshkin.core.analysis.network.model import shipped_model
from meshkin.core.matching.config import MatchConfig
from meshkin.core.matching.registration.schedule import WHOLE_SHAPE

WITHOUT = {
    "nothing": MatchConfig(),
    "network": MatchConfig(learned_initialisation=False),
    "geometric-initialisation": MatchConfig(geometric_initialisation=False),
    "anchoring": MatchConfig(model=replace(shipped_model(), anchoring=False)),
    "functional-map": MatchConfig(functional_share=0),
    "masses": MatchConfig(match_masses=False),
    "filter": MatchConfig(filter_rounds=(), functional_share=0),
    "registration": MatchConfig(registration=WHOLE_SHAPE._replace(rounds=0)),
    "tearing": MatchConfig(tearing=False),
    "piecewise-rigid": MatchConfig(piecewise_rigid=False),
    "close-ups": MatchConfig(closeups=False),
}
