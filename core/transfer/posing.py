"""Pose a new rig so that its skin stands as an old rig had it."""

import numpy as np
from scipy import sparse

from ..geometry import nearest_rotations
from .rig import skinned
from .skeleton import Bones

_ROUNDS = 8  # over all the bones. The first does nearly all; the rest settle the skin that two bones share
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
    head, which its parent places. A bone with no skin moves with its anchor.
    """
    rows = np.random.default_rng(0).permutation(len(rest))[:_MOST_POINTS]
    rest, posed, weights = rest[rows], posed[rows], weights[rows]
    columns, motions = weights.tocsc(), np.tile(np.eye(3, 4), (len(bones), 1, 1))
    for step in range(_ROUNDS):
        residuals = posed - skinned(rest, weights, motions)[0]
        for bone, anchor in anchors.items():
            members = slice(*columns.indptr[bone : bone + 2])
            own, share = columns.indices[members], columns.data[members]
            old, held = motions[bone].copy(), motions[anchor] if anchor >= 0 else np.eye(3, 4)
            if not len(own):
                motions[bone] = held
                continue
            # At first no other bone is in place, so each goes by the skin that is most its own.
            goals = _moved(old, rest[own]) + residuals[own] / share[:, None] if step else posed[own]
            say = share ** (2 if step else 8)
            start, end = (np.average(points, axis=0, weights=say) for points in (rest[own], goals))
            if connected[bone]:
                start, end = bones.heads[bone], _moved(motions[bones.parents[bone]], bones.heads[bone])
            spread = ((goals - end).T * say) @ (rest[own] - start)
            rotation = nearest_rotations(spread + (_STEADYING * np.linalg.norm(spread) + 1e-30) * held[:, :3])
            motions[bone] = np.column_stack([rotation, end - rotation @ start])
            residuals[own] -= share[:, None] * _moved(motions[bone] - old, rest[own])
    return motions


def _moved(motion: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ motion[:, :3].T + motion[:, 3]
