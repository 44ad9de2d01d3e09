"""Colours, creases, custom normals and any other attribute, each by a rule that suits its type and domain."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.closest_points import closest_within
from ..geometry.polygons import Polygons
from ..geometry.primitives import area_vectors, best_by, matvec, mean_by, sum_by, unit
from .pair import Pair

_INSET = 0.02  # how far into its face a corner looks, to see which side of a border it is on
_PLAIN = np.cos(np.radians(6))  # a custom normal this near to the face's or the smooth one was not an artist's choice


@dataclass(frozen=True)
class Attribute:
    name: str
    domain: Literal["POINT", "EDGE", "FACE", "CORNER"]
    kind: str  # the host's name for its type
    values: np.ndarray  # (elements, d)
    blends: bool  # whether a mean of two values means anything: not for flags, labels and rotations


class AttributeCarrier:
    def __init__(self, pair: Pair) -> None:
        self.pair = pair

    def __call__(self, attribute: Attribute) -> Attribute:
        pair, values = self.pair, attribute.values
        match attribute.domain:
            case "FACE":
                return replace(attribute, values=values[pair.source.triangle_faces[pair.under]])
            case "EDGE":
                return replace(attribute, values=self._on_edges(values))
            case "POINT":
                corners, weights = pair.found.corners, pair.found.barycentric
            case "CORNER":
                corners, weights = self._corners
        if attribute.blends:
            return replace(attribute, values=np.einsum("nk,nkd->nd", weights, values[corners]))
        return replace(attribute, values=values[corners[np.arange(len(corners)), weights.argmax(axis=1)]])

    def normals(self, custom: np.ndarray) -> np.ndarray | None:
        """(target corners, 3): the target's own smooth normals, bent as the source's (source corners, 3) have been.

        None if they are only what the surface gives anyway, as importers leave them.
        """
        pair, (smooth, flat) = self.pair, _natural_normals(self.pair.source)
        smooth, flat = (one * np.sign((one * custom).sum()) for one in (smooth, flat))
        edited = np.maximum((custom * smooth).sum(axis=1), (custom * flat).sum(axis=1)) < _PLAIN
        vertices = pair.source.parts.welded_index[
            pair.source.corner_vertices
        ]  # those that differ round a vertex are only facets
        edited &= (custom * unit(sum_by(vertices, custom, len(pair.source.parts.welded_index)))[vertices]).sum(
            axis=1
        ) > 0.9999
        if edited.mean() < 0.25:
            return None
        bends = self(Attribute("", "CORNER", "", np.hstack([custom - smooth, smooth]), blends=True)).values
        frames, own = pair.frames[pair.target.corner_vertices], _natural_normals(pair.target)[0]
        frames = frames / np.abs(np.linalg.det(frames))[:, None, None] ** (1 / 3)
        return unit(own * np.sign((own * matvec(frames, bends[:, 3:])).sum()) + matvec(frames, bends[:, :3]))

    @cached_property
    def _corners(self) -> tuple[np.ndarray, np.ndarray]:
        """For each corner of the target, three of the source and their weights."""
        pair, vertices, faces = self.pair, self.pair.target.corner_vertices, self.pair.target.corner_faces
        if pair.same_corners is not None:
            return pair.same_corners[:, None], np.ones((len(faces), 1))
        points = pair.points[vertices]
        middles = mean_by(faces, points, np.ones(len(faces)), faces.max() + 1)[faces]
        triangles = pair.landed(points + _INSET * (middles - points), vertices).faces
        weights = closest_within(points, pair.source.mesh.vertices[pair.source.mesh.triangles[triangles]])
        return pair.source.triangle_corners[triangles], weights

    def _on_edges(self, values: np.ndarray) -> np.ndarray:
        """A target edge takes the value of a marked source edge that it runs along, and otherwise zero."""
        source, target = self.pair.source, self.pair.target
        carried = np.zeros((len(target.edges), values.shape[1]), values.dtype)
        if not len(marked := np.flatnonzero(values.any(axis=1))):
            return carried
        lines, ends = source.mesh.vertices[source.edges[marked]], self.pair.points[target.edges]
        spans, lengths = lines[:, 1] - lines[:, 0], np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
        # Samples along the marked edges, about as close as the target's vertices are.
        counts = np.clip(np.ceil(np.linalg.norm(spans, axis=1) / (np.median(lengths) + 1e-30)), 1, 64).astype(int)
        line = np.repeat(np.arange(len(marked)), counts)
        along = (np.arange(len(line)) - np.searchsorted(line, line) + 0.5) / counts[line]
        tree = cKDTree(lines[line, 0] + along[:, None] * spans[line])
        rows = np.flatnonzero(tree.query(ends.mean(axis=1))[0] < lengths + np.linalg.norm(spans, axis=1).max() / 64)
        near = line[tree.query(ends[rows].mean(axis=1), range(1, min(4, len(line)) + 1))[1]]
        rows, near = np.repeat(rows, near.shape[1]), near.ravel()
        spokes, direction = ends[rows] - lines[near, :1], unit(spans[near])
        ahead = (spokes * direction[:, None]).sum(axis=2)
        aside = np.linalg.norm(spokes - ahead[..., None] * direction[:, None], axis=2).max(axis=1)
        beyond = np.abs(ahead.mean(axis=1) - ahead.mean(axis=1).clip(0, np.linalg.norm(spans[near], axis=1)))
        misfit = (aside + 2 * beyond) / (lengths[rows] + 1e-30)
        misfit[np.abs(ahead[:, 1] - ahead[:, 0]) < 0.8 * lengths[rows]] = np.inf
        best = best_by(rows, -misfit)
        best = best[misfit[best] < (1e-3 if self.pair.exact else 0.5)]
        carried[rows[best]] = values[marked[near[best]]]
        return carried


def _natural_normals(mesh: Polygons) -> tuple[np.ndarray, np.ndarray]:
    """(corners, 3) twice: shaded smooth, with faces weighted by their angles as Blender does, and shaded flat."""
    points, faces = mesh.mesh.vertices, mesh.corner_faces
    flat = unit(sum_by(mesh.triangle_faces, area_vectors(points, mesh.mesh.triangles), faces.max() + 1))
    sides = unit(np.roll(points[mesh.parts.welded_triangles], -1, axis=1) - points[mesh.parts.welded_triangles])
    angles = np.arccos(np.clip(-(sides * np.roll(sides, 1, axis=1)).sum(axis=2), -1, 1))
    shares = (angles[..., None] * flat[mesh.triangle_faces, None]).reshape(-1, 3)
    return unit(sum_by(mesh.parts.welded_triangles.ravel(), shares, len(points)))[
        mesh.parts.welded_index[mesh.corner_vertices]
    ], flat[faces]
