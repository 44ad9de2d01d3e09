"""Tell a target's build from its pose. A motion must undo the pose, and keep a round back or flat feet."""

import numpy as np
from scipy.spatial.transform import Rotation

from ...geometry.primitives import lengths, smoothstep
from ...geometry.rotations import rotation_between
from .bone_regions import Skin
from .skeleton import Bones

_STUBBY = 2.1  # a bone that is longer than this, against its skin's radius, is of a limb
# Another build turns a bone by about as many radians as its skin misfits. Against that, the turns that must be pose:
_POSED_TRUNK = 1.1, 1.6
_POSED_BONE = 1.6, 2.2
_SOLE = 0.008  # at unit area: how near to the floor a sole is
_STANDING = 0.12  # a bone with this share of its skin in its sole stands flat


def posed_turns(skin: Skin, bones: Bones, tree: dict[int, int], turns: np.ndarray, heading: np.ndarray) -> np.ndarray:
    """(bones, 3, 3): as much of each of the measured `turns` as is pose. Limbs keep all of theirs."""
    posed, up = turns.copy(), heading[:, 2]
    if trunk := _trunk(skin, bones, tree):
        backs = Rotation.from_matrix(heading @ turns[trunk].swapaxes(1, 2)).as_rotvec()
        angles, misfits = lengths(backs), np.array([skin.misfit(bone) for bone in trunk]) + 1e-9
        areas = skin.shares[:, trunk].sum(axis=0)
        build = 1 - smoothstep(angles / misfits, *_POSED_BONE)
        build *= 1 - smoothstep(areas @ angles / (areas @ misfits), *_POSED_TRUNK)
        posed[trunk] = Rotation.from_rotvec(build[:, None] * backs).as_matrix() @ turns[trunk]
    floor, ground = np.array([skin.before[:, 2].min(), (skin.after @ up).min()]) + _SOLE * np.array(skin.sizes)
    for bone in tree:
        before, after, shares = skin.of(bone)
        if min(shares @ (before[:, 2] < floor), shares @ (after @ up < ground)) > _STANDING:
            posed[bone] = rotation_between(turns[bone][:, 2], up) @ turns[bone]
    return posed


def _trunk(skin: Skin, bones: Bones, tree: dict[int, int]) -> list[int]:
    """The bones that are reached from the hips with no limb between: the spine, the shoulders and the head."""
    trunk: list[int] = []
    for bone, holder in tree.items():
        held = [other for other, above in tree.items() if above == bone]
        end = bones.heads[held[0]] if len(held) == 1 else bones.tails[bone]  # an importer may have guessed the tail
        if (holder < 0 or holder in trunk) and lengths(end - bones.heads[bone]) < _STUBBY * skin.radius(bone):
            trunk.append(bone)
    return trunk
