"""The one skeleton that every training figure has, biped or beast. X is the figure's left, -Y forward and Z up."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from ...core.geometry.rotations import rotation_between


class Plan(IntEnum):
    """A body plan. Each has a template, and labels are places on it."""

    BIPED = 0
    BEAST = 1


TORSO = ("hips", "spine", "chest")
TAIL = ("tail1", "tail2", "tail3")
ARM = ("clavicle", "upperarm", "forearm", "hand")
LEG = ("thigh", "shin", "foot")
ROLES = (*TORSO, "neck", "head", *TAIL, *ARM, *LEG, *ARM, *LEG)  # the left limbs, then the right
PARENTS = (-1, 0, 1, 2, 3, 0, 5, 6, 2, 8, 9, 10, 0, 12, 13, 2, 15, 16, 17, 0, 19, 20)
SIDES = np.array([0] * 8 + [1] * 7 + [-1] * 7)
MIRROR = np.array([-1.0, 1, 1])

_X, _Y, _Z = np.eye(3)
_DIRECTIONS = {  # of the middle and left bones in the reference pose: a T for bipeds, standing for beasts
    Plan.BIPED: [_Z] * 5 + [_Y] * 3 + [_X] * 4 + [-_Z, -_Z, -_Y],
    Plan.BEAST: [-_Y] * 5 + [_Y] * 3 + [-_Z] * 7,
}


def bones(*roles: str, side: int | None = None) -> list[int]:
    """The bones with any of these roles: on both sides, or on the left (1) or the right (-1)."""
    return [bone for bone, role in enumerate(ROLES) if role in roles and (side is None or SIDES[bone] in (0, side))]


@dataclass(frozen=True)
class Skeleton:
    plan: Plan
    heads: np.ndarray  # (bones, 3)
    tails: np.ndarray  # (bones, 3)

    def lengths(self) -> np.ndarray:
        return np.linalg.norm(self.tails - self.heads, axis=1) + 1e-9

    def reference(self) -> np.ndarray:
        """(bones, 3): where each bone points in the reference pose."""
        directions = np.array(_DIRECTIONS[self.plan])
        return np.vstack([directions, directions[8:] * MIRROR])

    def rotations(self) -> np.ndarray:
        """(bones, 3, 3): the rotation, with no twist against its parent's, from the reference pose to this one."""
        rotations: list[np.ndarray] = []
        for bone, (start, end) in enumerate(zip(self.reference(), self.tails - self.heads, strict=True)):
            chained = ROLES[bone] in ("forearm", "hand", "tail2", "tail3")
            above = rotations[PARENTS[bone]] if chained else np.eye(3)
            rotations.append(rotation_between(above @ start, end) @ above)
        return np.array(rotations)

    def frames(self) -> np.ndarray:
        """(bones, 3, 3): columns are two axes across each bone, the first sideways if it can be, and one along it."""
        along = self.reference()
        first = np.where(np.abs(along[:, :1]) > 0.5, _Y, _X)
        return self.rotations() @ np.stack([first, np.cross(along, first), along], axis=2)


def make_skeleton(plan: Plan, trunk: ArrayLike, arm: ArrayLike, leg: ArrayLike, tail: ArrayLike | None) -> Skeleton:
    """A symmetric skeleton from four points a chain.

    `trunk` is hips, base of the neck, skull joint and the head's far end. `arm` and `leg` run down the left limb from
    the shoulder or hip to the tip.
    """
    (hips, neck, skull, tip), arm, leg = (np.array(chain, float) for chain in (trunk, arm, leg))
    if tail is None:
        tail = hips + np.linalg.norm(neck - hips) * np.outer([0.3, 0.31, 0.32, 0.33], _Y)
    spine = np.vstack([np.linspace(hips, neck, 4), skull, tip])
    collar = (0.85 * neck + 0.15 * hips) * [0, 1, 1] + 0.15 * arm[0] * _X
    arm = np.vstack([collar, arm])
    chains = [spine, np.array(tail, float), arm, leg, arm * MIRROR, leg * MIRROR]
    return Skeleton(plan, np.vstack([chain[:-1] for chain in chains]), np.vstack([chain[1:] for chain in chains]))
