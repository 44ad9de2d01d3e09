"""Each stage of the match, turned off. None of these is an option of the product."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from unittest.mock import patch

from meshkin.core.analysis import descriptors as readings
from meshkin.core.matching import closeups, coarse
from meshkin.core.matching import hypotheses as attempts
from meshkin.core.matching.pmf.filter import Filter
from meshkin.core.matching.registration import nonrigid_icp as wrap
from meshkin.core.matching.registration import piecewise_rigid_icp as locking
from meshkin.core.matching.registration.schedule import WIDE

WITHOUT: dict[str, Callable[[], AbstractContextManager]] = {
    "nothing": nullcontext,
    "network": lambda: patch.multiple(coarse, learned_guesses=lambda *_: [], is_familiar=lambda _: False),
    "other-guesses": lambda: patch.object(coarse, "is_familiar", lambda _: True),
    "anchoring": lambda: patch.object(
        readings, "anchored", lambda _, own, mirrored=False: own * (0 if mirrored else 1.9)
    ),
    "functional-map": lambda: patch.object(coarse, "FUNCTIONAL_SHARE", 0),
    "masses": lambda: patch.object(coarse, "matched_masses", lambda source, target, _: (source.areas, target.areas)),
    "filter": lambda: patch.multiple(
        Filter, run=lambda self, _: self.soften(self.affinity), finish=lambda _, plan: plan
    ),
    "fit": lambda: patch.object(attempts, "wrap", partial(wrap.wrap, schedule=WIDE._replace(rounds=0))),
    "locking": lambda: patch.object(locking, "FEWEST", 2),
    "close-ups": lambda: patch.object(closeups, "FEWEST_VERTICES", 10**9),
}
