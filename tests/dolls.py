"""Stylised bipeds and animals from a generator that training never used. X is their left, -Y forward and Z up.

A doll is a tree of tapered limbs. The same limb of two dolls gives the true match between them.
"""

from typing import NamedTuple

import igl
import numpy as np
from meshkin import Mesh
from scipy.spatial.transform import Rotation
from shapes import box, joined

MIRROR = np.array([-1, 1, 1])
_GRID_POINTS = 120_000


class Limb(NamedTuple):
    parent: str  # it starts at that limb's end, or with "" at the origin
    reach: tuple[float, float, float]  # from its start to its end. One that leans to the left has a twin on the right.
    radii: tuple[float, float]  # at its start and at its end


class Placed(NamedTuple):
    start: np.ndarray
    end: np.ndarray
    radii: tuple[float, float]
    rotation: Rotation  # from rest


def biped(trunk, girth, head, arm, leg, limb):
    """In a T-pose. `trunk`, `arm` and `leg` are lengths, and the others radii."""
    return {
        "trunk": Limb("", (0, 0, trunk), (0.9 * girth, girth)),
        "neck": Limb("trunk", (0, 0, girth + 0.8 * head), (1.3 * limb, 1.1 * limb)),
        "head": Limb("neck", (0, -0.1 * head, 0.3 * head), (0.9 * head, head)),
        "nose": Limb("head", (0, -1.1 * head, -0.3 * head), (0.25 * head, 0.18 * head)),
        "shoulder": Limb("trunk", (1.1 * girth, 0, 0.3 * girth), (1.4 * limb, 1.3 * limb)),
        "upper arm": Limb("shoulder", (0.45 * arm, 0, 0), (1.1 * limb, limb)),
        "forearm": Limb("upper arm", (0.4 * arm, -0.05 * arm, 0), (limb, 0.75 * limb)),
        "hand": Limb("forearm", (0.15 * arm, 0, 0), (limb, 1.1 * limb)),
        "hip": Limb("", (0.6 * girth, 0, -0.5 * girth), (1.4 * limb, 1.4 * limb)),
        "thigh": Limb("hip", (0.05 * leg, -0.03 * leg, -0.5 * leg), (1.4 * limb, 1.15 * limb)),
        "shin": Limb("thigh", (0.02 * leg, 0.05 * leg, -0.5 * leg), (1.15 * limb, 0.9 * limb)),
        "foot": Limb("shin", (0.2 * limb, -2.6 * limb, -0.3 * limb), (limb, 0.9 * limb)),
    }


def animal(girth, neck, head, muzzle, leg, limb, tail):
    """Standing, with a trunk of length 1. `neck`, `muzzle`, `leg` and `tail` are lengths, and the others radii."""
    return {
        "trunk": Limb("", (0, -1, 0), (0.9 * girth, girth)),
        "neck": Limb("trunk", (0, -0.7 * neck, 0.7 * neck), (0.7 * girth, 0.75 * head)),
        "head": Limb("neck", (0, -0.4 * head, 0), (head, head)),
        "muzzle": Limb("head", (0, -0.9 * muzzle, -0.4 * muzzle), (0.7 * head, 0.45 * head)),
        "ear": Limb("neck", (0.9 * head, 0, 1.5 * head), (0.4 * head, 0.25 * head)),
        "tail": Limb("", (0, girth + 0.8 * tail, 0.4 * tail), (limb, 0.7 * limb)),
        "shoulder": Limb("trunk", (0.6 * girth, 0.05, -0.5 * girth), (1.7 * limb, 1.6 * limb)),
        "foreleg": Limb("shoulder", (0.02, 0.03, -0.5 * leg), (1.6 * limb, 1.1 * limb)),
        "fore shank": Limb("foreleg", (0.01, -0.03, -0.5 * leg), (1.1 * limb, limb)),
        "fore paw": Limb("fore shank", (0.001, -limb, 0), (limb, limb)),
        "hip": Limb("", (0.6 * girth, 0, -0.5 * girth), (2 * limb, 2 * limb)),
        "hind leg": Limb("hip", (0.02, 0.15 * leg, -0.55 * leg), (2 * limb, 1.1 * limb)),
        "hind shank": Limb("hind leg", (0.01, -0.05 * leg, -0.45 * leg), (1.1 * limb, limb)),
        "hind paw": Limb("hind shank", (0.001, -limb, 0), (limb, limb)),
    }


def place_limbs(build, pose):
    """Both sides' limbs. `pose` has rotation vectors in degrees, for names such as "neck" and "left shin"."""
    placed = {"": Placed(np.zeros(3), np.zeros(3), (0, 0), Rotation.identity())}
    for name, limb in build.items():
        for side, signs in (("left ", 1), ("right ", MIRROR)) if limb.reach[0] else (("", 1),):
            parent = placed.get(side + limb.parent) or placed[limb.parent]
            rotation = parent.rotation * Rotation.from_rotvec(pose.get(side + name, (0, 0, 0)), degrees=True)
            end = parent.end + rotation.apply(np.multiply(limb.reach, signs))
            placed[side + name] = Placed(parent.end, end, limb.radii, rotation)
    assert pose.keys() <= placed.keys()
    del placed[""]
    return placed


def clay(limbs):
    """One smooth skin over all the limbs."""
    ends = np.array([[limb.start, limb.end] for limb in limbs.values()])
    margins = 1.5 * np.array([limb.radii for limb in limbs.values()])[..., None] + 0.05
    low, high = (ends - margins).min(axis=(0, 1)), (ends + margins).max(axis=(0, 1))
    step = (np.prod(high - low) / _GRID_POINTS) ** (1 / 3)
    axes = [np.arange(start, stop + step, step) for start, stop in zip(low, high, strict=True)]
    grid = np.column_stack([part.ravel(order="F") for part in np.meshgrid(*axes, indexing="ij")])
    distances = np.min([_signed_distances(limb, grid) for limb in limbs.values()], axis=0)
    vertices, triangles = igl.marching_cubes(distances, grid, *map(len, axes))[:2]
    return Mesh(vertices, triangles)


def blocks(limbs):
    """A loose box for each limb, overlapping its neighbours, as a toy has."""
    boxes = []
    for limb in limbs.values():
        radius, reach = 0.85 * np.mean(limb.radii), limb.rotation.inv().apply(limb.end - limb.start)
        axis = np.abs(reach).argmax()
        sides = radius + np.eye(3)[axis] * np.linalg.norm(reach) / 2
        aligned = Rotation.align_vectors(reach * np.sign(reach[axis]), np.eye(3)[axis])[0]
        block = box(-sides, sides, 2)
        middle = (limb.start + limb.end) / 2
        boxes.append(Mesh((limb.rotation * aligned).apply(block.vertices) + middle, block.triangles))
    return joined(*boxes)


def carry_points(points, limbs, other_limbs):
    """(n, 3) the same places on another doll: as far along the same limb, and on the same side of it."""
    nearest = np.argmin([_signed_distances(limb, points) for limb in limbs.values()], axis=0)
    carried = np.empty_like(points)
    for index, (name, limb) in enumerate(limbs.items()):
        other, on_limb = other_limbs[name], nearest == index
        along, offsets, radii = _limb_coordinates(limb, points[on_limb])
        offsets = offsets @ (limb.rotation * other.rotation.inv()).as_matrix()
        scales = np.interp(along, [0, 1], other.radii) / radii
        carried[on_limb] = other.start + np.outer(along, other.end - other.start) + scales[:, None] * offsets
    return carried


def _limb_coordinates(limb, points):
    """For each point: the share of the way along the limb, the offset from its axis there, and its radius there."""
    reach = limb.end - limb.start
    along = np.clip((points - limb.start) @ reach / (reach @ reach), 0, 1)
    return along, points - limb.start - np.outer(along, reach), np.interp(along, [0, 1], limb.radii)


def _signed_distances(limb, points):
    _, offsets, radii = _limb_coordinates(limb, points)
    return np.linalg.norm(offsets, axis=1) - radii
