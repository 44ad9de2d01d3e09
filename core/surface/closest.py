"""Closest points on a triangle mesh."""

import igl
import numpy as np

from ..geometry import barycentric, inside


def closest_points(points: np.ndarray, vertices: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the nearest triangle and the barycentric weights (n, 3) of the nearest place in it."""
    _, faces, feet = igl.point_mesh_squared_distance(
        np.ascontiguousarray(points, float), np.ascontiguousarray(vertices, float), np.ascontiguousarray(triangles)
    )
    return faces, inside(barycentric(feet, vertices[triangles[faces]]))
