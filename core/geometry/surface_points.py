"""Points on a mesh's surface."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .primitives import blend_matrix


class SurfacePoint(NamedTuple):
    """One of `SurfacePoints`, as users give a landmark: a triangle of a mesh, and the weights of its three corners."""

    triangle: int
    barycentric: Sequence[float]


@dataclass(frozen=True, eq=False)
class SurfacePoints:
    """They name vertices and no positions, so they hold for the mesh in any pose."""

    triangles: np.ndarray  # (t, 3) all of the mesh's
    faces: np.ndarray  # (n,) the triangle that each point is in
    barycentric: np.ndarray  # (n, 3) the weights of its corners

    @classmethod
    def between(cls, corners: np.ndarray, barycentric: np.ndarray) -> "SurfacePoints":
        """Each among three vertices (n, 3), where the mesh's triangles are not at hand."""
        return cls(corners, np.arange(len(corners)), barycentric)

    def __len__(self) -> int:
        return len(self.faces)

    def __getitem__(self, rows: np.ndarray) -> "SurfacePoints":
        return SurfacePoints(self.triangles, self.faces[rows], self.barycentric[rows])

    def __iter__(self) -> Iterator[SurfacePoint]:
        return map(SurfacePoint, self.faces.tolist(), map(tuple, self.barycentric.tolist()))

    @cached_property
    def corners(self) -> np.ndarray:
        """(n, 3) the vertices that the weights belong to."""
        return self.triangles[self.faces]

    def blend(self, vertex_count: int) -> sparse.csr_array:
        """(n, vertices): the interpolation as a matrix."""
        return blend_matrix(self.corners, self.barycentric, vertex_count)

    def interpolate(self, values: np.ndarray) -> np.ndarray:
        """(n, d) from values (vertices, d)."""
        return self.blend(len(values)) @ values

    def nearest_vertices(self) -> np.ndarray:
        """(n,) the corner with the largest weight."""
        return self.triangles[self.faces, self.barycentric.argmax(axis=1)]

    def are_vertices(self) -> np.ndarray:
        """(n,) whether each is a vertex itself."""
        return self.barycentric.max(axis=1, initial=0) > 1 - 1e-9

    def renumbered(self, new_index: np.ndarray) -> "SurfacePoints":
        """For a mesh in which vertex `v` is `new_index[v]`."""
        return SurfacePoints.between(new_index[self.corners], self.barycentric)

    def with_rows(self, rows: np.ndarray, others: "SurfacePoints") -> "SurfacePoints":
        """With these rows replaced by other points of the same triangles."""
        faces, barycentric = self.faces.copy(), self.barycentric.copy()
        faces[rows], barycentric[rows] = others.faces, others.barycentric
        return SurfacePoints(self.triangles, faces, barycentric)


def at_corners(triangles: np.ndarray, corners: np.ndarray) -> SurfacePoints:
    """Corner `3 t + k` is corner `k` of triangle `t`."""
    return SurfacePoints(triangles, corners // 3, np.eye(3)[corners % 3])
