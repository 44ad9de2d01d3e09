"""A surface as small clusters and the borders between them. Merging clusters gives the same thing again, coarser.

Every level is made here: by `grid_clustering` from vertices, and by `lloyd_clustering` from a finer level.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from .primitives import (
    adjacency,
    area_vectors,
    best_by,
    components,
    half_edges,
    in_chunks,
    lengths,
    mean_by,
    onto_vertices,
    sum_by,
    unique_edges,
    unit,
)


@dataclass(frozen=True)
class Clusters:
    points: np.ndarray  # (n, 3) centroids
    normals: np.ndarray  # (n, 3) mean normals: short where a cluster wraps round something thin
    areas: np.ndarray  # (n,)
    edges: np.ndarray  # (e, 2) neighbours
    borders: np.ndarray  # (e, 3) as long as the shared border, pointing across it from the first to the second

    def __len__(self) -> int:
        return len(self.points)

    def lengths(self) -> np.ndarray:
        """(e,) the distance between neighbours' centroids."""
        return lengths(self.points[self.edges[:, 1]] - self.points[self.edges[:, 0]]) + 1e-9

    def paths(self) -> sparse.csr_array:
        """The graph that geodesic distances are measured on."""
        return self._paths

    @cached_property
    def _paths(self) -> sparse.csr_array:
        return adjacency(self.edges, len(self), self.lengths())

    def conductances(self) -> np.ndarray:
        """(e,) finite-volume Laplacian weights: the shared border's length over the distance across it."""
        shortest = 0.3 * np.sqrt(self.areas.mean())  # two centroids can all but coincide, as on a thin plate
        return np.linalg.norm(self.borders, axis=1) / np.maximum(self.lengths(), shortest) + 1e-3

    def blur(self, values: np.ndarray, rounds: int) -> np.ndarray:
        """Values on the clusters, averaged with their neighbours' so many times."""
        flat = values.reshape(len(values), -1)
        for _ in range(rounds):
            flat = self._averaging @ flat
        return flat.reshape(values.shape)

    @cached_property
    def _averaging(self) -> sparse.csr_array:
        near = adjacency(self.edges, len(self), self.conductances())
        near += sparse.diags_array(near.sum(axis=1) / 3 + 1e-12)
        return sparse.diags_array(1 / near.sum(axis=1)) @ near

    def merge(self, labels: np.ndarray) -> "Clusters":
        """One cluster for each label. Borders add as vectors, so their zigzag cancels and any tessellation agrees."""
        count = labels.max() + 1
        ends = labels[self.edges]
        crossing = ends[:, 0] != ends[:, 1]
        ends = ends[crossing]
        edges, edge = unique_edges(ends)
        borders = self.borders[crossing] * np.sign(ends[:, 1:] - ends[:, :1])
        return Clusters(
            mean_by(labels, self.points, self.areas, count),
            mean_by(labels, self.normals, self.areas, count),
            np.bincount(labels, self.areas),
            edges,
            sum_by(edge, borders, len(edges)),
        )

    def subset(self, kept: np.ndarray) -> "Clusters":
        """The clusters where the mask `kept` holds."""
        inner = kept[self.edges].all(axis=1)
        edges = (np.cumsum(kept) - 1)[self.edges[inner]]
        return Clusters(self.points[kept], self.normals[kept], self.areas[kept], edges, self.borders[inner])


def vertex_clusters(vertices: np.ndarray, triangles: np.ndarray) -> Clusters:
    """Each vertex's barycentric dual cell. Every vertex must be in a triangle; an edge is listed once a side."""
    vectors = area_vectors(vertices, triangles)
    areas = onto_vertices(np.linalg.norm(vectors, axis=1), triangles, len(vertices)) + 1e-20
    corners = vertices[triangles]
    inward = corners.mean(axis=1, keepdims=True) - (corners + np.roll(corners, -1, axis=1)) / 2
    borders = np.cross(inward, unit(vectors)[:, None]).reshape(-1, 3)
    normals = onto_vertices(vectors, triangles, len(vertices)) / areas[:, None]
    return Clusters(vertices, normals, areas, half_edges(triangles), borders)


def grid_coordinates(points: np.ndarray, spacing: float) -> np.ndarray:
    """In boxes of a grid. It is off-centre, as models put whole loops of vertices on x = 0."""
    return points / spacing + 0.37


def grid_boxes(points: np.ndarray, spacing: float) -> np.ndarray:
    """(points,) a number for each one's box. Boxes a million apart may share one."""
    return np.floor(grid_coordinates(points, spacing)).astype(np.int64) @ [1, 2**20, 2**40]


def grid_clustering(triangles: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Label the vertices that share a box and are connected inside it, so that nearby sheets stay apart."""

    def within_a_box(rows: np.ndarray) -> np.ndarray:
        edges = half_edges(rows)
        return edges[boxes[edges[:, 0]] == boxes[edges[:, 1]]]

    return components(in_chunks(within_a_box, triangles), len(boxes))


def lloyd_clustering(fine: Clusters, seeds: np.ndarray, rounds: int) -> tuple[np.ndarray, np.ndarray]:
    """Geodesic Voronoi regions, evened out by Lloyd's rounds: their seeds, and the label of each fine cluster."""
    labels = voronoi(fine.paths(), seeds)
    for _ in range(rounds):
        seeds = central_members(fine, labels)
        labels = voronoi(fine.paths(), seeds)
    return seeds, labels


def central_members(fine: Clusters, labels: np.ndarray) -> np.ndarray:
    """For each label, the fine cluster that is nearest to the middle of those that have it."""
    coordinates = sampling_coordinates(fine)
    offsets = coordinates - mean_by(labels, coordinates, fine.areas, labels.max() + 1)[labels]
    return best_by(labels, -np.linalg.norm(offsets, axis=1))


def sampling_coordinates(clusters: Clusters) -> np.ndarray:
    """(clusters, 6). With the normal mixed in, the two faces of something thin each get samples."""
    return np.hstack([clusters.points, 0.008 * clusters.normals])


def voronoi(paths: sparse.csr_array, seeds: np.ndarray) -> np.ndarray:
    """For each point of a connected graph, the position in `seeds` of the nearest one."""
    rank = np.zeros(paths.shape[0], np.int64)
    rank[seeds] = np.arange(len(seeds))
    return rank[dijkstra(paths, indices=seeds, min_only=True, return_predecessors=True)[2]]
