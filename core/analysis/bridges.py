"""Join loose parts where they touch or come closest, and tie hidden layers to what covers them."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.clusters import Clusters, voronoi
from ..geometry.primitives import adjacency, components, unique_edges, unit

_HOP = 0.03  # at unit area


def bridge_parts(clusters: Clusters, spacing: float) -> Clusters:
    """The clusters, about `spacing` apart, with edges added until they are all connected."""
    while (part := components(clusters.edges, len(clusters))).any():
        gap, other = _nearest_in_another_part(clusters.points, part)
        narrowest = np.full(part.max() + 1, np.inf)
        np.minimum.at(narrowest, part, gap)
        near = np.flatnonzero(gap <= np.maximum(narrowest[part] + spacing / 4, spacing))
        edges, _ = unique_edges(np.column_stack([near, other[near]]))
        width = np.sqrt(clusters.areas[edges].min(axis=1, keepdims=True))
        borders = width * unit(clusters.points[edges[:, 1]] - clusters.points[edges[:, 0]])
        clusters = replace(
            clusters, edges=np.vstack([clusters.edges, edges]), borders=np.vstack([clusters.borders, borders])
        )
    return clusters


def covering_clusters(clusters: Clusters, visible: np.ndarray) -> np.ndarray:
    """For each cluster, the visible one that it follows, counted among the visible.

    A hop through space costs extra, so an armpit follows its own edge, while a torso follows the shirt over it.
    """
    seen, hidden = np.flatnonzero(visible), np.flatnonzero(~visible)
    gap, cover = cKDTree(clusters.points[seen]).query(clusters.points[hidden])
    hops = adjacency(np.column_stack([hidden, seen[cover]]), len(clusters), 2 * gap + _HOP)
    return voronoi(clusters.paths().maximum(hops), seen)


def _nearest_in_another_part(points: np.ndarray, part: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distance and index. Two parts' numbers differ in some bit, so one search for each bit finds every pair."""
    gap, other = np.full(len(points), np.inf), np.zeros(len(points), np.int64)
    for bit in range(int(part.max()).bit_length()):
        halves = [np.flatnonzero((part >> bit) & 1 == value) for value in (0, 1)]
        for here, there in (halves, halves[::-1]):
            distance, index = cKDTree(points[there]).query(points[here])
            closer = distance < gap[here]
            gap[here[closer]], other[here[closer]] = distance[closer], there[index[closer]]
    return gap, other
