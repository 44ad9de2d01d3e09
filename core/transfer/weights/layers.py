"""The body takes the weights of the clothes over it. Even a small difference lets it poke through at a bent joint."""

import numpy as np
from scipy import sparse

from ...geometry.polygons import Polygons
from ...geometry.primitives import lengths, smoothstep, vertex_normals
from ..loose_parts import LAYER_SHARE
from ..pair import MatchedPair

_NEAR = 0.015, 0.03  # at unit area: the gap up to which a layer leads the one below, and from which it does not
_ALIKE = 0.8, 1.4  # the same for the difference of their weights, of 2 at most: hair does not lead the back it lies on
_ROUNDS = 4  # each goes half way, so that a lining and the body that face each other meet
_SKEW = np.array([3e-3, 5e-3, 7e-3])  # a ray can slip through a vertex, and clothes are often an inflated body
_RAY_START = 1e-5  # at unit area: off the surface, so that a ray does not hit its own vertex


def follow_outer_layers(pair: MatchedPair, weights: sparse.csr_array) -> sparse.csr_array:
    """For weights (target vertices, bones). Where the source has layers too, its own weights for them are kept."""
    rows, covers, share = _find_covered(pair.target)
    if not len(rows):
        return weights
    covered_on_source = _find_covered(pair.source)[0]
    share *= ~np.isin(pair.match.corners[rows, 0], covered_on_source)
    share *= 1 - smoothstep(abs(covers @ weights - weights[rows]).sum(axis=1), *_ALIKE)
    pull = sparse.csr_array((share, (rows, np.arange(len(rows)))), shape=(weights.shape[0], len(rows)))
    for step in [0.5] * _ROUNDS + [1]:
        weights = weights + step * pull @ (covers @ weights - weights[rows])
    return sparse.csr_array(weights)


def _find_covered(mesh: Polygons) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """The vertices of large parts that lie under another, the blend for the point over each, and 1 if that is near."""
    points, part = mesh.mesh.vertices, mesh.parts.of_vertex
    is_layer = mesh.parts.shares > LAYER_SHARE
    if is_layer.sum() < 2:
        return np.zeros(0, np.int64), sparse.csr_array((0, len(points))), np.zeros(0)
    rows = np.flatnonzero(is_layer[part])
    normals = vertex_normals(points, mesh.parts.welded_triangles)[mesh.parts.welded_index[rows]] + _SKEW
    hits = mesh.finder.hits(points[rows] + _RAY_START * mesh.size * normals, normals)
    covers = hits.blend(len(points))
    outer_part = part[hits.corners[:, 0]]
    gaps = lengths(covers @ points - points[rows]) / mesh.size
    kept = np.flatnonzero((hits.faces >= 0) & (outer_part != part[rows]) & is_layer[outer_part] & (gaps < _NEAR[1]))
    return rows[kept], covers[kept], 1 - smoothstep(gaps[kept], *_NEAR)
