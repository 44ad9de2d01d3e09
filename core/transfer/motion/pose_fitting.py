"""Pose a new rig so that the body stands as an old rig had it."""

import numpy as np
from scipy import sparse

from ...geometry.rotations import nearest_rotations
from ..rig.skeleton import Bones
from ..rig.skinning import identity_motions, linear_blend_skinning

_ROUNDS = 8  # over all the bones, to settle the vertices that two of them share
_DAMPING = 0.01  # towards the first fit. With none, a bone of slight weights flies off to mend the last error
_MOST_POINTS = 20_000  # more take longer, and move no bone visibly
_ANCHOR_PRIOR = 1e-4  # against a bone's own spread: keeps one with a sliver of a region rotating with its anchor


def fit_pose(
    rest: np.ndarray,
    posed: np.ndarray,
    weights: sparse.csr_array,
    bones: Bones,
    anchors: dict[int, int],
    connected: np.ndarray,
) -> np.ndarray:
    """(bones, 3, 4): the rigid motions whose skinning takes the `rest` points nearest to the `posed` ones.

    This is the bone update of smooth skinning decomposition (Le and Deng 2012). A `connected` bone rotates about its
    head, which its parent places, and an IK goal stays at the end of its chain.
    A bone with no region moves with its anchor.
    """
    rows = np.random.default_rng(0).permutation(len(rest))[:_MOST_POINTS]
    rest, posed, weights = rest[rows], posed[rows], weights[rows]
    columns = weights.tocsc()
    motions = identity_motions(len(bones))
    regions = {bone: slice(*columns.indptr[bone : bone + 2]) for bone in anchors}

    carriers = np.where(connected, bones.parents, -1)
    for chain in (chain for chain in bones.chains if chain.goal >= 0):
        carriers[chain.goal] = chain.last

    def fit_motion(bone: int, points: np.ndarray, goals: np.ndarray, masses: np.ndarray) -> np.ndarray:
        prior = motions[anchors[bone]] if anchors[bone] >= 0 else np.eye(3, 4)
        if not len(points):
            return prior
        start, end = (np.average(one, axis=0, weights=masses) for one in (points, goals))
        if carriers[bone] >= 0:
            start, end = bones.heads[bone], _move(motions[carriers[bone]], bones.heads[bone])
        covariance = ((goals - end).T * masses) @ (points - start)
        rotation = nearest_rotations(covariance + (_ANCHOR_PRIOR * np.linalg.norm(covariance) + 1e-30) * prior[:, :3])
        return np.column_stack([rotation, end - rotation @ start])

    # At first each bone goes by the vertices that are most its own.
    for bone, members in regions.items():
        vertices = columns.indices[members]
        motions[bone] = fit_motion(bone, rest[vertices], posed[vertices], columns.data[members] ** 4)
    first = motions.copy()
    residuals = posed - linear_blend_skinning(rest, weights, motions)[0]
    for bone, members in list(regions.items()) * _ROUNDS:
        vertices, share = columns.indices[members], columns.data[members, None]
        points, old = rest[vertices], motions[bone].copy()
        masses = share**2 + _DAMPING
        goals = share**2 * _move(old, points) + share * residuals[vertices] + _DAMPING * _move(first[bone], points)
        motions[bone] = fit_motion(bone, points, goals / masses, masses[:, 0])
        residuals[vertices] -= share * _move(motions[bone] - old, points)
    return motions


def _move(motion: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ motion[:, :3].T + motion[:, 3]
