"""The match between cells: filter each guess, and keep the one that the pair's score prefers."""

from dataclasses import dataclass, replace

import numpy as np
from array_api_compat import array_namespace

from .backend import Array, Backend, to_numpy
from .fmnet.functional_map import functional_map, soft_correspondence
from .guesses import Guess, learned_guesses, rigid_guesses
from .landmarks import Landmarks, landmark_cells, landmark_features
from .pmf.filter import TIMES, Filter
from .pmf.transport import matched_masses
from .shape import Shape

FAMILIAR = 0.0
FUNCTIONAL_SHARE = 0.3


@dataclass(frozen=True)
class CellMatch:
    plan: np.ndarray  # (target cells, source cells): the mass that goes between each two
    source_features: np.ndarray  # (cells, d)
    target_features: np.ndarray
    kind: str  # of the guess that it came from


@dataclass(frozen=True)
class Candidate:
    guess: Guess
    filter: Filter
    plan: Array
    score: float


def match_cells(source: Shape, target: Shape, landmarks: Landmarks, backend: Backend) -> CellMatch:
    guesses = learned_guesses(source, target)
    if min(shape.readings[0].familiarity for shape in (source, target)) < FAMILIAR:
        guesses += rigid_guesses(source, target, backend)
    best = max((_filtered(source, target, guess, landmarks, backend) for guess in guesses), key=lambda one: one.score)
    found = best.filter.finish(best.plan), best.guess.source, best.guess.target
    return CellMatch(*map(to_numpy, found), kind=best.guess.kind)


def _filtered(source: Shape, target: Shape, guess: Guess, landmarks: Landmarks, backend: Backend) -> Candidate:
    xp = array_namespace(guess.source)
    if len(landmarks.source):
        guess = replace(
            guess,
            source=xp.concat([guess.source, backend.put(landmark_features(source, landmarks.source))], axis=1),
            target=xp.concat([guess.target, backend.put(landmark_features(target, landmarks.target))], axis=1),
        )
    halves = [xp.sum(features**2, axis=1) / 2 for features in (guess.source, guess.target)]
    affinity = 1 + guess.target @ guess.source.T - halves[0] - halves[1][:, None]
    masses = matched_masses(source.spectrum, target.spectrum, affinity)
    sieve = Filter(source.spectrum, target.spectrum, *masses, affinity)

    plan = sieve.soften(affinity)
    if FUNCTIONAL_SHARE:
        spectra = source.spectrum, target.spectrum
        soft = soft_correspondence(*spectra, functional_map(*spectra, guess.source, guess.target))
        plan = (1 - FUNCTIONAL_SHARE) * plan + FUNCTIONAL_SHARE * sieve.target_masses[:, None] * soft
    plan = sieve.run(plan)

    score = float(xp.sum(plan * (affinity + sieve.continuity(plan, TIMES[-1])))) + 0.05 * guess.trust
    if len(landmarks.source):
        cells = (
            backend.put(landmark_cells(*side)) for side in ((target, landmarks.target), (source, landmarks.source))
        )
        score += float(xp.mean(affinity[tuple(cells)]))
    return Candidate(guess, sieve, plan, score)
