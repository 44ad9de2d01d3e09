"""Bipeds and beasts of any proportions, grown from skeletons. Lengths are in torsos."""

from collections.abc import Callable

import numpy as np

from .figure import Figure
from .rigs import biped_skeleton
from .skeleton import LEG, TAIL, TORSO, Plan, make_skeleton
from .solids import SolidModel

Draw = Callable[[float, float], float]  # a number in a range: at random, or the middle one for the template


def middle(low: float, high: float) -> float:
    return (low + high) / 2


def _point(x: float, y: float, z: float) -> np.ndarray:
    return np.array([x, y, z])


def _forward(degrees: float) -> np.ndarray:
    """Forwards, raised by an angle."""
    return _point(0, -np.cos(np.radians(degrees)), np.sin(np.radians(degrees)))


def grow_beast(draw: Draw) -> Figure:
    bulk = draw(0, 1) ** 1.6  # a deer at 0, a hippopotamus at 1
    depth = (0.2 + 0.17 * bulk) * draw(0.88, 1.12)
    girth = np.array([depth * (0.68 + 0.25 * bulk) * draw(0.85, 1.15), depth])
    clearance, limb = (0.68 - 0.36 * bulk) * draw(0.65, 1.35), (0.038 + 0.055 * bulk**1.5) * draw(0.75, 1.4)
    skull_radius = (0.115 + 0.07 * bulk) * (0.85 + 0.8 * draw(0, 1) ** 2.5)

    hips, neck = _point(0, 0.5, 0), _point(0, -0.5, draw(-0.04, 0.08))
    skull = neck + (0.3 + 0.55 * draw(0, 1) ** 2 + 0.1 * bulk) * _forward(draw(-10, 70) * (1 - 0.4 * bulk))
    pitch = draw(-50, 0)
    nose = skull + skull_radius * draw(1.2, 2.9) * _forward(pitch)
    out, ground, low_joint = girth[0] * draw(0.5, 0.7), -0.9 * depth - clearance, draw(0.3, 0.62)
    front, back, bend = draw(-0.5, -0.42), draw(0.46, 0.58), clearance * draw(0.08, 0.3)
    heights = [-0.1 * depth, -0.9 * depth, ground + clearance * low_joint * 0.9, ground + 0.7 * limb]
    arm = np.column_stack([np.full(4, out), [front - 0.02, front + 0.02, front + 0.02, front], heights])
    leg = np.column_stack([np.full(4, out), [0.5, back - 0.03, back + bend, back + 0.8 * bend], heights])
    leg[2, 2] += 0.1 * clearance
    droop, curl, reach = draw(-70, 20), draw(-20, 20), 0.04 + 0.33 * draw(0, 1) ** 1.3
    steps = [reach * _forward(180 - droop * (0.6 + 0.2 * k) - curl * k) for k in range(3)]
    tail = np.cumsum([hips + _point(0, 0.6 * girth[0], 0.55 * depth), *steps], axis=0)

    model = SolidModel(make_skeleton(Plan.BEAST, [hips, neck, skull, nose], arm, leg, tail))
    model.flesh(TORSO, [girth * draw(*span) for span in [(0.8, 1), (0.75, 1.15), (0.95, 1.15), (0.85, 1.05)]])
    model.flesh(("neck",), [girth * draw(0.6, 0.95), skull_radius * np.array([draw(0.7, 1), draw(0.85, 1.2)])])
    model.flesh(
        ("upperarm", "forearm", "hand"), [[1.5 * limb, 0.55 * depth], [1.3 * limb, 1.7 * limb], limb, 0.9 * limb]
    )
    model.flesh(LEG, [[1.7 * limb, 0.75 * depth], [1.5 * limb, draw(1.7, 2.6) * limb], [limb, 1.2 * limb], 0.9 * limb])
    toes, paw = _point(0, -draw(0.2, 1.5) * limb, 0), limb * np.array([draw(1, 1.35), 0.85])
    model.add("hand", arm[3], arm[3] + toes, paw, paw)
    model.add("foot", leg[3], leg[3] + toes, paw, paw)
    thick, bush = draw(0.018, 0.045), 1 + 2.5 * draw(0, 1) ** 3
    model.flesh(TAIL, [1.3 * thick, thick * bush, thick * bush, thick * draw(0.4, 1.3)])

    muzzle, up = skull_radius * draw(0.35, 0.8), _forward(pitch + 90)
    brow, tip = skull + 0.35 * (nose - skull), nose - 0.6 * muzzle * _forward(pitch)
    model.add("head", skull, brow, [skull_radius * draw(0.8, 1.05), skull_radius], 0.85 * skull_radius)
    model.add("head", brow, tip, 0.7 * skull_radius, [muzzle * draw(0.9, 1.15), muzzle])
    gape = 1.3 * skull_radius * max(draw(-2.5, 1), 0)
    model.add(
        "head", skull - 0.4 * skull_radius * up, tip - (0.5 * muzzle + gape) * up, 0.6 * skull_radius, 0.55 * muzzle
    )
    splay, ear = np.radians(draw(5, 85)), skull_radius * draw(0.2, 0.4)
    root = skull + skull_radius * (0.6 * up + _point(0.55, 0, 0))
    tip = root + skull_radius * draw(0.4, 1.3) * (np.cos(splay) * up + _point(np.sin(splay), draw(-0.1, 0.4), 0))
    model.add("head", root, tip, [ear, 0.6 * ear], [0.55 * ear, 0.4 * ear])
    return model.skin(boxiness=2 + 1.5 * max(draw(-2, 1), 0), blend=draw(0.4, 1.1))


def grow_biped(draw: Draw) -> Figure:
    stout = draw(0, 1)  # a stick figure at 0, a toy at 1
    girth = (0.2 + 0.42 * stout) * draw(0.8, 1.2) * np.array([1, draw(0.6, 1)])
    leg_length, arm_length = (1.8 - 1.15 * stout) * draw(0.75, 1.25), (1.05 - 0.25 * stout) * draw(0.75, 1.3)
    limb, head = (0.065 + 0.1 * stout) * draw(0.75, 1.3), 0.2 + 0.7 * draw(0, 1) * (0.3 + 0.7 * stout)
    swell = [draw(0.8, 1.15), draw(0.7, 1.35), draw(0.8, 1.25), draw(0.75, 1.1)]
    thigh = min(limb * draw(1.2, 1.9), 0.52 * girth[0])
    apart, wide, knee, elbow = (
        max(girth[0] * draw(0.45, 0.65), 1.15 * thigh),
        girth[0] * swell[3],
        draw(0.45, 0.55),
        draw(0.47, 0.56),
    )
    neck, splay = draw(0.03, 0.2), draw(0, 0.1) * leg_length
    legs = [_point(apart + splay * t, 0, -leg_length * t) for t in (0, knee, 1)]
    arms = [_point(wide + arm_length * t, 0, 0.86) for t in (0, elbow, 1)]
    skull = _point(0, draw(-0.12, 0.03), 1 + neck)

    model = SolidModel(biped_skeleton(np.array([*legs, *arms, _point(0, 0, 1), skull])))
    levels = np.linspace(0.55 * girth[1] - 0.12, 1 - 0.75 * girth[1] * swell[3], 4)
    belly = [0, -draw(0, 0.25) * girth[1], -draw(0, 0.2) * girth[1], 0]
    for k, role in enumerate(TORSO):
        ends = _point(0, belly[k], levels[k]), _point(0, belly[k + 1], levels[k + 1])
        model.add(role, *ends, girth * swell[k], girth * swell[k + 1])
    model.add("chest", _point(0, 0, 0.84), arms[0], 1.4 * limb, 1.2 * limb)
    model.add("neck", _point(0, 0, 0.9), skull + _point(0, 0, 0.1), *[min(limb * draw(1, 2.2), 0.8 * head)] * 2)
    model.flesh(("upperarm", "forearm"), [limb * draw(1, 1.5), limb * draw(0.8, 1.1), limb * draw(0.65, 1.25)])
    model.flesh(("thigh", "shin"), [thigh, min(thigh, limb * draw(1, 1.35)), min(thigh, limb * draw(0.8, 1.35))])

    hand = limb * draw(1, 1.7)
    palm = hand * np.array([1, draw(0.4, 1)])
    model.add(
        "hand", arms[2] + _point(0.7 * hand, 0, 0), arms[2] + _point(hand * draw(1, 2.6), 0, 0), palm, 0.85 * palm
    )
    thumb = arms[2] + hand * _point(1.2, -draw(0.6, 1.7), -0.2)
    model.add("hand", arms[2] + _point(0.6 * hand, 0, 0), thumb, 0.45 * hand, 0.35 * hand)
    sole, foot = legs[2] - _point(0, 0, 0.6 * limb), np.array([min(limb * draw(1, 1.5), thigh), limb * draw(0.7, 1.1)])
    model.add("foot", sole, sole + limb * _point(draw(0, 0.5), -draw(1, 3.5), -0.15), foot, foot * [1, 0.75])

    centre, radii = skull + _point(0, -0.1 * head, 0.75 * head), head * np.array([draw(0.8, 1.1), draw(0.85, 1.05)])
    model.add("head", centre, centre + _point(0, 0, head * draw(0.02, 0.5)), radii * draw(0.8, 1), radii)
    face, snout = centre - _point(0, 0.8 * radii[1], 0.1 * head), head * (0.1 + 0.4 * draw(0, 1) ** 3)
    model.add("head", face, face - head * _point(0, draw(0.1, 0.45), 0.05), snout, 0.8 * snout)
    ear = centre + _point(0.95 * radii[0], 0.05 * head, 0)
    model.add("head", ear, ear + head * _point(draw(0, 0.2), 0.05, 0.15), *[head * draw(0.05, 0.2)] * 2)
    return model.skin(boxiness=2 + 5 * max(draw(-1, 1), 0), blend=draw(0.1, 0.8))
