"""Closest points on a triangle mesh."""

from copy import copy

import igl
import numpy as np

from .primitives import barycentric, in_chunks, inside, lengths


class Finder:
    """Prepares once, for any number of searches."""

    def __init__(self, vertices: np.ndarray, triangles: np.ndarray) -> None:
        self.vertices, self.triangles = np.ascontiguousarray(vertices, float), np.ascontiguousarray(triangles, np.int64)
        self.tree = igl.AABB()
        self.tree.init(self.vertices, self.triangles)

    def rewound(self, triangles: np.ndarray) -> "Finder":
        """For the same triangles with their corners in another order, which the tree holds for too."""
        other = copy(self)
        other.triangles = np.ascontiguousarray(triangles, np.int64)
        return other

    def __call__(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each point, the nearest triangle and the barycentric weights (n, 3) of the nearest place in it."""
        faces, feet = self.search(points)
        return faces, in_chunks(self._weights, faces, feet)

    def _weights(self, faces: np.ndarray, feet: np.ndarray) -> np.ndarray:
        return inside(barycentric(feet, self.vertices.take(self.triangles[faces], axis=0)))

    def hits(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first triangle on each ray, or -1, and the weights there."""
        # libigl takes a ray for parallel where its length times a triangle's area is under 1e-6, so they are long.
        faces, _, shares = self.tree.intersect_ray_first(self.vertices, self.triangles, origins, 1e12 * directions)
        shares[faces < 0] = 0  # it leaves those unset
        return faces, np.column_stack([1 - shares.sum(axis=1), shares])

    def depths(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """How far each ray goes before it hits, or infinity."""
        faces, weights = self.hits(origins, directions)
        ends = np.einsum("nk,nkd->nd", weights, self.vertices[self.triangles[faces]])
        return np.where(faces >= 0, lengths(ends - origins), np.inf)

    def feet(self, points: np.ndarray) -> np.ndarray:
        return self.search(points)[1]

    def search(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest triangles, and the nearest points in them."""
        if not len(points):
            return np.zeros(0, np.int64), np.zeros((0, 3))
        return self.tree.squared_distance(self.vertices, self.triangles, np.ascontiguousarray(points, float))[1:]


class PartFinder:
    """Searches one loose part for each point. The parts are set far apart, so that one tree serves them all."""

    def __init__(self, vertices: np.ndarray, triangles: np.ndarray, parts: np.ndarray) -> None:
        """`parts` is each triangle's."""
        own = np.zeros(len(vertices))
        own[triangles] = parts[:, None]
        self.step = np.array([8 * np.ptp(vertices[triangles[:, 0]], axis=0).max(), 0, 0])
        self.finder = Finder(vertices + np.outer(own, self.step), triangles)

    def search(self, points: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        faces, feet = self.finder.search(points + np.outer(parts, self.step))
        return faces, feet - np.outer(parts, self.step)


def closest_points(points: np.ndarray, vertices: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return Finder(vertices, triangles)(points)


def closest_within(points: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """The weights (n, 3) of the place nearest to each point (n, 3) in its own triangle (n, 3, 3)."""
    weights = barycentric(points, corners)
    outside = np.flatnonzero(weights.min(axis=1) < 0)
    sides, spokes = np.roll(corners[outside], -1, axis=1) - corners[outside], points[outside, None] - corners[outside]
    along = np.clip((sides * spokes).sum(axis=2) / ((sides**2).sum(axis=2) + 1e-300), 0, 1)
    side = ((spokes - along[..., None] * sides) ** 2).sum(axis=2).argmin(axis=1)
    along = along[np.arange(len(side)), side, None]
    weights[outside] = (1 - along) * np.eye(3)[side] + along * np.eye(3)[(side + 1) % 3]
    return weights
