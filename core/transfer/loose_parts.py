"""Small loose parts of the target: eyes, teeth and buckles stay rigid, and brows and hair cards follow the skin."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..geometry.closest_points import closest_points
from ..geometry.polygons import Polygons
from ..geometry.primitives import area_vectors, areas, best_by, blend_matrix, mean_by, sum_by, unit
from ..options.transfer import PartMode
from .pair import Pair

# Areas are shares of the whole, and lengths are at unit area.
SMALL = 0.02
TINY = 0.08  # a solid no wider than this is rigid, unless it is long and thin
HUGGING = 0.03  # a part whose vertices are on average this near to a larger one lies on it


@dataclass(frozen=True)
class LooseParts:
    mode: np.ndarray  # (target vertices,) a PartMode, never AUTO
    paired: np.ndarray  # (target vertices,) whether its part is small, and the source has one like it
    hosts: sparse.csr_array | None  # (vertices, vertices): each vertex itself, or the skin that it lies on

    def followed(self, values: Any) -> Any:
        return values if self.hosts is None else self.hosts @ values


def loose_parts(pair: Pair, asked: np.ndarray) -> LooseParts:
    """`asked` (target vertices,) is the user's PartMode. A part takes the highest of its vertices'."""
    target, part = pair.target, pair.target.parts.of_vertex
    mode, share = asked[best_by(part, asked)].astype(np.int64), target.parts.shares
    small = (mode == PartMode.AUTO) & target.parts.are_small & (not pair.exact)
    attached = small | (mode == PartMode.FOLLOW) | (mode == PartMode.RIGID)
    paired, hosts = np.zeros(len(mode), bool), None
    if attached.any():
        skin = target.mesh.triangles[~attached[part[target.mesh.triangles[:, 0]]]]
        skin = skin if len(skin) else target.mesh.triangles
        corners, weights = np.tile(np.arange(len(part))[:, None], 3), np.tile([1.0, 0, 0], (len(part), 1))
        rows = np.flatnonzero(attached[part])
        closest = closest_points(target.mesh.vertices[rows], target.mesh.vertices, skin)
        corners[rows], weights[rows] = closest.corners, closest.barycentric
        gaps = target.mesh.vertices - blend_matrix(corners, weights, len(part)) @ target.mesh.vertices
        below = (gaps * area_vectors(target.mesh.vertices, corners)).sum(axis=1) < 0
        measures = np.column_stack([np.linalg.norm(gaps, axis=1) / target.size, below])
        gap, sunken = mean_by(part, measures, target.parts.vertex_shares + 1e-12, len(mode)).T

        paired = small & _has_counterpart(pair, share)
        guessed = _guessed(target, share, gap < HUGGING, sunken > 0.6)
        mode = np.where(small & ~paired, guessed, mode)
        # A rigid part that stands clear of the rest, such as a toy's hand, keeps its own match.
        own = ~((mode == PartMode.FOLLOW) | ((mode == PartMode.RIGID) & (gap < HUGGING / 2)))[part]
        corners[own] = np.flatnonzero(own)[:, None]
        hosts = blend_matrix(corners, weights, len(part))
    return LooseParts(np.where(mode == PartMode.AUTO, PartMode.MATCH, mode)[part], paired[part], hosts)


def _has_counterpart(pair: Pair, share: np.ndarray) -> np.ndarray:
    """(parts,) whether each is mostly matched with a part of the source of about its own size."""
    source, part = pair.source, pair.target.parts.of_vertex
    ratio = source.parts.shares[source.parts.of_vertex[pair.found.corners[:, 0]]] / (share[part] + 1e-12)
    alike = (ratio > 0.2) & (ratio < 5)
    return np.bincount(part, alike * pair.target.parts.vertex_shares) > 0.6 * share


def _guessed(target: Polygons, share: np.ndarray, hugging: np.ndarray, sunken: np.ndarray) -> np.ndarray:
    """(parts,) a mode for each, from its shape and how it lies."""
    points, triangles, part = target.mesh.vertices / target.size, target.mesh.triangles, target.parts.of_vertex
    weights, count = target.parts.vertex_shares + 1e-12, len(share)
    offsets = points - mean_by(part, points, weights, count)[part]
    spread = mean_by(part, (offsets[:, :, None] * offsets[:, None]).reshape(-1, 9), weights, count)
    _, breadth, length = 3.5 * np.sqrt(np.maximum(np.linalg.eigvalsh(spread.reshape(-1, 3, 3)), 0)).T
    facing = sum_by(
        part[triangles[:, 0]], unit(area_vectors(points, triangles)) * areas(points, triangles)[:, None], count
    )
    solid = np.linalg.norm(facing, axis=1) < 0.6 * share
    rounded, thin = length < 1.5 * breadth, length > 3 * breadth
    rigid = (solid | sunken) & (rounded | ((share < SMALL) & (length < TINY) & (sunken | ~thin)))
    return np.where(rigid, PartMode.RIGID, np.where(hugging & (share < SMALL), PartMode.FOLLOW, PartMode.MATCH))
