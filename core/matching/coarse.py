"""The map between coarse clusters: filter each initialisation, and keep the one with the best score.

Matrices have a row for each target cluster, and a column for each source cluster.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..geometry.spectrum import Spectrum
from ..runtime.backend import Array, to_numpy
from ..runtime.threads import each
from .config import MatchConfig
from .fmnet.functional_map import functional_map, soft_correspondence
from .initialisation.features import Initialisation
from .initialisation.landmarks import LandmarkDistances, landmark_initialisation
from .initialisation.learned import learned_initialisations
from .initialisation.rigid import rigid_initialisations
from .initialisation.spectral import spectral_initialisation
from .pmf.filter import filter_plan
from .pmf.kernels import cosine_kernel
from .pmf.projections import SoftBijection
from .pmf.sinkhorn import matched_masses
from .score import score_map
from .shape_pair import ShapePair


@dataclass(frozen=True)
class CoarseMap:
    plan: np.ndarray  # the mass that goes between each two clusters
    source_features: np.ndarray  # (clusters, d)
    target_features: np.ndarray
    score: float
    contradicted: bool  # whether the network disagrees with a landmark


@dataclass(frozen=True)
class Candidate:
    start: Initialisation
    projection: SoftBijection
    plan: Array
    score: float


def find_coarse_map(pair: ShapePair, only: Initialisation | None = None) -> CoarseMap:
    """From every initialisation that may be of use, or from the `only` one."""
    return pair.source.backend.run(_find_coarse_map, pair, only)


def _find_coarse_map(pair: ShapePair, only: Initialisation | None) -> CoarseMap:
    landmarks = LandmarkDistances(*pair.shapes, pair.landmarks)
    starts, contradicted = ([only], False) if only else choose_initialisations(pair, landmarks)
    best = max(each(partial(make_candidate, pair, landmarks), starts), key=lambda one: one.score)
    plan = _round_off(pair, best)
    return CoarseMap(to_numpy(plan), to_numpy(best.start.source), to_numpy(best.start.target), best.score, contradicted)


def choose_initialisations(pair: ShapePair, landmarks: LandmarkDistances) -> tuple[list[Initialisation], bool]:
    """The network's, with geometry's where it is unsure or a landmark contradicts it; and whether one does."""
    starts = learned_initialisations(*pair.shapes) if pair.config.learned_initialisation else []
    contradicted = bool(starts) and all(map(landmarks.contradict, starts))
    if pair.config.geometric_initialisation and (contradicted or pair.familiar_count < 2):
        starts += _geometric_initialisations(pair, landmarks)
    return starts, contradicted


def make_candidate(pair: ShapePair, landmarks: LandmarkDistances, start: Initialisation) -> Candidate:
    start = landmarks.steer(start)
    projection, plan = filter_initialisation(pair.source.spectrum, pair.target.spectrum, start, pair.config)
    return Candidate(start, projection, plan, score_map(pair, plan, landmarks))


def _geometric_initialisations(pair: ShapePair, landmarks: LandmarkDistances) -> list[Initialisation]:
    starts = [*rigid_initialisations(*pair.shapes, pair.landmarks), spectral_initialisation(*pair.shapes)]
    if len(pair.landmarks) > 1:
        starts.append(landmark_initialisation(*pair.shapes, landmarks))
    return starts


def filter_initialisation(
    source: Spectrum, target: Spectrum, start: Initialisation, config: MatchConfig
) -> tuple[SoftBijection, Array]:
    """FMNet's soft correspondence through the product manifold filter: the projection that it used, and the plan."""
    affinity = start.affinity()
    masses = matched_masses(source, target, affinity) if config.match_masses else (source.areas, target.areas)
    projection = SoftBijection(affinity, *masses)
    soft = soft_correspondence(source, target, functional_map(source, target, start.source, start.target))
    soft = projection.target_masses[:, None] * soft
    plan = config.functional_share * soft + (1 - config.functional_share) * projection(0)
    return projection, filter_plan(
        plan, [cosine_kernel(source, target, one) for one in config.filter_rounds], projection
    )


def _round_off(pair: ShapePair, best: Candidate) -> Array:
    """The filter's last round once more, from a true bijection."""
    if not pair.config.filter_rounds:
        return best.plan
    kernel = cosine_kernel(pair.source.spectrum, pair.target.spectrum, pair.config.filter_rounds[-1])
    return filter_plan(best.projection.harden(best.plan), [kernel], best.projection)
