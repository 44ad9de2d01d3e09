"""Colours, creases, custom normals and any other attribute, each by a rule that suits its type and domain."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.closest_points import closest_within
from ..geometry.polygons import Polygons
from ..geometry.primitives import area_vectors, best_by, matvec, sum_by, unit
from .pair import MatchedPair, face_means

_INSET = 0.02  # how far into its face a corner looks, to see which side of a border it is on
_PLAIN = np.cos(np.radians(6))  # a custom normal this near to the face's or the smooth one was not an artist's choice
_SHARED = 0.9999  # the cosine from which a vertex's corners have one normal. Those that differ are only facets
_LEAST_EDITED = 0.25  # the share of edited normals from which they are carried; fewer are an importer's noise
_MOST_SAMPLES = 64  # along one marked edge
_CANDIDATES = 4  # the nearest samples, whose edges are tried for each edge of the target
_PARALLEL = 0.8  # the cosine from which an edge runs along another
# Against an edge's length: how far it may be from a marked one. More would thicken a crease, and less would break it.
_EDGE_TOLERANCE, _EXACT_EDGE_TOLERANCE = 0.5, 1e-3


@dataclass(frozen=True)
class Attribute:
    name: str
    domain: Literal["POINT", "EDGE", "FACE", "CORNER"]
    kind: str  # the host's name for its type
    values: np.ndarray  # (elements, d)
    blends: bool  # whether a mean of two values means anything: not for flags, labels and rotations


class AttributeCarrier:
    def __init__(self, pair: MatchedPair) -> None:
        self.pair = pair

    def __call__(self, attribute: Attribute) -> Attribute:
        pair, values = self.pair, attribute.values
        match attribute.domain:
            case "FACE":
                return replace(attribute, values=values[pair.source.triangle_faces[pair.face_triangles]])
            case "EDGE":
                return replace(attribute, values=self._on_edges(values))
            case "POINT":
                corners, weights = pair.match.corners, pair.match.barycentric
            case "CORNER":
                corners, weights = self._corners
        if attribute.blends:
            return replace(attribute, values=np.einsum("nk,nkd->nd", weights, values[corners]))
        return replace(attribute, values=values[corners[np.arange(len(corners)), weights.argmax(axis=1)]])

    def normals(self, custom: np.ndarray) -> np.ndarray | None:
        """(target corners, 3): the target's own smooth normals, bent as the source's (source corners, 3) have been.

        None if they are only what the surface gives anyway, as importers leave them.
        """
        source, target = self.pair.source, self.pair.target
        smooth, flat = (one * np.sign((one * custom).sum()) for one in _natural_normals(source))
        is_bent = np.maximum((custom * smooth).sum(axis=1), (custom * flat).sum(axis=1)) < _PLAIN
        vertices = source.parts.welded_index[source.corner_vertices]
        vertex_means = unit(sum_by(vertices, custom, len(source.mesh.vertices)))
        is_shared = (custom * vertex_means[vertices]).sum(axis=1) > _SHARED
        if (is_bent & is_shared).mean() < _LEAST_EDITED:
            return None
        carried = self(Attribute("", "CORNER", "", np.hstack([custom - smooth, smooth]), blends=True)).values
        bends, source_normals = carried[:, :3], carried[:, 3:]
        frames = self.pair.frames[target.corner_vertices]
        rotations = frames / np.abs(np.linalg.det(frames))[:, None, None] ** (1 / 3)
        target_normals = _natural_normals(target)[0]
        facing = np.sign((target_normals * matvec(rotations, source_normals)).sum())
        return unit(target_normals * facing + matvec(rotations, bends))

    @cached_property
    def _corners(self) -> tuple[np.ndarray, np.ndarray]:
        """For each corner of the target, three of the source and their weights."""
        pair = self.pair
        vertices, faces = pair.target.corner_vertices, pair.target.corner_faces
        if pair.same_corners is not None:
            return pair.same_corners[:, None], np.ones((len(faces), 1))
        points = pair.points[vertices]
        middles = face_means(pair.target, points)[faces]
        triangles = pair.project(points + _INSET * (middles - points), vertices).faces
        weights = closest_within(points, pair.source.mesh.vertices[pair.source.mesh.triangles[triangles]])
        return pair.source.triangle_corners[triangles], weights

    def _on_edges(self, values: np.ndarray) -> np.ndarray:
        """A target edge takes the value of a marked source edge that it runs along, and otherwise zero."""
        source, target = self.pair.source, self.pair.target
        carried = np.zeros((len(target.edges), values.shape[1]), values.dtype)
        marked = np.flatnonzero(values.any(axis=1))
        if not len(marked):
            return carried
        lines = source.mesh.vertices[source.edges[marked]]
        edges = self.pair.points[target.edges]
        rows, near = _nearby_segments(edges, lines)
        errors = _segment_errors(edges[rows], lines[near])
        best = best_by(rows, -errors)
        best = best[errors[best] < (_EXACT_EDGE_TOLERANCE if self.pair.exact else _EDGE_TOLERANCE)]
        carried[rows[best]] = values[marked[near[best]]]
        return carried


def _nearby_segments(edges: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of pairs of an edge and a line that are near each other. Both are segments (n, 2, 3)."""
    spans = lines[:, 1] - lines[:, 0]
    line_lengths = np.linalg.norm(spans, axis=1)
    edge_lengths = np.linalg.norm(edges[:, 1] - edges[:, 0], axis=1)
    # Samples along the lines, about as close as the edges' ends are.
    counts = np.clip(np.ceil(line_lengths / (np.median(edge_lengths) + 1e-30)), 1, _MOST_SAMPLES).astype(int)
    line = np.repeat(np.arange(len(lines)), counts)
    along = (np.arange(len(line)) - np.searchsorted(line, line) + 0.5) / counts[line]
    tree = cKDTree(lines[line, 0] + along[:, None] * spans[line])
    middles = edges.mean(axis=1)
    rows = np.flatnonzero(tree.query(middles)[0] < edge_lengths + line_lengths.max() / _MOST_SAMPLES)
    near = line[tree.query(middles[rows], range(1, min(_CANDIDATES, len(line)) + 1))[1]]
    return np.repeat(rows, near.shape[1]), near.ravel()


def _segment_errors(edges: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """(n,) how far each edge is from lying on its line, against its own length; infinite if it runs across."""
    spans = lines[:, 1] - lines[:, 0]
    edge_lengths = np.linalg.norm(edges[:, 1] - edges[:, 0], axis=1)
    spokes, direction = edges - lines[:, :1], unit(spans)
    along = (spokes * direction[:, None]).sum(axis=2)
    aside = np.linalg.norm(spokes - along[..., None] * direction[:, None], axis=2).max(axis=1)
    middle = along.mean(axis=1)
    overshoot = np.abs(middle - middle.clip(0, np.linalg.norm(spans, axis=1)))
    errors = (aside + 2 * overshoot) / (edge_lengths + 1e-30)
    errors[np.abs(along[:, 1] - along[:, 0]) < _PARALLEL * edge_lengths] = np.inf
    return errors


def _natural_normals(mesh: Polygons) -> tuple[np.ndarray, np.ndarray]:
    """(corners, 3) twice: shaded smooth, with faces weighted by their angles as Blender does, and shaded flat."""
    points, faces, triangles = mesh.mesh.vertices, mesh.corner_faces, mesh.parts.welded_triangles
    flat = unit(sum_by(mesh.triangle_faces, area_vectors(points, mesh.mesh.triangles), faces.max() + 1))
    sides = unit(np.roll(points[triangles], -1, axis=1) - points[triangles])
    angles = np.arccos(np.clip(-(sides * np.roll(sides, 1, axis=1)).sum(axis=2), -1, 1))
    shares = (angles[..., None] * flat[mesh.triangle_faces, None]).reshape(-1, 3)
    smooth = unit(sum_by(triangles.ravel(), shares, len(points)))
    return smooth[mesh.parts.welded_index[mesh.corner_vertices]], flat[faces]
