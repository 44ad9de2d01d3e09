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
class Pair:
    found: Correspondence
    source: Polygons
    target: Polygons

    @cached_property
    def points(self) -> np.ndarray:
        """(target vertices, 3) on the source."""
        return self.found.carry(self.source.mesh.vertices)

    @cached_property
    def exact(self) -> bool:
        """Whether the target is a copy, vertex for vertex."""
        return self.found.exact

    @cached_property
    def same_corners(self) -> np.ndarray | None:
        """(target corners,) the source's own, if the target is a copy. Nearness could not tell touching faces apart."""
        if not self.exact:
            return None
        source, target, count = self.source, self.target, len(self.source.parts.welded_index)
        same = source.parts.welded_index[self.found.nearest_vertices()]
        ours, theirs = (
            half_edges(triangles) @ [count, 1]
            for triangles in (source.parts.welded_triangles, same[target.mesh.triangles])
        )
        order = ours.argsort()
        found = order[np.searchsorted(ours, theirs, sorter=order).clip(max=len(order) - 1)]
        corners, hits = np.full(len(target.corner_faces), -1), ours[found] == theirs
        corners[target.triangle_corners.ravel()[hits]] = source.triangle_corners.ravel()[found[hits]]
        return corners if (corners >= 0).all() else None

    @cached_property
    def frames(self) -> np.ndarray:
        """(target vertices, 3, 3): how the surface is turned and scaled on its way from the source."""
        return surface_frames(self.points, self.target, self.found.confidence, self.found.mirrored)

    @cached_property
    def under(self) -> np.ndarray:
        """(target faces,) the source triangle under the middle of each."""
        vertices, faces = self.target.corner_vertices, self.target.corner_faces
        if self.same_corners is not None:
            triangle = np.zeros(len(self.source.corner_faces), np.int64)
            triangle[self.source.triangle_corners] = np.arange(len(self.source.triangle_corners))[:, None]
            return triangle[self.same_corners[np.flatnonzero(np.diff(faces, prepend=-1))]]
        middles = mean_by(faces, self.points[vertices], np.ones(len(faces)), faces.max() + 1)
        nearest = best_by(faces, -np.linalg.norm(self.points[vertices] - middles[faces], axis=1))
        return self.landed(middles, vertices[nearest]).faces

    def landed(self, points: np.ndarray, beside: np.ndarray) -> SurfacePoints:
        """The source's surface points for positions that lie between matched ones.

        Each stays on the loose part that the target vertex `beside` it is on: between two points of a shirt, the
        nearest surface may be the skin.
        """
        closest, parts = self.source.finder.locate(points), self.source.parts
        wanted = parts.of_triangle[self.found.faces[beside]]
        if len(astray := np.flatnonzero(parts.of_triangle[closest.faces] != wanted)):
            return closest.with_rows(astray, parts.finder.locate(points[astray], wanted[astray]))
        return closest
