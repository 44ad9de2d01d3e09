"""Both characters in one test pose, which shows at once where a rig would go wrong."""

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from ..geometry.mesh import Mesh
from ..geometry.primitives import matvec, unit
from ..matching.correspondence import Correspondence
from ..runtime.progress import Progress, silent
from ..transfer.rig.fitting import fit_rig
from ..transfer.rig.skeleton import Bones
from ..transfer.rig.skinning import linear_blend_skinning

_BEND = 0.7  # radians, at the joint of the longest bone; shorter ones bend less, so that a spine does not curl up
_LIMB_BEND = _BEND / 4  # a bone that bends more is of a limb, and the next one bends back


def trial_pose(
    match: Correspondence,
    source: Mesh,
    target: Mesh,
    bones: Bones,
    weights: sparse.csr_array,
    progress: Progress = silent,
) -> tuple[np.ndarray, np.ndarray]:
    """The source's vertices and the target's, with every joint bent."""
    progress(0, "Posing")
    rig = fit_rig(match, source, target, bones, weights)
    bends = _choose_bends(bones, rig.anchors, weights.sum(axis=0) > 0)
    source_motions = _forward_kinematics(bones.heads, bends, rig.anchors)
    target_bends = rig.heading @ bends @ rig.heading.T
    target_motions = _forward_kinematics(rig.in_source_pose().bones.heads, target_bends, rig.anchors)
    target_motions = target_motions @ np.hstack([rig.to_source_pose, np.tile([[0, 0, 0, 1]], (len(bones), 1, 1))])
    posed_source, _ = linear_blend_skinning(source.vertices, weights, source_motions)
    posed_target, _ = linear_blend_skinning(target.vertices, match.blend() @ weights, target_motions)
    return posed_source, posed_target


def _choose_bends(bones: Bones, anchors: dict[int, int], used: np.ndarray) -> np.ndarray:
    """(bones, 3, 3): a rotation at the head of each bone that is `used`."""
    spans = bones.tails - bones.heads
    lengths = np.linalg.norm(spans, axis=1)
    angles = _BEND * (used * lengths / lengths[used].max()) ** 2
    # Along a limb the joints bend to and fro, as a hip and a knee do; forwards and outwards, to show from any side.
    signs = np.ones(len(bones))
    for bone, anchor in anchors.items():
        if anchor >= 0:
            signs[bone] = -signs[anchor] if angles[anchor] > _LIMB_BEND else signs[anchor]
    sides = np.sign((bones.heads[:, 0] - np.median(bones.heads[:, 0])).round(4))
    towards = np.column_stack([sides, -np.ones(len(bones)), np.zeros(len(bones))])
    return Rotation.from_rotvec(unit(np.cross(spans, towards)) * (signs * angles)[:, None]).as_matrix()


def _forward_kinematics(heads: np.ndarray, rotations: np.ndarray, anchors: dict[int, int]) -> np.ndarray:
    """(bones, 3, 4): each bone rotates about its head, and moves with its anchor. One with no anchor stays."""
    motions = np.tile(np.eye(4), (len(heads), 1, 1))
    motions[:, :3] = np.dstack([rotations, heads - matvec(rotations, heads)])
    for bone, anchor in anchors.items():
        motions[bone] = motions[anchor] @ motions[bone] if anchor >= 0 else np.eye(4)
    return motions[:, :3]
