"""Project the target's vertices onto the source, each on the right side of a lip, an eyelid or a pair of fingers."""

from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ...analysis.shape import Shape
from ...analysis.surface import Surface
from ...geometry.closest_points import Finder, PartFinder, closest_within
from ...geometry.primitives import area_vectors, best_by, vertex_normals
from .placement import Placement

# At unit area: how much further a vertex will go to avoid a surface that faces the other way, and to avoid changing
# between the body and a small loose part such as an eye.
FACING = 0.008
LOOSENESS = 0.004
_CANDIDATES = 20


class Projector:
    """Points are in the source surface's space. What has been registered lands only where registration looked."""

    def __init__(self, source: Shape, target: Shape, placement: Placement, partners: np.ndarray) -> None:
        """`partners` is the loose part of the source that each vertex must land on, or -1."""
        self.source, self.registered, surface = source, placement.registered, source.surface
        self.normals = _agreeing_normals(surface, target.surface, placement.points)
        target_surface = target.surface
        self.smallness = target_surface.smallness[target_surface.fine_of_mesh]
        # A sculpt has its eyes in its one surface, and they must be free to land on the source's loose ones.
        own = np.vstack([target_surface.fine.points[target_surface.smallness > 0.5], target_surface.boundaries.points])
        self.wariness = np.where(cKDTree(own).query(target_surface.fine.points)[0] < 0.03, 1, 0.1)[
            target_surface.fine_of_mesh
        ]
        self.face_clusters = surface.fine_of[surface.triangles[:, 0]]
        self.partners = partners
        self.preferred = np.full(len(partners), -1)  # likewise, but only if it is near
        self.is_covered = placement.covered[surface.parents]

    def __call__(self, points: np.ndarray, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For these target vertices, at these points: triangles of the source's surface, and the points in them."""
        surface = self.source.surface
        faces, closest = surface.finder.search(points)
        if len(rows := np.flatnonzero(self.registered[vertices] & ~self.is_covered[faces])):
            found, others = self._on_covered.search(points[rows])
            found = np.flatnonzero(self.is_covered)[found]
            # A hidden layer is avoided, but not the hidden fold of the same sheet, such as the inside of an eyelid.
            layer = self.parts_of(found) != self.parts_of(faces[rows])
            further, nearer = (np.linalg.norm(one - points[rows], axis=1) for one in (others, closest[rows]))
            layer |= further < 3 * nearer
            faces[rows[layer]], closest[rows[layer]] = found[layer], others[layer]
        if len(rows := np.flatnonzero(self._is_wrong_part(self.partners[vertices], faces))):
            faces[rows], closest[rows] = self._by_part.search(points[rows], self.partners[vertices[rows]])
        if len(suspects := np.flatnonzero(self._mismatch(vertices, faces) > 0.2 * FACING)):
            faces[suspects], closest[suspects] = self._search_by_likeness(
                points[suspects], vertices[suspects], faces[suspects]
            )
        return faces, closest

    def parts_of(self, faces: np.ndarray) -> np.ndarray:
        return self.source.surface.part[self.face_clusters[faces]]

    def _search_by_likeness(
        self, points: np.ndarray, vertices: np.ndarray, nearest: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        keys = np.column_stack([points, FACING / 2 * self.normals[vertices], LOOSENESS * self.smallness[vertices]])
        faces = np.column_stack([nearest, self._tree.query(keys, _CANDIDATES, eps=0.3)[1]]).ravel()
        rows = np.repeat(np.arange(len(points)), _CANDIDATES + 1)
        corners = self._corners(faces)
        closest = np.einsum("nk,nkd->nd", closest_within(points[rows], corners), corners)
        best = best_by(rows, -np.linalg.norm(closest - points[rows], axis=1) - self._mismatch(vertices[rows], faces))
        return faces[best], closest[best]

    def _mismatch(self, vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
        surface = self.source.surface
        facing = (self.normals[vertices] * surface.face_normals[faces]).sum(axis=1)
        unlike = np.abs(self.smallness[vertices] - surface.smallness[self.face_clusters[faces]])
        unwanted, forbidden = (self._is_wrong_part(parts[vertices], faces) for parts in (self.preferred, self.partners))
        unlike = self.wariness[vertices] * unlike + 2 * unwanted
        return forbidden + FACING * np.maximum(0.2 - facing, 0) + LOOSENESS * unlike

    def _is_wrong_part(self, parts: np.ndarray, faces: np.ndarray) -> np.ndarray:
        return (parts >= 0) & (parts != self.parts_of(faces))

    def _corners(self, faces: np.ndarray) -> np.ndarray:
        return self.source.surface.vertices[self.source.surface.triangles[faces]]

    @cached_property
    def _on_covered(self) -> Finder:
        return Finder(self.source.surface.vertices, self.source.surface.triangles[self.is_covered])

    @cached_property
    def _by_part(self) -> PartFinder:
        surface = self.source.surface
        return PartFinder(surface.vertices, surface.triangles, surface.part[self.face_clusters])

    @cached_property
    def _tree(self) -> cKDTree:
        surface = self.source.surface
        centres = sum(surface.vertices[corner] for corner in surface.triangles.T) / 3
        keys = [centres, FACING / 2 * surface.face_normals, LOOSENESS * surface.smallness[self.face_clusters]]
        return cKDTree(np.column_stack(keys), balanced_tree=False)


def _agreeing_normals(source: Surface, target: Surface, points: np.ndarray) -> np.ndarray:
    """The target's normals at these points. A sheet that is hardly seen may have been wound inside out on either mesh.

    So one that mostly faces against the source is taken the other way round.
    """
    rows = np.arange(0, len(target.faces), -(-len(target.faces) // 50_000))
    under = source.face_normals[source.finder.search(points[target.faces[rows]].mean(axis=1))[0]]
    vectors = area_vectors(points, target.faces[rows])
    along, total = (
        np.bincount(target.sheet[rows], one, target.sheet.max() + 1)
        for one in ((vectors * under).sum(axis=1), np.linalg.norm(vectors, axis=1))
    )
    return vertex_normals(
        points, np.where((along < -0.3 * total)[target.sheet, None], target.faces[:, ::-1], target.faces)
    )
