"""Pose a new rig so that its skin stands as an old rig had it."""

import numpy as np
from scipy import sparse

from ...geometry.rotations import nearest_rotations
from ..rig.fitting import skinned
from ..rig.skeleton import Bones

_ROUNDS = 8  # over all the bones, to settle the skin that two of them share
_DAMPING = 0.01  # towards the first fit. With none, a bone of slight weights flies off to mend the last error
_MOST_POINTS = 20_000
_STEADYING = 1e-4  # against a bone's own spread: keeps one with a sliver of skin turning with its anchor


def fit_pose(
    rest: np.ndarray,
    posed: np.ndarray,
    weights: sparse.csr_array,
    bones: Bones,
    anchors: dict[int, int],
    connected: np.ndarray,
) -> np.ndarray:
    """(bones, 3, 4): the rigid motions whose skinning takes the `rest` points nearest to the `posed` ones.

    This is the bone update of smooth skinning decomposition (Le and Deng 2012). A `connected` bone turns about its
    head, which its parent places, and an IK goal stays at the end of its chain.
    A bone with no skin moves with its anchor.
    """
    rows = np.random.default_rng(0).permutation(len(rest))[:_MOST_POINTS]
    rest, posed, weights = rest[rows], posed[rows], weights[rows]
    columns, motions = weights.tocsc(), np.tile(np.eye(3, 4), (len(bones), 1, 1))
    skins = {bone: slice(*columns.indptr[bone : bone + 2]) for bone in anchors}

    carriers = np.where(connected, bones.parents, -1)
    for chain in (chain for chain in bones.chains if chain.goal >= 0):
        carriers[chain.goal] = chain.last

    def solved(bone: int, points: np.ndarray, goals: np.ndarray, say: np.ndarray) -> np.ndarray:
        held = motions[anchors[bone]] if anchors[bone] >= 0 else np.eye(3, 4)
        if not len(points):
            return held
        start, end = (np.average(one, axis=0, weights=say) for one in (points, goals))
        if carriers[bone] >= 0:
            start, end = bones.heads[bone], _moved(motions[carriers[bone]], bones.heads[bone])
        spread = ((goals - end).T * say) @ (points - start)
        rotation = nearest_rotations(spread + (_STEADYING * np.linalg.norm(spread) + 1e-30) * held[:, :3])
        return np.column_stack([rotation, end - rotation @ start])

    # At first each bone goes by the skin that is most its own.
    for bone, members in skins.items():
        own = columns.indices[members]
        motions[bone] = solved(bone, rest[own], posed[own], columns.data[members] ** 4)
    first, residuals = motions.copy(), posed - skinned(rest, weights, motions)[0]
    for bone, members in list(skins.items()) * _ROUNDS:
        own, share, old = columns.indices[members], columns.data[members, None], motions[bone].copy()
        points, say = rest[own], share**2 + _DAMPING
        goals = share**2 * _moved(old, points) + share * residuals[own] + _DAMPING * _moved(first[bone], points)
        motions[bone] = solved(bone, points, goals / say, say[:, 0])
        residuals[own] -= share * _moved(motions[bone] - old, points)
    return motions


def _moved(motion: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ motion[:, :3].T + motion[:, 3]
