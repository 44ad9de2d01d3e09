"""Bring artists' rigs, and meshes with no usable rig, onto the common skeleton."""

import re

import numpy as np

from ...core.geometry.primitives import unit, vertex_normals
from .figure import smoothed
from .skeleton import ROLES, TORSO, Plan, Skeleton, bones, make_skeleton

# The first pattern that is found in a bone's name gives its role. Any other bone is part of the torso.
_PATTERNS = {
    "hand": "hand|palm|wrist|finger|metacarpal|thumb|index|middle|ring|pinky",
    "foot": "foot|toe|ball",
    "forearm": "lowerarm|forearm",
    "upperarm": "upper_?arm",
    "clavicle": "clavicle|shoulder",
    "shin": "lowerleg|shin|calf",
    "thigh": "upperleg|thigh",
    "neck": "neck",
    "head": "head|eye",
}


def biped_skeleton(joints: np.ndarray) -> Skeleton:
    """From the left hip, knee, ankle, shoulder, elbow and wrist, the base of the neck and the skull joint."""
    hip, knee, ankle, shoulder, elbow, wrist, neck, skull = joints
    shin = np.linalg.norm(ankle - knee)
    trunk = [hip * [0, 1, 1], neck, skull, skull + np.array([0, 0, shin / 2])]
    arm = [shoulder, elbow, wrist, wrist + 0.7 * (wrist - elbow)]
    return make_skeleton(Plan.BIPED, trunk, arm, [hip, knee, ankle, ankle - np.array([0, shin / 2, 0])], None)


def role_weights(names: list[str], weights: np.ndarray, vertices: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    """(v, bones) from a biped rig's own (v, names). The torso is divided by height, as spines differ in their bones."""
    gather = np.zeros((len(names), len(ROLES)), np.float32)
    for row, name in enumerate(names):
        role = next((role for role, pattern in _PATTERNS.items() if re.search(pattern, name, re.I)), "hips")
        gather[row, bones(role, side=-1 if re.search(r"[._]r$", name, re.I) else 1)] = 1
    gathered = (weights @ gather).astype(float)
    low, high = skeleton.heads[bones("hips", "neck"), 2]
    height = np.clip(3 * (vertices[:, 2:] - low) / (high - low) - 0.5, 0, 2)
    gathered[:, bones(*TORSO)] = gathered[:, :1] * np.maximum(1 - np.abs(height - np.arange(3)), 0)
    return gathered


def nearest_bone_weights(vertices: np.ndarray, triangles: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    """(v, bones): each vertex goes to the nearest bone that lies behind it, allowing for how thick each bone is."""
    axes = skeleton.tails - skeleton.heads
    offsets = vertices[:, None] - skeleton.heads
    offsets -= np.clip(np.einsum("vbd,bd->vb", offsets, axes) / skeleton.lengths() ** 2, 0, 1)[..., None] * axes
    distance = np.linalg.norm(offsets, axis=2)
    facing = np.einsum("vbd,vd->vb", unit(offsets), smoothed(vertex_normals(vertices, triangles), triangles, 2))
    distance *= 1 + 2 * np.maximum(0.6 - facing, 0)
    distance[:, bones("clavicle")] = np.inf
    nearest = distance.argmin(axis=1)
    radii = np.array([np.median(distance[nearest == b, b]) if b in nearest else 0 for b in range(len(ROLES))])
    return smoothed(np.eye(len(ROLES))[(distance - 0.6 * radii).argmin(axis=1)], triangles, 8)
