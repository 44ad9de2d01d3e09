"""How far each part of a match can be trusted."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from ..analysis.shape import FAMILIAR
from ..geometry.primitives import smoothstep
from ..geometry.spectrum import heat_signatures
from .coarse import CoarseMap
from .correspondence import Correspondence
from .registration.nonrigid_icp import Registration, strain
from .shape_pair import ShapePair

# Lengths are at unit area. How much of each sign of trouble costs a factor of e in confidence:
UNLIKE = 0.2  # squared distance between the features of a cluster and of the place where it lands
STRAIN = 1.0  # bending energy, against the edges' squared lengths
DRIFT = 0.06  # distance from where the coarse map put it
STRANGENESS = 0.75  # how much better the network knows one shape than the other, from 0 to 1
UNCOVERED = 1.0  # the share of the source that nothing lands near, if the network cannot say that the target is a piece

COVERING_REACH = 0.025  # how near counts as landing near
VOUCHED = 0.03  # how far round a landmark the user's word holds
CROWDED = 0.08  # and how far round it another is not suggested
WEAK = 0.45  # a good match needs no landmark if its weakest place has this much confidence
_KNOWN = FAMILIAR - 0.04, FAMILIAR + 0.04


class Confidence(NamedTuple):
    of_vertices: np.ndarray  # (target vertices,) 0 to 1
    mean: float  # over the target's outer surface
    weakest_vertex: int


def estimate_confidence(pair: ShapePair, coarse_map: CoarseMap, registration: Registration) -> Confidence:
    target, outer = pair.target, pair.target.surface.outer
    confidence = registration.presence * np.exp(-outer.blur(_doubt(pair, coarse_map, registration), 6))
    confidence = 1 - (1 - confidence) * (1 - _near_landmarks(pair, VOUCHED))
    return Confidence(
        np.clip(target.on_vertices(confidence), 0, 1)[target.surface.welded_index],
        float(np.average(confidence, weights=outer.areas)),
        _weakest_vertex(pair, confidence, registration.presence),
    )


def next_landmark(found: Correspondence) -> int:
    """The weakest vertex, or -1 if no landmark is needed, or none would cure the fault."""
    is_needed = found.weakest >= 0 and not found.cause and (found.doubtful or found.confidence[found.weakest] < WEAK)
    return found.weakest if is_needed else -1


def _doubt(pair: ShapePair, coarse_map: CoarseMap, registration: Registration) -> np.ndarray:
    """(outer clusters,) the signs of trouble, summed."""
    source, target = pair.shapes
    points, areas = source.surface.outer.points, source.surface.outer.areas
    under = cKDTree(points).query(registration.positions)[1]
    differences = source.on_fine(coarse_map.source_features)[under] - target.on_fine(coarse_map.target_features)
    local = (differences**2).sum(axis=1) / UNLIKE + strain(target.surface.outer, registration) / STRAIN
    local += (registration.drift / DRIFT) ** 2

    least_known, best_known = sorted(smoothstep(np.array([one.descriptors.certainty for one in pair.shapes]), *_KNOWN))
    uncovered = np.average(cKDTree(registration.positions).query(points)[0] > COVERING_REACH, weights=areas)
    overall = ((best_known - least_known) / STRANGENESS) ** 4 + (1 - least_known) * uncovered / UNCOVERED
    return local + overall


def _weakest_vertex(pair: ShapePair, confidence: np.ndarray, presence: np.ndarray) -> int:
    """The target vertex amid the most doubt. A tip is preferred, as it is easy to find on the other mesh."""
    target, proxy, surface = pair.target, pair.target.proxy, pair.target.surface
    # A landmark is of less use on something that the source does not have.
    doubt = target.on_coarse(((1 - confidence) * (0.3 + presence))[:, None])[:, 0]
    tips = heat_signatures(proxy.eigenvalues, proxy.basis, [2e-3])[:, 0]
    worth = target.on_fine(proxy.coarse.blur(doubt, 6) * np.exp(0.3 * tips)) * (1 - _near_landmarks(pair, CROWDED))
    vertices = np.unique(surface.faces)
    clusters = surface.fine_of_mesh[vertices]
    return int(vertices[(worth[surface.outer_of_mesh[vertices]] * surface.visible[clusters]).argmax()])


def _near_landmarks(pair: ShapePair, reach: float) -> np.ndarray:
    """(the target's outer clusters,) 1 at a landmark, and falling away from it."""
    outer = pair.target.surface.outer
    if not len(pair.landmarks):
        return np.zeros(len(outer))
    distance = dijkstra(outer.paths(), indices=pair.target.fine_at(pair.landmarks.target), min_only=True)
    return np.exp(-0.5 * (distance / reach) ** 2)
