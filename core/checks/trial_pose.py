"""Both characters in one test pose, which shows at once where a rig would go wrong."""

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from ..geometry.mesh import Mesh
from ..geometry.primitives import matvec, unit
from ..matching.correspondence import Correspondence
from ..runtime.progress import Progress, silent
from ..transfer.rig.fitting import fit_rig, skinned
from ..transfer.rig.skeleton import Bones

_BEND = 0.7  # radians, at the joint of the longest bone; shorter ones bend less, so that a spine does not curl up


def trial_pose(
    found: Correspondence,
    source: Mesh,
    target: Mesh,
    bones: Bones,
    weights: sparse.csr_array,
    progress: Progress = silent,
) -> tuple[np.ndarray, np.ndarray]:
    """The source's vertices and the target's, with every joint bent."""
    progress(0, "Posing")
    rig = fit_rig(found, source, target, bones, weights)
    straight, spans = rig.straightened().bones, bones.tails - bones.heads
    lengths, used = np.linalg.norm(spans, axis=1), weights.sum(axis=0) > 0
    angles = _BEND * (used * lengths / lengths[used].max()) ** 2
    # Along a limb the joints bend to and fro, as a hip and a knee do; forwards and outwards, to show from any side.
    signs = np.ones(len(bones))
    for bone, anchor in rig.anchors.items():
        signs[bone] = signs[anchor] * (-1 if angles[anchor] > _BEND / 4 else 1) if anchor >= 0 else 1
    sides = np.sign((bones.heads[:, 0] - np.median(bones.heads[:, 0])).round(4))
    towards = np.column_stack([sides, -np.ones(len(bones)), np.zeros(len(bones))])
    bends = Rotation.from_rotvec(unit(np.cross(spans, towards)) * (signs * angles)[:, None])

    def motions(heads: np.ndarray, turns: np.ndarray) -> np.ndarray:
        posed = np.tile(np.eye(4), (len(bones), 1, 1))
        posed[:, :3] = np.dstack([turns, heads - matvec(turns, heads)])
        for bone, anchor in rig.anchors.items():
            posed[bone] = posed[anchor] @ posed[bone] if anchor >= 0 else np.eye(4)
        return posed[:, :3]

    theirs = motions(straight.heads, rig.heading @ bends.as_matrix() @ rig.heading.T)
    theirs = theirs @ np.hstack([rig.straight, np.tile([[0, 0, 0, 1]], (len(bones), 1, 1))])
    ours = motions(bones.heads, bends.as_matrix())
    return skinned(source.vertices, weights, ours)[0], skinned(target.vertices, found.blend() @ weights, theirs)[0]
