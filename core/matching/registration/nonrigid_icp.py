"""Non-rigid ICP: deform the target's outer surface onto the source's, stiff at first and then supple."""

from dataclasses import dataclass

import numpy as np

from ...geometry.clusters import Clusters
from ...geometry.primitives import matvec
from ..coarse import CoarseMap
from ..shape_pair import ShapePair
from .arap import Arap
from .data_terms import BoundaryTerm, ClosestPointTerm, CoarseMapTerm, LandmarkTerm

FIRST_WEIGHT = 500.0  # of the coarse map, in a first stage that has no closest points
BOUNDARY_WEIGHT = 4.0  # a boundary's, against that of the surface beside it


@dataclass(frozen=True)
class Registration:
    """Where each fine cluster of the target's outer surface lies, in the source surface's space."""

    positions: np.ndarray  # (clusters, 3)
    linear: np.ndarray  # (clusters, 3, 3): how its neighbourhood is rotated and scaled
    presence: np.ndarray  # (clusters,) 0 to 1: whether the source has such a place at all
    drift: np.ndarray  # (clusters,) how far it has ended from where the coarse map put it
    rigid: np.ndarray  # (clusters,) 0 to 1: whether the source has the very same surface there


def register(pair: ShapePair, coarse_map: CoarseMap) -> Registration:
    """Each round finds a goal for every cluster from the data terms, and takes one ARAP step towards the goals."""
    (source, target), schedule = pair.shapes, pair.config.registration
    outer, coarse_of = target.surface.outer, target.proxy.coarse_of
    arap, to_landmarks = Arap(target, schedule.blurs), LandmarkTerm(pair)
    to_coarse_map = CoarseMapTerm(pair, coarse_map)
    to_closest = ClosestPointTerm(pair, coarse_map, to_coarse_map.presence)
    to_boundaries = BoundaryTerm(source.surface.boundaries, target.surface.boundaries, outer.points)

    # What the source lacks, such as a tail or a hat, shrinks to where it is attached.
    shrinkage = np.minimum(2 * to_coarse_map.presence, 1)[:, None, None]
    presence = target.on_fine(to_coarse_map.presence)
    positions = outer.blur(to_coarse_map.goals[coarse_of], 3)
    rotations, linear = arap.local_step(positions)
    for stage, weight in enumerate((FIRST_WEIGHT, *schedule.weights)):
        on_boundary = BOUNDARY_WEIGHT * to_boundaries.pairing(positions, linear[coarse_of]) * (stage > 0)
        weights = weight * presence / outer.areas.sum() * (1 + on_boundary)
        weights[to_landmarks.clusters] = to_landmarks.weights
        global_step = arap.global_step(weights)
        for _ in range(schedule.rounds):
            steps = to_coarse_map(positions)
            if stage:
                normals = matvec(rotations[coarse_of], outer.normals)
                steps = schedule.coarse_weight / weight * steps + to_closest(positions, normals)
                steps += on_boundary[:, None] * to_boundaries(positions, linear[coarse_of])
                steps /= 1 + on_boundary[:, None]
            goals = positions + steps
            goals[to_landmarks.clusters] = to_landmarks.goals(linear)
            positions = global_step(shrinkage * linear, goals)
            rotations, linear = arap.local_step(positions)
    drift = target.on_fine(np.linalg.norm(to_coarse_map.goals - target.on_coarse(positions), axis=1))
    return Registration(positions, target.on_fine(shrinkage * linear), presence, drift, np.zeros(len(outer)))


def strain(rest: Clusters, registration: Registration) -> np.ndarray:
    """(clusters,) the ARAP energy of each one's edges, against their squared lengths."""
    first, second = rest.edges.T
    expected = matvec(registration.linear[first], rest.points[first] - rest.points[second])
    found = registration.positions[first] - registration.positions[second]
    energy, length = (
        np.bincount(rest.edges.ravel(), np.repeat((vectors**2).sum(axis=1), 2), len(rest))
        for vectors in (found - expected, np.hstack([found, expected]))
    )
    return energy / (length + 1e-30)
