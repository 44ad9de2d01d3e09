"""The last adjustments, vertex by vertex on the source's surface: no folds, symmetry, and through the landmarks."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from ...analysis.shape import Shape
from ...analysis.symmetry import TOLERANCE
from ...geometry.landmarks import Landmarks
from ...geometry.primitives import (
    adjacency,
    area_vectors,
    best_by,
    half_edges,
    selection_matrix,
    smoothstep,
    unique_edges,
)
from ...geometry.surface_points import SurfacePoints
from ..shape_pair import ShapePair
from .counterparts import with_counterparts
from .placement import Placement
from .projector import Projector

# Lengths are at unit area.
UNFOLDING_ROUNDS = 12
LOPSIDED = 0.03  # where a match and its mirror image differ by more than this, their mean would be neither
MIRRORED_CLICK = 0.02  # two landmarks this near to being mirror images are taken for such
ONE_SIDED_REACH = 0.08  # how far round any other landmark the map is left unsymmetric
PIN_REACH = 0.015  # of the last correction at a landmark, besides three times its own length


def project(pair: ShapePair, placement: Placement) -> SurfacePoints:
    """A point on the source for each target vertex."""
    vertex_map = VertexMap(*pair.shapes, placement)
    vertex_map.gather()
    vertex_map.unfold()
    if pair.config.symmetry:
        vertex_map.symmetrise(pair.landmarks)
        vertex_map.gather()  # again, as that may have moved a vertex onto the shell beside its own
    vertex_map.pin(pair.landmarks)
    return vertex_map.on_mesh()


class VertexMap:
    """Each target vertex's triangle of the source's surface, and its point there."""

    def __init__(self, source: Shape, target: Shape, placement: Placement) -> None:
        placement, partners = with_counterparts(source, target, placement)
        self.source, self.target, self.projector = source, target, Projector(source, target, placement, partners)
        self.faces, self.points = self.projector(placement.points, np.arange(len(placement.points)))
        self.edges = unique_edges(half_edges(target.surface.faces))[0]
        self.lengths = np.linalg.norm(np.subtract(*target.points[self.edges.T]), axis=1) + 1e-9

    def on_mesh(self) -> SurfacePoints:
        welded_index = self.target.surface.welded_index
        return self.source.surface.on_mesh(self.faces[welded_index], self.points[welded_index], self.source.mesh)

    def gather(self) -> None:
        """Where two of the source's shells touch, keep each vertex on the one that its neighbours are on."""
        parts = self.projector.parts_of(self.faces)
        if (parts[self.edges[:, 0]] == parts[self.edges[:, 1]]).all():
            return
        near = adjacency(self.edges, len(parts)) + sparse.eye_array(len(parts))
        votes = (near @ (near @ (near @ selection_matrix(parts, parts.max() + 1)))).tocoo()
        majority = votes.col[best_by(votes.row, votes.data)]
        # Only from a shell that another of the target's has a claim to: a sculpt's eye rightly lands on a loose one.
        own = self.target.surface.part_of_mesh
        claims = sparse.coo_array((np.ones(len(own)), (parts, own))).tocsr().argmax(axis=1)
        vertices = np.flatnonzero((majority != parts) & (claims[parts] != own))
        self.projector.preferred[vertices] = majority[vertices]
        self._move(vertices, np.zeros(3))

    def unfold(self) -> None:
        """Draw the corners of each face that lies face down towards their neighbours, until it turns over."""
        triangles = self.target.surface.faces
        near = adjacency(self.edges, len(self.points), 1 / self.lengths)
        means = sparse.diags_array(1 / (near.sum(axis=1) + 1e-30)) @ near
        watched = triangles[self.projector.registered[triangles].all(axis=1)]
        suspects = watched
        for _ in range(UNFOLDING_ROUNDS):
            under = self.source.surface.face_normals[self.faces[suspects]].sum(axis=1)
            folded = (area_vectors(self.points, suspects) * under).sum(axis=1) <= 1e-14
            vertices = np.unique(suspects[folded])
            self._move(vertices, 0.7 * (means[vertices] @ self.points - self.points[vertices]))
            moved = np.zeros(len(self.points), bool)
            moved[vertices] = True
            suspects = watched[moved[watched].any(axis=1)]

    def symmetrise(self, landmarks: Landmarks) -> None:
        """Average the match with its mirror image, wherever both meshes are symmetric."""
        if not ((target_mirror := self.target.mirror) and (source_mirror := self.source.mirror)):
            return
        here, surface = self.target.points, self.target.surface
        opposite = surface.on_mesh(*surface.finder.search(target_mirror(here)), self.target.mesh)
        opposite = opposite.renumbered(surface.welded_index)
        moves = (source_mirror(opposite.interpolate(self.points)) - self.points) / 2
        gaps = np.linalg.norm(moves, axis=1)
        if np.median(gaps) > LOPSIDED / 2:  # the planes do not correspond
            return
        asymmetry = np.linalg.norm(opposite.interpolate(here) - target_mirror(here), axis=1)
        weight = 1 - smoothstep(asymmetry, TOLERANCE, 3 * TOLERANCE)
        weight *= 1 - smoothstep(gaps, LOPSIDED / 2, LOPSIDED)
        # A landmark with no mirror image speaks for its own side alone.
        clicks = landmarks.target.interpolate(here)
        if len(clicks) and (alone := cKDTree(clicks).query(target_mirror(clicks))[0] > MIRRORED_CLICK).any():
            both_sides = np.vstack([clicks[alone], target_mirror(clicks[alone])])
            weight *= smoothstep(cKDTree(both_sides).query(here)[0], ONE_SIDED_REACH, 2 * ONE_SIDED_REACH)
        vertices = np.flatnonzero(weight)
        self._move(vertices, (weight[:, None] * moves)[vertices])

    def pin(self, landmarks: Landmarks) -> None:
        """Take the map through each landmark, with its neighbourhood following."""
        if not len(landmarks):
            return
        at = landmarks.target.renumbered(self.target.surface.welded_index)
        part = self.target.surface.part_of_mesh
        self.projector.partners[np.isin(part, part[at.corners])] = -1  # the user has the last word
        goals, clicks = landmarks.source.interpolate(self.source.points), at.interpolate(self.target.points)
        owner = np.zeros(len(self.points), np.int64)
        seeds = at.corners[at.barycentric > 0]
        owner[seeds] = np.nonzero(at.barycentric > 0)[0]
        reach = PIN_REACH + 3 * np.linalg.norm(goals - at.interpolate(self.points), axis=1)
        reach = np.minimum(reach, cKDTree(clicks).query(clicks, [2])[0][:, 0] / 2 + 1e-9)
        paths = adjacency(self.edges, len(self.points), self.lengths)
        distance, _, seed = dijkstra(paths, indices=seeds, min_only=True, return_predecessors=True, limit=reach.max())
        vertices = np.flatnonzero(seed >= 0)
        nearest = owner[seed[vertices]]
        share = 1 - smoothstep(distance[vertices] / reach[nearest], 0, 1)
        for step in (1 / 3, 1 / 2, 1, 1):  # in steps, to follow the surface round a bend
            self._move(vertices, step * share[:, None] * (goals - at.interpolate(self.points))[nearest])

    def _move(self, vertices: np.ndarray, moves: np.ndarray) -> None:
        self.faces[vertices], self.points[vertices] = self.projector(self.points[vertices] + moves, vertices)
