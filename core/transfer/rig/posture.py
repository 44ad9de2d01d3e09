"""Tell a target's build from its pose. A motion must undo the pose, and keep a round back or flat feet."""

import numpy as np
from scipy.spatial.transform import Rotation

from ...geometry.primitives import lengths, smoothstep
from ...geometry.rotations import rotation_between
from .bone_regions import BoneRegions
from .skeleton import Bones, children_in

_STUBBY = 2.1  # a bone that is longer than this, against its region's radius, is of a limb
# Another build rotates a bone by about as many radians as its region's similarity error. Against that, the rotations
# that must be pose:
_POSED_TRUNK = 1.1, 1.6
_POSED_BONE = 1.6, 2.2
_SOLE = 0.008  # at unit area: how near to the floor a sole is
_STANDING = 0.12  # a bone with this share of its region in its sole stands flat


def extract_pose(
    regions: BoneRegions, bones: Bones, tree: dict[int, int], rotations: np.ndarray, heading: np.ndarray
) -> np.ndarray:
    """(bones, 3, 3): as much of each of the measured `rotations` as is pose. For a limb that is all of it."""
    pose = rotations.copy()
    trunk = _find_trunk(regions, bones, tree)
    if trunk:
        to_upright = Rotation.from_matrix(heading @ rotations[trunk].swapaxes(1, 2)).as_rotvec()
        angles = lengths(to_upright)
        errors = np.array([regions.similarity_error(bone) for bone in trunk]) + 1e-9
        areas = regions.masses[:, trunk].sum(axis=0)
        build_share = 1 - smoothstep(angles / errors, *_POSED_BONE)
        build_share *= 1 - smoothstep(areas @ angles / (areas @ errors), *_POSED_TRUNK)
        pose[trunk] = Rotation.from_rotvec(build_share[:, None] * to_upright).as_matrix() @ rotations[trunk]

    up = heading[:, 2]
    source_sole = regions.source_points[:, 2].min() + _SOLE * regions.source_size
    target_sole = (regions.target_points @ up).min() + _SOLE * regions.target_size
    for bone in tree:
        source, target, weights = regions.of(bone)
        if min(weights @ (source[:, 2] < source_sole), weights @ (target @ up < target_sole)) > _STANDING:
            pose[bone] = rotation_between(rotations[bone][:, 2], up) @ rotations[bone]
    return pose


def _find_trunk(regions: BoneRegions, bones: Bones, tree: dict[int, int]) -> list[int]:
    """The bones that are reached from the hips with no limb between: the spine, the shoulders and the head."""
    trunk: list[int] = []
    for bone, anchor in tree.items():
        children = children_in(tree, bone)
        end = bones.heads[children[0]] if len(children) == 1 else bones.tails[bone]  # importers may guess the tail
        if (anchor < 0 or anchor in trunk) and lengths(end - bones.heads[bone]) < _STUBBY * regions.radius(bone):
            trunk.append(bone)
    return trunk
