"""Fit the source's bones inside the target."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from ...errors import MeshkinError
from ...geometry.mesh import Mesh
from ...geometry.primitives import matvec
from ...geometry.rotations import nearest_rotations, rotation_between
from ...matching.correspondence import Correspondence
from ..frames import MIRROR
from .bone_regions import BoneRegions, keep_matched_characters
from .controls import place_controls
from .posture import extract_pose
from .skeleton import SAME_JOINT, Bones, body_tree, children_in
from .skinning import apply_motions, identity_motions, linear_blend_skinning

_UP = np.array([0, 0, 1.0])
_LEANING = np.radians(65)  # a body that leans less than this is standing, and not lying on another axis
_SQUARE = np.radians(25)  # a heading this near to a right angle is that angle, and the rest is the pose's twist
_TRUNK_SHARE = 0.45  # a bone with this share of all the bones below it is of the trunk; a limb has fewer
_MOST_RESCALING = 5  # of a bone or a stride, against the whole target, so that a bad match cannot collapse it
_LOWEST_HIPS = 0.1  # at unit area: lower hips stand on no legs, and say nothing of the stride
_DISTANT_CHILD = 1.2  # in radii of a bone's region: an only child this far off shows where the bone points


@dataclass(frozen=True)
class FittedRig:
    bones: Bones  # inside the target as it stands
    heading: np.ndarray  # (3, 3): the whole target's rotation against the source
    stride: float  # its hips' height against the source's
    anchors: dict[int, int]  # the bone that each one's position goes with, or -1; anchors come first
    to_source_pose: np.ndarray  # (bones, 3, 4): each bone's motion that takes the target into the source's rest pose
    build: np.ndarray  # (bones, 3, 3): each bone's rotation that is not pose, and that motions keep

    def in_source_pose(self) -> "FittedRig":
        """The same, once the target is in the source's rest pose."""
        motions = self.to_source_pose
        rotations = motions[:, :, :3]
        bones = replace(
            self.bones,
            heads=apply_motions(motions, self.bones.heads),
            tails=apply_motions(motions, self.bones.tails),
            z_axes=matvec(rotations, self.bones.z_axes),
        )
        build = rotations @ self.build @ rotations.swapaxes(1, 2)
        return replace(self, bones=bones, to_source_pose=identity_motions(len(bones)), build=build)


def fit_rig(match: Correspondence, source: Mesh, target: Mesh, bones: Bones, weights: sparse.csr_array) -> FittedRig:
    """`weights` is (source vertices, bones)."""
    match, source, target, weights = keep_matched_characters(match, source, target, weights)
    if not match.mirrored:
        return _fit(match, source, target, bones, weights)
    mirror_image = Mesh(target.vertices * MIRROR, target.triangles)
    return _mirror(_fit(match, source, mirror_image, bones, weights))


def _fit(match: Correspondence, source: Mesh, target: Mesh, bones: Bones, weights: sparse.csr_array) -> FittedRig:
    regions = BoneRegions(match, source, target, weights)
    if not regions.has_region.any():
        raise MeshkinError(f"No bone moves {source.name}, so there is no rig to fit. Weight it, or leave the rig out.")
    size = regions.source_size
    scale = regions.target_size / size
    tree = body_tree(bones, regions.has_region, size)
    heading = _fit_heading(regions, tree)
    body, rotations = _place_body_bones(regions, bones, tree, heading, SAME_JOINT * size, scale)
    # Constraints go by where a bone points, so under them every bone must point as the source's does.
    pose = rotations if bones.constrained else extract_pose(regions, bones, tree, rotations, heading)
    build = rotations @ pose.swapaxes(1, 2)

    # Legs that straighten must still end on the floor.
    up, hips = heading @ _UP, next(iter(tree))
    source_floor = source.vertices[:, 2].min()
    target_floor = (target.vertices @ heading @ _UP).min()
    unposed, _ = linear_blend_skinning(target.vertices, regions.target_weights, _undo_pose(body, heading, pose, tree))
    lift = target_floor - (unposed @ up).min()
    source_height = bones.heads[hips, 2] - source_floor
    target_height = body.heads[hips] @ up - target_floor
    has_legs = source_height > _LOWEST_HIPS * size
    stride = _limit_scale((target_height + lift) / source_height, scale) if has_legs else scale
    shift = body.heads[hips] - target_height * up - stride * heading @ [*bones.heads[hips, :2], source_floor]
    floor_motion = np.column_stack([stride * heading, shift])

    fitted, rotations, anchors = place_controls(bones, body, rotations, tree, floor_motion, size)
    for bone, anchor in anchors.items():
        if bone not in tree and anchor >= 0:
            build[bone] = build[anchor]
    to_source_pose = _undo_pose(fitted, heading, build.swapaxes(1, 2) @ rotations, anchors, lift)
    return FittedRig(fitted, heading, stride, anchors, to_source_pose, build)


def _limit_scale(measured: float, scale: float) -> float:
    return float(np.clip(measured, scale / _MOST_RESCALING, scale * _MOST_RESCALING))


def _undo_pose(
    bones: Bones, heading: np.ndarray, pose: np.ndarray, anchors: dict[int, int], lift: float = 0
) -> np.ndarray:
    """(bones, 3, 4): the motions that undo each bone's rotation, keep it on its anchor, and lift the hips."""
    motions = identity_motions(len(bones))
    hips = next(iter(anchors))
    for bone, anchor in anchors.items():
        rotation, head = heading @ pose[bone].T, bones.heads[bone]
        place = motions[anchor] @ [*head, 1] if anchor >= 0 else head + (bone == hips) * lift * heading @ _UP
        motions[bone] = np.column_stack([rotation, place - rotation @ head])
    return motions


def _place_body_bones(
    regions: BoneRegions, bones: Bones, tree: dict[int, int], heading: np.ndarray, same_joint: float, scale: float
) -> tuple[Bones, np.ndarray]:
    """The bones with those of the `tree` in place, and their rotations. A joint moves as the surface round it has."""
    members = np.array(list(tree))

    def place_joint(point: np.ndarray) -> np.ndarray:
        """The mean over the bones that end here, as the regions on the two sides of a bent joint rotate differently."""
        gaps = np.minimum(*(np.linalg.norm(end[members] - point, axis=1) for end in (bones.heads, bones.tails)))
        return np.mean([regions.map_point(point, bone) for bone in members[gaps < same_joint]], axis=0)

    heads, tails = bones.heads.copy(), bones.tails.copy()
    heads[members] = [place_joint(point) for point in bones.heads[members]]
    rotations = np.tile(heading, (len(bones), 1, 1))
    for bone, anchor in tree.items():
        rotation = regions.fit_rotation(bone, rotations[anchor] if anchor >= 0 else heading)
        axis = bones.tails[bone] - bones.heads[bone]
        gaps = np.linalg.norm(bones.heads[members] - bones.tails[bone], axis=1)
        ends_at_joint = gaps.min() < same_joint
        aim = members[gaps.argmin()] if ends_at_joint else _distant_only_child(regions, bones, tree, bone)
        if aim >= 0:
            old, new = bones.heads[aim] - bones.heads[bone], heads[aim] - heads[bone]
            rotation = rotation_between(rotation @ old, new) @ rotation
            stretch = float(np.linalg.norm(new) / (np.linalg.norm(old) + 1e-30))
        else:
            new = regions.map_point(bones.tails[bone], bone) - heads[bone]
            stretch = _limit_scale(new @ rotation @ axis / (axis @ axis + 1e-30), scale)
        tails[bone] = heads[aim] if ends_at_joint else heads[bone] + stretch * rotation @ axis
        rotations[bone] = rotation
    return replace(bones, heads=heads, tails=tails), rotations


def _distant_only_child(regions: BoneRegions, bones: Bones, tree: dict[int, int], bone: int) -> int:
    """Or -1. It shows where the bone should point, if an importer that had no tails to go by pointed it elsewhere."""
    children = children_in(tree, bone)
    if len(children) != 1:
        return -1
    distance = np.linalg.norm(bones.heads[children[0]] - bones.heads[bone])
    return children[0] if distance > _DISTANT_CHILD * regions.radius(bone) else -1


def _fit_heading(regions: BoneRegions, tree: dict[int, int]) -> np.ndarray:
    """(3, 3): which way the target is up and which way it faces, from its trunk."""
    subtree_sizes = dict.fromkeys(tree, 1)
    for bone, anchor in list(tree.items())[:0:-1]:
        subtree_sizes[anchor] += subtree_sizes[bone]
    trunk = [bone for bone, count in subtree_sizes.items() if count >= _TRUNK_SHARE * len(tree)]
    weights = regions.masses[:, trunk].sum(axis=1)
    weights /= weights.sum()
    source = regions.source_points - weights @ regions.source_points
    target = regions.target_points - weights @ regions.target_points
    return _snap_to_axes(nearest_rotations((target.T * weights) @ source))


def _snap_to_axes(rotation: np.ndarray) -> np.ndarray:
    """With its up along an axis, and its angle about that a right angle if it is near to one."""
    up = rotation @ _UP
    axis = 2 if up[2] > np.cos(_LEANING) else np.abs(up).argmax()
    upright = np.sign(up[axis]) * np.eye(3)[axis]
    tilt = rotation_between(_UP, upright) if upright[2] >= 0 else np.diag([1.0, -1, -1])
    yaw = tilt.T @ rotation_between(up, upright) @ rotation
    angle = np.arctan2(yaw[1, 0], yaw[0, 0])
    square = np.round(angle / (np.pi / 2)) * np.pi / 2
    return tilt @ Rotation.from_euler("z", square if abs(angle - square) < _SQUARE else angle).as_matrix()


def _mirror(rig: FittedRig) -> FittedRig:
    bones = rig.bones
    return replace(
        rig,
        bones=replace(bones, heads=bones.heads * MIRROR, tails=bones.tails * MIRROR, z_axes=bones.z_axes * MIRROR),
        heading=MIRROR[:, None] * rig.heading,
        to_source_pose=MIRROR[:, None] * rig.to_source_pose * [*MIRROR, 1],
        build=MIRROR[:, None] * rig.build * MIRROR,
    )
