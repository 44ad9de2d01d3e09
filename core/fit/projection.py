"""Put the target's vertices down on the source, each on the right side of a lip, a lid or a pair of fingers."""

from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..geometry import area_vectors, best_by, unit, vertex_normals
from ..shape import Shape
from ..surface.closest import Finder, closest_within
from .placement import Placement

# At unit area: how much further a vertex will go to avoid a surface that faces the other way, and to avoid changing
# between the main skin and a small loose part such as an eye.
FACING = 0.008
LOOSENESS = 0.004
_CANDIDATES = 12


class Projector:
    """Points are in the source surface's space. What has been fitted lands only where the fit was looking."""

    def __init__(self, source: Shape, target: Shape, placement: Placement) -> None:
        self.source, self.fitted, surface = source, placement.fitted, source.surface
        self.normals = vertex_normals(placement.points, target.surface.faces)
        self.looseness = target.surface.looseness[target.surface.node_of_mesh]
        self.face_normals = unit(area_vectors(surface.vertices, surface.triangles))
        self.face_looseness = surface.looseness[surface.node_of[surface.triangles[:, 0]]]
        self.landing = np.flatnonzero(placement.landing[surface.parents])
        self.on_landing = Finder(surface.vertices, surface.triangles[self.landing])

    def __call__(self, points: np.ndarray, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For these target vertices, at these points: triangles of the source's surface, and the points in them."""
        fitted = self.fitted[vertices]
        faces, feet = np.zeros(len(points), np.int64), np.zeros_like(points)
        found, feet[fitted] = self.on_landing.search(points[fitted])
        faces[fitted] = self.landing[found]
        if not fitted.all():
            faces[~fitted], feet[~fitted] = self._anywhere.search(points[~fitted])
        if len(suspects := np.flatnonzero(self._mismatch(vertices, faces) > 0.2 * FACING)):
            faces[suspects], feet[suspects] = self._likest(points[suspects], vertices[suspects], faces[suspects])
        return faces, feet

    def _likest(self, points: np.ndarray, vertices: np.ndarray, nearest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keys = np.column_stack([points, FACING / 2 * self.normals[vertices], LOOSENESS * self.looseness[vertices]])
        faces = np.column_stack([nearest, self._tree.query(keys, _CANDIDATES, eps=0.3)[1]]).ravel()
        rows = np.repeat(np.arange(len(points)), _CANDIDATES + 1)
        corners = self._corners(faces)
        feet = np.einsum("nk,nkd->nd", closest_within(points[rows], corners), corners)
        best = best_by(rows, -np.linalg.norm(feet - points[rows], axis=1) - self._mismatch(vertices[rows], faces))
        return faces[best], feet[best]

    def _mismatch(self, vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
        facing = (self.normals[vertices] * self.face_normals[faces]).sum(axis=1)
        return FACING * np.maximum(0.2 - facing, 0) + LOOSENESS * np.abs(
            self.looseness[vertices] - self.face_looseness[faces]
        )

    def _corners(self, faces: np.ndarray) -> np.ndarray:
        return self.source.surface.vertices[self.source.surface.triangles[faces]]

    @cached_property
    def _anywhere(self) -> Finder:
        surface = self.source.surface
        return (
            self.on_landing
            if len(self.landing) == len(surface.triangles)
            else Finder(surface.vertices, surface.triangles)
        )

    @cached_property
    def _tree(self) -> cKDTree:
        centres = sum(self.source.surface.vertices[corner] for corner in self.source.surface.triangles.T) / 3
        keys = [centres, FACING / 2 * self.face_normals, LOOSENESS * self.face_looseness]
        return cKDTree(np.column_stack(keys), balanced_tree=False)
