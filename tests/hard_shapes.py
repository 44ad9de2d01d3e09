"""The pairs that the filter's authors match from two points, made from the demo's bodies, with known answers."""

import igl
import numpy as np
from meshkin import Mesh
from meshkin.core.geometry.primitives import smoothstep
from meshkin.core.geometry.rotations import rotation_between
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from shapes import only, sphere, true_match


def silhouette(body, columns=90):
    """Its outline from the front, as a sheet in the plane y = 0 that faces -Y."""
    grid, triangles = igl.triangulated_grid(columns, columns)
    points = np.insert(grid * np.ptp(body.vertices, axis=0).max() + body.vertices.min(axis=0)[::2], 1, 0, axis=1)
    shadow = igl.upsample(body.vertices * [1, 0, 1], body.triangles)[0]
    inside = cKDTree(shadow).query(points)[0] < 0.6 * np.ptp(body.vertices, axis=0).max() / columns
    return only(Mesh(points, triangles), inside[triangles].all(axis=1))[0]


def hand_on_hip(woman):
    """With her left hand sunk into her hip, remeshed as one solid; and where each vertex is on her."""
    points = woman.vertices
    elbow, hand = points[np.abs(points[:, 0] - 0.34) < 0.01].mean(axis=0), points[points[:, 0] > 0.5].mean(axis=0)
    turn = Rotation.from_matrix(rotation_between(hand - elbow, [0.2, -0.04, 0.9] - elbow)).as_rotvec()
    share = smoothstep(points[:, 0], 0.29, 0.39)
    bent = Rotation.from_rotvec(share[:, None] * turn).apply(points - elbow) + elbow
    axes = [np.arange(low - 0.03, high + 0.03, 0.015) for low, high in zip(bent.min(0), bent.max(0), strict=True)]
    grid = np.column_stack([part.ravel(order="F") for part in np.meshgrid(*axes, indexing="ij")])
    depth = igl.signed_distance(grid, bent, woman.triangles, igl.SIGNED_DISTANCE_TYPE_UNSIGNED)[0]
    depth[igl.fast_winding_number(bent, woman.triangles, grid) > 0.5] *= -1
    fused = Mesh(*igl.marching_cubes(depth - 0.002, grid, *map(len, axes))[:2])
    return fused, true_match(Mesh(bent, woman.triangles), fused.vertices).carry(points)


def starfish(lengths, girth, levels):
    """A ball drawn out into five arms, and the vertex at the tip of each."""
    ball = sphere(levels)
    angles = np.radians([90, 10, -60, -120, 170])
    arms = np.column_stack([np.cos(angles), np.zeros(5), np.sin(angles)])
    nearness = ball.vertices @ arms.T
    reach = 1 + (np.exp((nearness - 1) / girth**2) * lengths).sum(axis=1, keepdims=True)
    return Mesh(ball.vertices * reach, ball.triangles), nearness.argmax(axis=0)
