"""A mesh with its polygons, corners and edges, which is where most data lives."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from .closest_points import Finder
from .mesh import Mesh
from .parts import Parts
from .primitives import half_edges, unique_edges


@dataclass(frozen=True, eq=False)
class Polygons:
    """A face's corners are in order, and so are the faces."""

    mesh: Mesh
    corner_vertices: np.ndarray  # (corners,)
    corner_faces: np.ndarray
    corner_edges: np.ndarray  # the edge from each corner to the next
    edges: np.ndarray  # (edges, 2)
    triangle_corners: np.ndarray  # (triangles, 3): the mesh's triangles, as corners

    @classmethod
    def of_triangles(cls, mesh: Mesh) -> "Polygons":
        edges, edge = unique_edges(half_edges(mesh.triangles))
        corners = np.arange(mesh.triangles.size)
        return cls(mesh, mesh.triangles.ravel(), corners // 3, edge, edges, corners.reshape(-1, 3))

    def __getstate__(self) -> dict[str, Any]:
        """For a worker: without what has been cached, some of which cannot be pickled."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def on_corners(self, values: np.ndarray) -> np.ndarray:
        """(corners, d) from values (triangles, 3, d)."""
        gathered = np.zeros((len(self.corner_faces), values.shape[2]), values.dtype)
        gathered[self.triangle_corners] = values
        return gathered

    @cached_property
    def parts(self) -> Parts:
        return Parts(self.mesh)

    @property
    def size(self) -> float:
        return self.parts.size

    @cached_property
    def following(self) -> np.ndarray:
        """(corners,) the next round its face."""
        starts, following = (
            np.flatnonzero(np.diff(self.corner_faces, prepend=-1)),
            np.arange(1, len(self.corner_faces) + 1),
        )
        following[np.append(starts[1:], len(following)) - 1] = starts
        return following

    @cached_property
    def triangle_faces(self) -> np.ndarray:
        return self.corner_faces[self.triangle_corners[:, 0]]

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.mesh.vertices, self.mesh.triangles)
