"""The match between cells: filter each guess, and keep the one that the pair's score prefers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from ..analysis.shape import Shape, is_familiar
from ..geometry.landmarks import Landmarks
from ..geometry.spectrum import Spectrum, heat_signatures
from ..runtime.backend import Array, to_numpy
from ..runtime.threads import each
from .fmnet.functional_map import functional_map, soft_correspondence
from .initialisation.features import Initialisation
from .initialisation.landmarks import CONTRADICTED, Steering, steering
from .initialisation.learned import learned_guesses
from .initialisation.rigid import rigid_guesses
from .initialisation.spectral import spectral_guess
from .pmf.filter import SCHEDULE, Filter
from .pmf.sinkhorn import matched_masses

# How much of the filter's first plan is the functional map's. The rest is the descriptors' own, which holds better
# where the shapes are far from isometric.
FUNCTIONAL_SHARE = 0.3
JUDGING_TIME = 1e-3  # of the kernel under which guesses' continuity is compared
# Each guess flatters itself with its own features. Between things that the network does not know, heat signatures
# are a judge that no guess has used. They change with scale, so they would misjudge a piece of a known body.
HEAT_WEIGHT, HEAT_TIMES = 1.5, (2e-3, 8e-3, 3e-2)


@dataclass(frozen=True)
class CellMatch:
    plan: np.ndarray  # (target cells, source cells): the mass that goes between each two
    source_features: np.ndarray  # (cells, d)
    target_features: np.ndarray
    score: float
    contradicted: bool  # whether the network disagrees with a landmark


@dataclass(frozen=True)
class Candidate:
    guess: Initialisation
    filter: Filter
    plan: Array
    score: float


def match_cells(source: Shape, target: Shape, landmarks: Landmarks, only: Initialisation | None = None) -> CellMatch:
    """From every guess that may be of use, or from the `only` one."""
    return source.backend.run(_match_cells, source, target, landmarks, only)


def _match_cells(source: Shape, target: Shape, landmarks: Landmarks, only: Initialisation | None) -> CellMatch:
    steer = steering(source, target, landmarks) if len(landmarks) else None
    guesses = [only] if only else learned_guesses(source, target)
    contradicted = bool(steer and min(steer.misses(guess).max() for guess in guesses) > CONTRADICTED)
    if not only and (contradicted or not (is_familiar(source) and is_familiar(target))):
        guesses += _unlearned_guesses(source, target, landmarks, steer)
    candidates = each(lambda one: _filtered(source, target, steer.steered(one, source) if steer else one), guesses)
    best = max(candidates, key=lambda candidate: candidate.score)
    plan, ours, theirs = map(to_numpy, (best.filter.finish(best.plan), best.guess.source, best.guess.target))
    return CellMatch(plan, ours, theirs, best.score, contradicted)


def _unlearned_guesses(
    source: Shape, target: Shape, landmarks: Landmarks, steer: Steering | None
) -> Iterator[Initialisation]:
    yield from rigid_guesses(source, target, landmarks)
    yield spectral_guess(source, target)
    if steer and len(landmarks) > 1:
        yield steer.guess(source, target)


def first_plan(source: Spectrum, target: Spectrum, guess: Initialisation) -> tuple[Filter, Array]:
    """The filter for a guess, and the plan that it starts from."""
    affinity = 1 - _squared_distances(guess.target, guess.source) / 2
    sieve = Filter(source, target, *matched_masses(source, target, affinity), affinity, SCHEDULE)
    soft = soft_correspondence(source, target, functional_map(source, target, guess.source, guess.target))
    soft = sieve.target_masses[:, None] * soft
    return sieve, FUNCTIONAL_SHARE * soft + (1 - FUNCTIONAL_SHARE) * sieve.soften(affinity)


def _filtered(source: Shape, target: Shape, guess: Initialisation) -> Candidate:
    xp, spectra = array_namespace(guess.source), (source.spectrum, target.spectrum)
    sieve, plan = first_plan(*spectra, guess)
    plan = sieve.run(plan)
    score = float(xp.sum(plan * (sieve.affinity + sieve.continuity(plan, JUDGING_TIME)))) + guess.bonus
    if not (is_familiar(source) or is_familiar(target)):
        columns, rows = (heat_signatures(one.eigenvalues, one.basis, HEAT_TIMES) for one in spectra)
        score -= HEAT_WEIGHT * float(xp.sum(plan * _squared_distances(rows, columns)))
    return Candidate(guess, sieve, plan, score)


def _squared_distances(rows: Array, columns: Array) -> Array:
    xp = array_namespace(rows)
    return xp.sum(rows**2, axis=1)[:, None] + xp.sum(columns**2, axis=1) - 2 * rows @ columns.T
