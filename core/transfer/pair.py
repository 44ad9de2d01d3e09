"""A match with its two meshes, and what every kind of transfer wants to know of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.polygons import Polygons
from ..geometry.primitives import best_by, half_edges, mean_by
from ..geometry.surface_points import SurfacePoints
from ..matching.correspondence import Correspondence
from .frames import surface_frames


@dataclass(frozen=True, eq=False)
class MatchedPair:
    match: Correspondence
    source: Polygons
    target: Polygons

    @cached_property
    def points(self) -> np.ndarray:
        """(target vertices, 3) on the source."""
        return self.match.carry(self.source.mesh.vertices)

    @property
    def exact(self) -> bool:
        """Whether the target is a copy, vertex for vertex."""
        return self.match.exact

    @cached_property
    def source_parts(self) -> np.ndarray:
        """(target vertices,) the loose part of the source that each is matched into."""
        return self.source.parts.of_vertex[self.match.corners[:, 0]]

    @cached_property
    def same_corners(self) -> np.ndarray | None:
        """(target corners,) the source's own, if the target is a copy. Nearness could not tell touching faces apart."""
        if not self.exact:
            return None
        source, target = self.source, self.target
        source_vertices = source.parts.welded_index[self.match.nearest_vertices()]
        to_key = [len(source.mesh.vertices), 1]
        source_keys = half_edges(source.parts.welded_triangles) @ to_key
        target_keys = half_edges(source_vertices[target.mesh.triangles]) @ to_key
        order = source_keys.argsort()
        candidates = order[np.searchsorted(source_keys, target_keys, sorter=order).clip(max=len(order) - 1)]
        hits = source_keys[candidates] == target_keys
        corners = np.full(len(target.corner_faces), -1)
        corners[target.triangle_corners.ravel()[hits]] = source.triangle_corners.ravel()[candidates[hits]]
        return corners if (corners >= 0).all() else None

    @cached_property
    def frames(self) -> np.ndarray:
        """(target vertices, 3, 3): how the surface is rotated and scaled on its way from the source."""
        return surface_frames(self.points, self.target, self.match.confidence, self.match.mirrored)

    @cached_property
    def face_triangles(self) -> np.ndarray:
        """(target faces,) the source triangle under the middle of each."""
        vertices, faces = self.target.corner_vertices, self.target.corner_faces
        if self.same_corners is not None:
            triangle = np.zeros(len(self.source.corner_faces), np.int64)
            triangle[self.source.triangle_corners] = np.arange(len(self.source.triangle_corners))[:, None]
            first_corners = np.flatnonzero(np.diff(faces, prepend=-1))
            return triangle[self.same_corners[first_corners]]
        middles = face_means(self.target, self.points[vertices])
        nearest = best_by(faces, -np.linalg.norm(self.points[vertices] - middles[faces], axis=1))
        return self.project(middles, vertices[nearest]).faces

    def project(self, points: np.ndarray, beside: np.ndarray) -> SurfacePoints:
        """The source's surface points for positions (n, 3) that lie between matched ones.

        Each stays on the loose part that the target vertex `beside` it is on: between two points of a shirt, the
        nearest surface may be the body.
        """
        closest = self.source.finder.locate(points)
        parts = self.source.parts
        wanted = parts.of_triangle[self.match.faces[beside]]
        elsewhere = np.flatnonzero(parts.of_triangle[closest.faces] != wanted)
        if not len(elsewhere):
            return closest
        return closest.with_rows(elsewhere, parts.finder.locate(points[elsewhere], wanted[elsewhere]))


def face_means(mesh: Polygons, values: np.ndarray) -> np.ndarray:
    """(faces, d) from values (corners, d)."""
    faces = mesh.corner_faces
    return mean_by(faces, values, np.ones(len(faces)), faces.max() + 1)
