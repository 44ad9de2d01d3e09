"""Vertices that are matched to the wrong side of a narrow gap, such as to the other lip. Shape keys show which."""

from collections.abc import Sequence

import numpy as np

from ...geometry.polygons import Polygons
from ...geometry.primitives import components, half_edges, lengths, unique_edges
from ..loose_parts import LooseParts
from ..pair import MatchedPair

_STEEPER = 3.0  # a key tears an edge that it strains this many times more than the source is strained there
_SLIGHT = 0.1  # of a key's longest offset: a step that does not show
_ISLAND = 0.01  # of a loose part's area: a smaller piece that is torn off is mismatched, and a larger one is a lip


def find_outliers(pair: MatchedPair, parts: LooseParts, keys: Sequence[np.ndarray]) -> np.ndarray:
    """(target vertices,) whether each would be torn from its neighbours, and so should move as they do."""
    target, count = pair.target.parts, len(pair.target.mesh.vertices)
    if pair.exact:
        return np.zeros(count, bool)
    edges = _welded_edges(pair.target)
    torn = _find_torn_edges(pair, edges, keys)
    island = components(edges[~torn], count)
    island_shares = np.bincount(island[target.welded_index], target.vertex_shares, count)
    cut_off = island_shares[island] < _ISLAND * target.shares[target.of_vertex]
    mostly_torn = 2 * np.bincount(edges[torn].ravel(), minlength=count) > np.bincount(edges.ravel(), minlength=count)
    return (cut_off | mostly_torn)[target.welded_index] | _on_others_counterpart(pair, parts.paired)


def _on_others_counterpart(pair: MatchedPair, paired: np.ndarray) -> np.ndarray:
    """(target vertices,) whether each is on another part's counterpart, as an eyelid on the source's eyeball."""
    masses = pair.target.parts.vertex_shares
    is_counterpart = np.bincount(pair.source_parts, masses * paired) > 0.5 * np.bincount(pair.source_parts, masses)
    return is_counterpart[pair.source_parts] & ~paired


def _find_torn_edges(pair: MatchedPair, edges: np.ndarray, keys: Sequence[np.ndarray]) -> np.ndarray:
    """(edges,) whether any key strains each of these edges of the target far more than it does the source."""
    source, target = pair.source, pair.target
    blend = pair.match.blend().astype(np.float32)
    corners = source.parts.welded_index[pair.match.corners]
    source_edges = _welded_edges(source)
    source_spans = _differences(source.mesh.vertices, source_edges) + 1e-9 * source.size
    spans = _differences(target.mesh.vertices, edges) * source.size / target.size
    spans = np.maximum(spans, _differences(pair.points, edges))
    torn = np.zeros(len(edges), bool)
    for offsets in keys:
        moves = blend @ offsets
        moving = np.flatnonzero(np.logical_or(*moves.any(axis=1)[edges.T]))
        steps = _differences(moves, edges[moving])
        large = steps > _SLIGHT * lengths(offsets).max()
        suspects = moving[large]
        if len(suspects):
            strain = np.zeros(len(offsets))
            np.maximum.at(strain, source_edges, (_differences(offsets, source_edges) / source_spans)[:, None])
            source_strain = strain[corners[edges[suspects]]].max(axis=(1, 2))
            torn[suspects] |= steps[large] > _STEEPER * spans[suspects] * source_strain
    return torn


def _welded_edges(mesh: Polygons) -> np.ndarray:
    return unique_edges(half_edges(mesh.parts.welded_triangles))[0]


def _differences(vectors: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(edges,) the distance between the vectors at each one's ends."""
    return lengths(np.subtract(*vectors[edges.T]))
