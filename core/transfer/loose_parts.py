"""Small loose parts of the target: eyes, teeth and buckles stay rigid, and brows and hair cards follow the body."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..geometry.closest_points import closest_points
from ..geometry.polygons import Polygons
from ..geometry.primitives import area_vectors, areas, best_by, blend_matrix, mean_by, sum_by, unit
from ..options.transfer import PartMode
from .pair import MatchedPair

# Areas are shares of the whole, and lengths are at unit area.
LAYER_SHARE = 0.02  # a larger part may be a layer of clothing, which has weights of its own
_TINY = 0.08  # a solid no wider than this is rigid, unless it is long and thin
_CLOSE = 0.03  # a part whose vertices are on average this near to the body lies on it
_SUNKEN = 0.6  # with this share of its area below the body's surface, a part is set in it
_SOLID = 0.6  # a part whose mean normal is shorter than this encloses something; a sheet's has length 1
_ROUND, _THIN = 1.5, 3  # its length against its breadth: below the first it is a ball, and above the second a strand
_DEVIATIONS = 3.5  # the length of an even rod, in standard deviations
_LIKE_SIZE = 0.2, 5  # a counterpart's area against the part's. Wider would pair a button with the coat under it
_MOSTLY = 0.6  # the share of a part that must be matched into such counterparts


@dataclass(frozen=True)
class LooseParts:
    mode: np.ndarray  # (target vertices,) a PartMode, never AUTO
    paired: np.ndarray  # (target vertices,) whether its part is small, and has a counterpart on the source
    hosts: sparse.csr_array | None  # (vertices, vertices): each vertex itself, or the point of the body under it

    def follow_body(self, values: Any) -> Any:
        """The values (vertices, d), with those of the parts that lie on the body read from under them."""
        return values if self.hosts is None else self.hosts @ values


def classify_parts(pair: MatchedPair, asked: np.ndarray) -> LooseParts:
    """`asked` (target vertices,) is the user's PartMode. A part takes the highest of its vertices'."""
    target, part = pair.target, pair.target.parts.of_vertex
    mode = asked[best_by(part, asked)].astype(np.int64)
    small = (mode == PartMode.AUTO) & target.parts.are_small & (not pair.exact)
    attached = small | (mode == PartMode.FOLLOW) | (mode == PartMode.RIGID)
    paired = np.zeros(len(mode), bool)
    hosts = None
    if attached.any():
        corners, weights = _points_on_body(target, attached)
        gap, sunken = _measure_gaps(target, corners, weights)
        paired = small & _has_counterpart(pair)
        mode = np.where(small & ~paired, _guess_modes(target, gap < _CLOSE, sunken > _SUNKEN), mode)
        # A rigid part that stands clear of the rest, such as a toy's hand, keeps its own match.
        follows = (mode == PartMode.FOLLOW) | ((mode == PartMode.RIGID) & (gap < _CLOSE / 2))
        free = np.flatnonzero(~follows[part])
        corners[free] = free[:, None]
        hosts = blend_matrix(corners, weights, len(part))
    mode = np.where(mode == PartMode.AUTO, PartMode.MATCH, mode)
    return LooseParts(mode[part], paired[part], hosts)


def part_means(mesh: Polygons, values: np.ndarray) -> np.ndarray:
    """(parts, d): the mean of values (vertices, d) over each loose part's area."""
    return mean_by(mesh.parts.of_vertex, values, vertex_masses(mesh), len(mesh.parts.shares))


def part_covariances(mesh: Polygons, spokes: np.ndarray) -> np.ndarray:
    """(parts, 3, 3), from each vertex's offset (vertices, 3) from its part's middle."""
    return part_means(mesh, (spokes[:, :, None] * spokes[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)


def vertex_masses(mesh: Polygons) -> np.ndarray:
    """(vertices,) shares of the area. None is 0, so that a part with no faces has a mean too."""
    return mesh.parts.vertex_shares + 1e-12


def _points_on_body(target: Polygons, attached: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Corners and weights (vertices, 3): the body's closest point for the `attached` parts, or else the vertex."""
    vertices, triangles = target.mesh.vertices, target.mesh.triangles
    body = triangles[~attached[target.parts.of_triangle]]
    rows = np.flatnonzero(attached[target.parts.of_vertex])
    closest = closest_points(vertices[rows], vertices, body if len(body) else triangles)
    corners = np.tile(np.arange(len(vertices))[:, None], 3)
    weights = np.tile([1.0, 0, 0], (len(vertices), 1))
    corners[rows], weights[rows] = closest.corners, closest.barycentric
    return corners, weights


def _measure_gaps(target: Polygons, corners: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(2, parts): each one's mean distance from those points of the body, and the share of it that is below them."""
    vertices = target.mesh.vertices
    gaps = vertices - blend_matrix(corners, weights, len(vertices)) @ vertices
    below = (gaps * area_vectors(vertices, corners)).sum(axis=1) < 0
    return part_means(target, np.column_stack([np.linalg.norm(gaps, axis=1) / target.size, below])).T


def _has_counterpart(pair: MatchedPair) -> np.ndarray:
    """(parts,) whether each is mostly matched into parts of the source of about its own size.

    A `Correspondence` does not say which parts the matcher paired, so this reads it off the map. It is the one
    place where a transfer decides that: all else goes by `LooseParts.paired`.
    """
    parts = pair.target.parts
    ratio = pair.source.parts.shares[pair.source_parts] / (parts.shares[parts.of_vertex] + 1e-12)
    alike = (ratio > _LIKE_SIZE[0]) & (ratio < _LIKE_SIZE[1])
    return np.bincount(parts.of_vertex, alike * parts.vertex_shares) > _MOSTLY * parts.shares


def _guess_modes(target: Polygons, close: np.ndarray, sunken: np.ndarray) -> np.ndarray:
    """(parts,) a mode for each, from its shape and how it lies."""
    points, triangles = target.mesh.vertices / target.size, target.mesh.triangles
    share = target.parts.shares
    spokes = points - part_means(target, points)[target.parts.of_vertex]
    variances = np.maximum(np.linalg.eigvalsh(part_covariances(target, spokes)), 0)
    _, breadth, length = _DEVIATIONS * np.sqrt(variances).T
    normals = unit(area_vectors(points, triangles)) * areas(points, triangles)[:, None]
    solid = np.linalg.norm(sum_by(target.parts.of_triangle, normals, len(share)), axis=1) < _SOLID * share
    rounded = length < _ROUND * breadth
    thin = length > _THIN * breadth
    tiny = (share < LAYER_SHARE) & (length < _TINY)
    rigid = (solid | sunken) & (rounded | (tiny & (sunken | ~thin)))
    follows = close & (share < LAYER_SHARE)
    return np.where(rigid, PartMode.RIGID, np.where(follows, PartMode.FOLLOW, PartMode.MATCH))
