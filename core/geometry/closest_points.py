"""Closest points on a triangle mesh."""

from copy import copy

import igl
import numpy as np

from .mesh import Mesh
from .primitives import barycentric, clamp_barycentric, in_chunks, lengths
from .surface_points import SurfacePoints, at_corners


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

    def locate(self, points: np.ndarray) -> SurfacePoints:
        """The closest surface point to each."""
        return self.as_surface_points(*self.search(points))

    def as_surface_points(self, faces: np.ndarray, positions: np.ndarray) -> SurfacePoints:
        """From triangles, and a position in each."""
        return SurfacePoints(self.triangles, faces, in_chunks(self._weights, faces, positions))

    def _weights(self, faces: np.ndarray, feet: np.ndarray) -> np.ndarray:
        return clamp_barycentric(barycentric(feet, self.vertices.take(self.triangles[faces], axis=0)))

    def hits(self, origins: np.ndarray, directions: np.ndarray) -> SurfacePoints:
        """The first point on each ray. Its face is -1 if the ray escapes."""
        # libigl takes a ray for parallel where its length times a triangle's area is under 1e-6, so they are long.
        faces, _, shares = self.tree.intersect_ray_first(self.vertices, self.triangles, origins, 1e12 * directions)
        shares[faces < 0] = 0  # it leaves those unset
        return SurfacePoints(self.triangles, faces, np.column_stack([1 - shares.sum(axis=1), shares]))

    def depths(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """How far each ray goes before it hits, or infinity."""
        hits = self.hits(origins, directions)
        return np.where(hits.faces >= 0, lengths(hits.interpolate(self.vertices) - origins), np.inf)

    def project(self, points: np.ndarray) -> np.ndarray:
        """(n, 3) the closest position on the surface to each."""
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

    def locate(self, points: np.ndarray, parts: np.ndarray) -> SurfacePoints:
        return self.finder.locate(points + np.outer(parts, self.step))


def closest_points(points: np.ndarray, vertices: np.ndarray, triangles: np.ndarray) -> SurfacePoints:
    return Finder(vertices, triangles).locate(points)


def at_vertices(mesh: Mesh, vertices: np.ndarray) -> SurfacePoints:
    """Vertices as surface points. One that is in no face gets the closest point that is."""
    corner_of = np.full(len(mesh.vertices), -1)
    corner_of[mesh.triangles.ravel()] = np.arange(mesh.triangles.size)
    points = at_corners(mesh.triangles, corner_of[vertices])
    if (loose := points.faces < 0).any():
        return points.with_rows(loose, closest_points(mesh.vertices[vertices[loose]], mesh.vertices, mesh.triangles))
    return points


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
