"""Vertices that have landed on the wrong side of a narrow gap, such as on the other lip. Shape keys show which."""

from collections.abc import Sequence

import numpy as np

from ...geometry.primitives import components, half_edges, lengths, unique_edges
from ..loose_parts import LooseParts
from ..pair import Pair

_STEEPER = 3.0  # a key tears an edge that it strains this many times more than the source is strained there
_SLIGHT = 0.1  # of a key's longest offset: a step that does not show
_ISLAND = 0.01  # of a loose part's area


def strays(pair: Pair, parts: LooseParts, keys: Sequence[np.ndarray]) -> np.ndarray:
    """(target vertices,) whether each would be torn from its neighbours, and so should move as they do."""
    target, count = pair.target, len(pair.target.parts.welded_index)
    if pair.exact:
        return np.zeros(count, bool)
    edges = unique_edges(half_edges(target.parts.welded_triangles))[0]
    torn = _torn(pair, edges, keys)
    island = components(edges[~torn], count)
    cut_off = np.bincount(island[target.parts.welded_index], target.parts.vertex_shares, count)[island]
    cut_off = (
        cut_off < _ISLAND * np.bincount(target.parts.of_vertex, target.parts.vertex_shares)[target.parts.of_vertex]
    )
    outvoted = 2 * np.bincount(edges[torn].ravel(), minlength=count) > np.bincount(edges.ravel(), minlength=count)
    # A lid that has an eyeball of its own has no business on the source's.
    lands = pair.source.parts.of_vertex[pair.found.corners[:, 0]]
    taken = np.bincount(lands, target.parts.vertex_shares * parts.paired) > 0.5 * np.bincount(
        lands, target.parts.vertex_shares
    )
    return (cut_off | outvoted)[target.parts.welded_index] | (taken[lands] & ~parts.paired)


def _torn(pair: Pair, edges: np.ndarray, keys: Sequence[np.ndarray]) -> np.ndarray:
    source, blend, corners = (
        pair.source,
        pair.found.blend().astype(np.float32),
        pair.source.parts.welded_index[pair.found.corners],
    )
    own = unique_edges(half_edges(source.parts.welded_triangles))[0]
    own_spans = lengths(np.subtract(*source.mesh.vertices[own.T])) + 1e-9 * source.size
    spans = lengths(np.subtract(*pair.target.mesh.vertices[edges.T])) * source.size / pair.target.size
    spans, torn = np.maximum(spans, lengths(np.subtract(*pair.points[edges.T]))), np.zeros(len(edges), bool)
    for offsets in keys:
        moved = blend @ offsets
        moving = np.flatnonzero(np.logical_or(*moved.any(axis=1)[edges.T]))
        steps = lengths(np.subtract(*moved[edges[moving].T]))
        large = steps > _SLIGHT * lengths(offsets).max()
        if len(suspects := moving[large]):
            strain = np.zeros(len(offsets))
            np.maximum.at(strain, own, (lengths(np.subtract(*offsets[own.T])) / own_spans)[:, None])
            torn[suspects] |= steps[large] > _STEEPER * spans[suspects] * strain[corners[edges[suspects]]].max((1, 2))
    return torn
