"""New proportions and new poses, through a figure's skeleton."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.geometry.primitives import matvec
from .figure import Figure
from .skeleton import ARM, LEG, PARENTS, ROLES, SIDES, TAIL, TORSO, Plan, Skeleton, bones

# The range of each component of a left or middle bone's rotation vector, in degrees, in the reference pose's axes.
_Limits = dict[str, list[tuple[float, float]]]
_BIPED_LIMITS: _Limits = {
    "spine": [(-15, 35), (-18, 18), (-20, 20)],
    "chest": [(-15, 25), (-15, 15), (-25, 25)],
    "neck": [(-20, 30), (-18, 18), (-28, 28)],
    "head": [(-28, 25), (-15, 15), (-40, 40)],
    "clavicle": [(0, 0), (-6, 6), (-15, 10)],
    "upperarm": [(-65, 45), (-80, 80), (-95, 35)],
    "forearm": [(0, 0), (0, 0), (-135, 0)],
    "hand": [(-75, 45), (-40, 45), (-20, 20)],
    "thigh": [(-100, 30), (-35, 10), (-25, 35)],
    "shin": [(0, 125), (0, 0), (-8, 8)],
    "foot": [(-22, 42), (-12, 12), (-15, 25)],
}
_BEAST_LIMITS: _Limits = {
    "spine": [(-12, 12), (-8, 8), (-20, 20)],
    "chest": [(-12, 12), (-8, 8), (-20, 20)],
    "neck": [(-30, 50), (-12, 12), (-45, 45)],
    "head": [(-35, 30), (-20, 20), (-40, 40)],
    "tail1": [(-65, 60), (0, 0), (-40, 40)],
    "tail2": [(-35, 35), (0, 0), (-35, 35)],
    "tail3": [(-35, 45), (0, 0), (-35, 35)],
    "upperarm": [(-45, 35), (-14, 6), (-10, 10)],
    "forearm": [(-65, 15), (-6, 6), (0, 0)],
    "hand": [(-15, 100), (0, 0), (-10, 10)],
    "thigh": [(-45, 40), (-16, 6), (-10, 10)],
    "shin": [(-25, 45), (-6, 6), (0, 0)],
    "foot": [(-55, 35), (0, 0), (-10, 10)],
}


def restyled(figure: Figure, rng: np.random.Generator, strength: float) -> Figure:
    """Scale each part along and across. At strength 1 a typical part changes by a third, and a head by far more."""
    scales = np.ones((len(ROLES), 3))

    def factor(spread: float) -> float:
        return float(np.exp(np.clip(rng.normal(), -2, 2) * spread * strength))

    for group, along, across in [
        (TORSO, 0.2, 0.22),
        (("neck",), 0.35, 0.2),
        (ARM, 0.2, 0.28),
        (LEG, 0.3, 0.25),
        (TAIL, 0.5, 0.4),
    ]:
        length, girth = factor(along), factor(across)
        for role in group:
            scales[bones(role)] = np.array([girth * factor(0.1), girth * factor(0.08), length * factor(0.08)])
    scales[bones("clavicle")] = scales[bones("chest")][:, [1, 2, 0]]
    if figure.skeleton.plan == Plan.BEAST:  # all four feet stay near the ground
        scales[bones(*ARM[1:]), 2] = scales[bones(*LEG), 2] * factor(0.05)
        scales[bones("clavicle")] = 1
        scales[bones("head")] = factor(0.22) * np.array([factor(0.15), factor(0.12), factor(0.2)])
    else:
        scales[bones("head")] = np.exp(strength * rng.uniform(-0.15, 1) * rng.random() * 1.3) * np.array(
            [factor(0.15), factor(0.1), factor(0.1)]
        )
        for role in ("hand", "foot"):
            scales[bones(role)] *= factor(0.25)
    frames = figure.skeleton.frames()
    return _skinned(figure, frames * scales[:, None] @ frames.swapaxes(1, 2))


def big_headed(figure: Figure, rng: np.random.Generator) -> Figure:
    """A cartoon's head: large, and short in the muzzle."""
    frames, scales = figure.skeleton.frames(), np.ones((len(ROLES), 1, 3))
    scales[bones("head")] = rng.uniform(1.3, 2.5) * rng.uniform([0.9, 0.9, 0.55], [1.3, 1.2, 1])
    scales[bones("neck"), :, 2] = rng.uniform(0.5, 1)
    return _skinned(figure, frames * scales @ frames.swapaxes(1, 2))


def posed(figure: Figure, rng: np.random.Generator, shrug: bool = False) -> tuple[Figure, np.ndarray]:
    """The figure at rest, at ease or in action, and how each bone is turned from standing straight (bones, 3, 3)."""
    biped = figure.skeleton.plan == Plan.BIPED
    vigour = rng.choice([0.04, 0.3, 0.7, 1.0], p=[0.2, 0.25, 0.3, 0.25])
    limits = np.array([(_BIPED_LIMITS if biped else _BEAST_LIMITS).get(role, [(0, 0)] * 3) for role in ROLES])
    angles = rng.uniform(limits[..., 0], limits[..., 1]) * vigour
    for side in (1, -1):  # some limbs are busier than others
        angles[bones(*LEG, side=side)] *= rng.uniform(0.2, 1.1) if biped else 1
    if biped:
        arms = bones("upperarm")
        ease = rng.choice([0, 45, 72], p=[0.3, 0.3, 0.4]) + rng.normal(0, 4)  # a T, an A, or hanging
        angles[arms, 1] += ease * (1 - vigour * rng.random(2) ** 0.5)
        angles[arms, 1] = np.minimum(angles[arms, 1], 80)
        hip, ankle = figure.skeleton.heads[bones("thigh", "foot", side=1)]
        splay = np.degrees(np.arctan2(ankle[0] - hip[0], hip[2] - ankle[2]))
        angles[bones("thigh"), 1] += splay - rng.uniform(0, 8)
        angles[bones("clavicle"), 1] += np.minimum(angles[arms, 1] - 20, 0) * 0.22  # the shoulder rises with the arm
        if shrug:  # and, in life, on its own too
            angles[bones("clavicle"), 1:] += rng.uniform([-26, -22], [8, 20], (2, 2)) * rng.random()
        angles[arms, 1] -= angles[bones("clavicle"), 1]
    if rng.random() < 0.2 or vigour < 0.1:
        angles[SIDES < 0] = angles[SIDES > 0]
    angles[SIDES < 0] *= [1, -1, -1]
    rotations = Rotation.from_rotvec(angles, degrees=True).as_matrix()
    for bone, parent in list(enumerate(PARENTS))[1:]:
        rotations[bone] = rotations[parent] @ rotations[bone]
    to_reference = np.tile(np.eye(3), (len(ROLES), 1, 1))
    if biped:  # artists' rest poses differ most in the arms
        arm = bones(*ARM[1:])
        to_reference[arm] = figure.skeleton.rotations()[arm].swapaxes(1, 2)
    return _skinned(figure, rotations @ to_reference), rotations


def _skinned(figure: Figure, linear: np.ndarray) -> Figure:
    """Give each bone a linear map about its own head, keep the bones joined, and blend."""
    rest = figure.skeleton
    heads = rest.heads.copy()
    for bone, parent in list(enumerate(PARENTS))[1:]:
        heads[bone] = heads[parent] + linear[parent] @ (rest.heads[bone] - rest.heads[parent])
    shifts = heads - matvec(linear, rest.heads)
    blended = (figure.weights @ linear.reshape(-1, 9)).reshape(-1, 3, 3)
    vertices = matvec(blended, figure.vertices) + figure.weights @ shifts
    tails = matvec(linear, rest.tails) + shifts
    return replace(figure, vertices=vertices, skeleton=Skeleton(rest.plan, heads, tails))
