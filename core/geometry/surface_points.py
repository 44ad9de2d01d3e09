"""Points on a mesh's surface."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .closest_points import closest_points
from .mesh import Mesh
from .primitives import areas, blend_matrix


class SurfacePoint(NamedTuple):
    """A triangle of a mesh, and the weights of its three corners."""

    triangle: int
    barycentric: Sequence[float]


@dataclass(frozen=True)
class SurfacePoints:
    """Each a blend of three vertices, so that it holds for any mesh that has them."""

    corners: np.ndarray  # (n, 3)
    weights: np.ndarray  # (n, 3)

    def __len__(self) -> int:
        return len(self.corners)

    def __getitem__(self, rows: np.ndarray) -> "SurfacePoints":
        return SurfacePoints(self.corners[rows], self.weights[rows])

    def of(self, values: np.ndarray) -> np.ndarray:
        """(n, d) from values (vertices, d)."""
        return blend_matrix(self.corners, self.weights, len(values)) @ values

    def nearest_vertices(self) -> np.ndarray:
        return self.corners[np.arange(len(self)), self.weights.argmax(axis=1)]

    def on_vertices(self) -> np.ndarray:
        """(n,) whether each is a vertex itself."""
        return self.weights.max(axis=1, initial=0) > 1 - 1e-9


def at_vertices(mesh: Mesh, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A triangle and weights for each vertex. One in no face gets the nearest point that is."""
    corner = np.full(len(mesh.vertices), -1)
    corner[mesh.triangles.ravel()] = np.arange(mesh.triangles.size)
    faces, weights = corner[vertices] // 3, np.eye(3)[corner[vertices] % 3]
    if (loose := faces < 0).any():
        faces[loose], weights[loose] = closest_points(mesh.vertices[vertices[loose]], mesh.vertices, mesh.triangles)
    return faces, weights


def even_samples(mesh: Mesh, count: int) -> tuple[np.ndarray, SurfacePoints]:
    """Places spread evenly over the area, the same on every run, and the triangle of each."""
    rng, weights = np.random.default_rng(0), areas(mesh.vertices, mesh.triangles)
    faces = rng.choice(len(weights), count, p=weights / weights.sum())
    return faces, SurfacePoints(mesh.triangles[faces], rng.dirichlet(np.ones(3), count))
