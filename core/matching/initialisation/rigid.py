"""Guesses for things that differ in proportions but not in pose."""

import numpy as np
from scipy.spatial import cKDTree

from ...analysis.shape import Shape
from ...geometry.clusters import Clusters
from ...geometry.landmarks import Landmarks
from ...geometry.rotations import RIGHT_ANGLES, SAME_WAY, angle_between, nearest_rotations, principal_axes
from .features import Initialisation

AS_PLACED = 0.85  # the placement as given is kept unless a turn cuts the mismatch to this share of it
LANDMARK_SAY = 500.0  # all the landmarks together turn the target as hard as this many cells


def rigid_guesses(source: Shape, target: Shape, landmarks: Landmarks) -> list[Initialisation]:
    """Position and normal once the shapes are laid over each other."""
    a, b = source.proxy.cells, target.proxy.cells
    fixed, coarse = _placed(a, np.eye(3)), slice(256)
    tree = cKDTree(fixed)
    ours, theirs = (
        3 * shape.proxy.cells.points[shape.proxy.cell_of[shape.nodes_at(places)]]
        for shape, places in ((source, landmarks.source), (target, landmarks.target))
    )
    known = LANDMARK_SAY * ours.T @ theirs / max(len(ours), 1)

    def settle(turn: np.ndarray, rounds: int) -> tuple[float, np.ndarray]:
        """Iterate closest points from a turn of the target: the mismatch both ways, and the final turn."""
        for _ in range(rounds):
            nearest = tree.query(_placed(b, turn)[coarse])[1]
            moments = fixed[nearest].reshape(-1, 3).T @ _placed(b, np.eye(3))[coarse].reshape(-1, 3)
            turn = nearest_rotations(moments + known)
        moved, misses = _placed(b, turn), np.linalg.norm(theirs @ turn.T - ours, axis=1).sum() / max(len(ours), 1)
        return tree.query(moved[coarse])[0].mean() + cKDTree(moved).query(fixed[coarse])[0].mean() + misses, turn

    turns = principal_axes(a.points, a.areas).T @ RIGHT_ANGLES @ principal_axes(b.points, b.areas)
    starts = sorted((settle(turn, 0) for turn in turns), key=lambda fit: fit[0])[:4]
    mismatch, turn = settle(np.eye(3), 0)
    fits = sorted([(AS_PLACED * mismatch, turn), *(settle(turn, 5) for _, turn in starts)], key=lambda fit: fit[0])
    best, first = fits[0]
    # The runner-up is the best that is really another way round, as for something nearly symmetric.
    chosen = [fits[0], *[fit for fit in fits if angle_between(fit[1], first) > SAME_WAY][:1]]
    return [
        Initialisation(
            source.backend.put(fixed), source.backend.put(_placed(b, turn)), 0.02 * (best + 1e-9) / (mismatch + 1e-9)
        )
        for mismatch, turn in chosen
    ]


def _placed(cells: Clusters, turn: np.ndarray) -> np.ndarray:
    """(cells, 6), scaled so that distances compare with those between the network's descriptors."""
    return np.hstack([3 * cells.points @ turn.T, 0.3 * cells.normals @ turn.T])
