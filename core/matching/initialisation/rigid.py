"""Rigid ICP, for things that differ in proportions but not in pose."""

from operator import itemgetter

import numpy as np
from scipy.spatial import cKDTree

from ...analysis.shape import Shape
from ...geometry.clusters import Clusters
from ...geometry.landmarks import Landmarks
from ...geometry.rotations import CUBE_ROTATIONS, SAME_ORIENTATION, angle_between, nearest_rotations, principal_axes
from .features import Initialisation

AS_PLACED = 0.85  # the placement as given is kept unless a rotation cuts the mismatch to this share of it
LANDMARK_WEIGHT = 500.0  # all the landmarks together rotate the target as hard as this many clusters
_SAMPLES = 256  # the first clusters, which are evenly spread
_POSITION_SCALE, _NORMAL_SCALE = 3, 0.3  # so that distances compare with those between the network's descriptors


def rigid_initialisations(source: Shape, target: Shape, landmarks: Landmarks) -> list[Initialisation]:
    """Position and normal once the shapes are laid over each other."""
    a, b = source.proxy.coarse, target.proxy.coarse
    fixed, few = rigid_features(a, np.eye(3)), slice(_SAMPLES)
    tree = cKDTree(fixed)
    source_clicks, target_clicks = (
        _POSITION_SCALE * shape.proxy.coarse.points[shape.proxy.coarse_of[shape.fine_at(points)]]
        for shape, points in ((source, landmarks.source), (target, landmarks.target))
    )
    known = LANDMARK_WEIGHT * source_clicks.T @ target_clicks / max(len(landmarks), 1)

    def icp(rotation: np.ndarray, rounds: int) -> tuple[float, np.ndarray]:
        """From a rotation of the target: the mismatch both ways, and the final rotation."""
        for _ in range(rounds):
            nearest = tree.query(rigid_features(b, rotation)[few])[1]
            moments = fixed[nearest].reshape(-1, 3).T @ rigid_features(b, np.eye(3))[few].reshape(-1, 3)
            rotation = nearest_rotations(moments + known)
        moved = rigid_features(b, rotation)
        residual = np.linalg.norm(target_clicks @ rotation.T - source_clicks, axis=1).sum() / max(len(landmarks), 1)
        return tree.query(moved[few])[0].mean() + cKDTree(moved).query(fixed[few])[0].mean() + residual, rotation

    rotations = principal_axes(a.points, a.areas).T @ CUBE_ROTATIONS @ principal_axes(b.points, b.areas)
    starts = sorted((icp(rotation, 0) for rotation in rotations), key=itemgetter(0))[:4]
    mismatch, rotation = icp(np.eye(3), 0)
    fits = sorted([(AS_PLACED * mismatch, rotation), *(icp(start, 5) for _, start in starts)], key=itemgetter(0))
    best = fits[0][1]
    # The runner-up is the best that is really another way round, as for something nearly symmetric.
    others = [rotation for _, rotation in fits if angle_between(rotation, best) > SAME_ORIENTATION]
    put = source.backend.put
    return [Initialisation(put(fixed), put(rigid_features(b, rotation))) for rotation in [best, *others[:1]]]


def rigid_features(coarse: Clusters, rotation: np.ndarray) -> np.ndarray:
    """(clusters, 6)"""
    return np.hstack([_POSITION_SCALE * coarse.points @ rotation.T, _NORMAL_SCALE * coarse.normals @ rotation.T])
