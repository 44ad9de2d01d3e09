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
from .bone_regions import Skin, characters_only
from .controls import with_controls
from .posture import posed_turns
from .skeleton import MEET, Bones, body_tree

_UP = np.array([0, 0, 1.0])
_LEANING = np.radians(65)  # a body that leans less than this is standing, and not lying on another axis
_SQUARE = np.radians(25)  # a heading this near to a right angle is that angle, and the rest is the pose's twist


@dataclass(frozen=True)
class FittedRig:
    bones: Bones  # inside the target as it stands
    heading: np.ndarray  # (3, 3): the whole target's turn against the source
    stride: float  # its hips' height against the source's
    anchors: dict[int, int]  # the bone that each one's position goes with, or -1; anchors come first
    straight: np.ndarray  # (bones, 3, 4): each bone's motion that takes the target into the source's rest pose
    build: np.ndarray  # (bones, 3, 3): each bone's turn that is not pose, and that motions keep

    def straightened(self) -> "FittedRig":
        """The same, once the target is in the source's rest pose."""
        turns, shifts, bones = self.straight[:, :, :3], self.straight[:, :, 3], self.bones
        heads, tails = (matvec(turns, ends) + shifts for ends in (bones.heads, bones.tails))
        bones = replace(bones, heads=heads, tails=tails, z_axes=matvec(turns, bones.z_axes))
        build = turns @ self.build @ turns.swapaxes(1, 2)
        return replace(self, bones=bones, straight=np.tile(np.eye(3, 4), (len(bones), 1, 1)), build=build)


def skinned(points: np.ndarray, weights: sparse.csr_array, motions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points moved by a blend of (bones, 3, 4) motions, and each one's linear map. Unweighted ones stay."""
    total = weights.sum(axis=1)[:, None, None]
    blend = np.where(total > 0, (weights @ motions.reshape(-1, 12)).reshape(-1, 3, 4) / (total + 1e-30), np.eye(3, 4))
    return matvec(blend[:, :, :3], points) + blend[:, :, 3], blend[:, :, :3]


def fit_rig(found: Correspondence, source: Mesh, target: Mesh, bones: Bones, weights: sparse.csr_array) -> FittedRig:
    """`weights` is (source vertices, bones)."""
    found, source, target, weights = characters_only(found, source, target, weights)
    if found.mirrored:
        return _mirrored(_fitted(found, source, Mesh(target.vertices * MIRROR, target.triangles), bones, weights))
    return _fitted(found, source, target, bones, weights)


def _fitted(found: Correspondence, source: Mesh, target: Mesh, bones: Bones, weights: sparse.csr_array) -> FittedRig:
    skin, size = Skin(found, source, target, weights), source.size()
    if not skin.weighted.any():
        raise MeshkinError(f"No bone moves {source.name}, so there is no rig to fit. Weight it, or leave the rig out.")
    tree, scale = body_tree(bones, skin.weighted, size), target.size() / size
    hips, heading = next(iter(tree)), _heading(skin, tree)
    body, turns = _body(skin, bones, tree, heading, MEET * size, scale)
    # Constraints go by where a bone points, so under them every bone must point as the source's does.
    posed = turns if bones.constrained else posed_turns(skin, bones, tree, turns, heading)
    build = turns @ posed.swapaxes(1, 2)

    # Legs that straighten must still end on the floor.
    up, floor, ground = heading @ _UP, source.vertices[:, 2].min(), (target.vertices @ heading @ _UP).min()
    lift = ground - (skinned(target.vertices, skin.weights, _straight(body, heading, posed, tree))[0] @ up).min()
    height, new_height = bones.heads[hips, 2] - floor, body.heads[hips] @ up - ground
    stride = float(np.clip((new_height + lift) / height, scale / 5, scale * 5)) if height > 0.1 * size else scale
    shift = body.heads[hips] - new_height * up - stride * heading @ [*bones.heads[hips, :2], floor]

    fitted, turns, anchors = with_controls(bones, body, turns, tree, np.column_stack([stride * heading, shift]), size)
    for bone, anchor in anchors.items():
        build[bone] = build[anchor] if bone not in tree and anchor >= 0 else build[bone]
    straight = _straight(fitted, heading, build.swapaxes(1, 2) @ turns, anchors, lift)
    return FittedRig(fitted, heading, stride, anchors, straight, build)


def _straight(
    bones: Bones, heading: np.ndarray, turns: np.ndarray, anchors: dict[int, int], lift: float = 0
) -> np.ndarray:
    """(bones, 3, 4): the motions that undo each bone's turn, keep it on its anchor, and lift the hips."""
    motions, hips = np.tile(np.eye(3, 4), (len(bones), 1, 1)), next(iter(anchors))
    for bone, anchor in anchors.items():
        turn, head = heading @ turns[bone].T, bones.heads[bone]
        place = motions[anchor] @ [*head, 1] if anchor >= 0 else head + (bone == hips) * lift * heading @ _UP
        motions[bone] = np.column_stack([turn, place - turn @ head])
    return motions


def _body(
    skin: Skin, bones: Bones, tree: dict[int, int], heading: np.ndarray, meet: float, scale: float
) -> tuple[Bones, np.ndarray]:
    """The bones with those that have skin in place, and their turns. A joint moves as the ring of skin round it has."""
    members = np.array(list(tree))

    def joint(point: np.ndarray) -> np.ndarray:
        """Each bone that ends here has its own say, as the skin on the two sides of a bent joint turns differently."""
        ends = np.minimum(*(np.linalg.norm(end[members] - point, axis=1) for end in (bones.heads, bones.tails)))
        return np.mean([skin.moved(point, bone) for bone in members[ends < meet]], axis=0)

    heads, tails, turns = bones.heads.copy(), bones.tails.copy(), np.tile(heading, (len(bones), 1, 1))
    heads[members] = [joint(point) for point in bones.heads[members]]
    for bone, holder in tree.items():
        turn, axis = (
            skin.turn(bone, turns[holder] if holder >= 0 else heading, 0.1),
            bones.tails[bone] - bones.heads[bone],
        )
        gaps = np.linalg.norm(bones.heads[members] - bones.tails[bone], axis=1)
        held = [other for other, above in tree.items() if above == bone]
        if gaps.min() < meet:
            aim, tails[bone] = members[gaps.argmin()], heads[members[gaps.argmin()]]
        elif len(held) == 1 and np.linalg.norm(bones.heads[held[0]] - bones.heads[bone]) > 1.2 * skin.radius(bone):
            aim = held[0]  # an importer that had no tails to go by has pointed it elsewhere
        else:
            aim = -1
        if aim >= 0:
            old, new = bones.heads[aim] - bones.heads[bone], heads[aim] - heads[bone]
            turn, growth = rotation_between(turn @ old, new) @ turn, np.linalg.norm(new) / (np.linalg.norm(old) + 1e-30)
        else:
            reach = (skin.moved(bones.tails[bone], bone) - heads[bone]) @ turn @ axis / (axis @ axis + 1e-30)
            growth = np.clip(reach, scale / 5, scale * 5)
        if gaps.min() >= meet:
            tails[bone] = heads[bone] + growth * turn @ axis
        turns[bone] = turn
    return replace(bones, heads=heads, tails=tails), turns


def _heading(skin: Skin, tree: dict[int, int]) -> np.ndarray:
    """Which way the target is up and which way it faces, from its trunk: the bones that hold the most others."""
    held = dict.fromkeys(tree, 1)
    for bone, holder in list(tree.items())[:0:-1]:
        held[holder] += held[bone]
    trunk = [bone for bone, count in held.items() if count >= 0.45 * len(tree)]
    share = skin.shares[:, trunk].sum(axis=1)
    share /= share.sum()
    turn = nearest_rotations(((skin.after - share @ skin.after).T * share) @ (skin.before - share @ skin.before))
    up = turn @ _UP
    axis = 2 if up[2] > np.cos(_LEANING) else np.abs(up).argmax()
    upright = np.sign(up[axis]) * np.eye(3)[axis]
    tilt = rotation_between(_UP, upright) if upright[2] >= 0 else np.diag([1.0, -1, -1])
    flat = tilt.T @ rotation_between(up, upright) @ turn
    angle = np.arctan2(flat[1, 0], flat[0, 0])
    square = np.round(angle / (np.pi / 2)) * np.pi / 2
    return tilt @ Rotation.from_euler("z", square if abs(angle - square) < _SQUARE else angle).as_matrix()


def _mirrored(rig: FittedRig) -> FittedRig:
    bones = rig.bones
    bones = replace(bones, heads=bones.heads * MIRROR, tails=bones.tails * MIRROR, z_axes=bones.z_axes * MIRROR)
    straight, build = MIRROR[:, None] * rig.straight * [*MIRROR, 1], MIRROR[:, None] * rig.build * MIRROR
    return replace(rig, bones=bones, heading=MIRROR[:, None] * rig.heading, straight=straight, build=build)
