"""Elementary facts about triangles and vectors."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

_CHUNK = 16_384  # rows


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each row at length 1; a zero row stays zero."""
    return vectors / np.maximum(lengths(vectors)[..., None], 1e-30)


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Along the last axis. On short rows it is several times quicker than `np.linalg.norm`."""
    return np.sqrt(np.einsum("...d,...d->...", vectors, vectors))


def smoothstep(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 up to `low` and 1 from `high`, with no corner between."""
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def matvec(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(n, 3): each of the vectors through its own matrix."""
    return np.einsum("nij,nj->ni", matrices, vectors)


def side_lengths(corners: np.ndarray) -> np.ndarray:
    """(triangles, 3) from (triangles, 3, any): the distance from each corner to the next."""
    return lengths(corners - np.roll(corners, -1, axis=1))


def area_vectors(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(triangles, 3): each normal, as long as its triangle's area."""

    def of(rows: np.ndarray) -> np.ndarray:
        a, b, c = (vertices.take(corner, axis=0) for corner in rows.T)
        return np.cross(b - a, c - a) / 2

    return in_chunks(of, triangles)


def areas(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    return in_chunks(lambda rows: lengths(area_vectors(vertices, rows)), triangles)


def in_chunks(work: Callable[..., np.ndarray], *tables: np.ndarray) -> np.ndarray:
    """The same as `work(*tables)`, for work that goes row by row. Its scratch arrays then stay in the cache."""
    if len(tables[0]) <= _CHUNK:
        return work(*tables)
    starts = range(0, len(tables[0]), _CHUNK)
    return np.concatenate([work(*(table[start : start + _CHUNK] for table in tables)) for start in starts])


def onto_vertices(values: np.ndarray, triangles: np.ndarray, count: int) -> np.ndarray:
    """Share each triangle's value equally among its corners."""
    return (blend_matrix(triangles, np.full(triangles.shape, 1 / 3), count).T @ values).astype(float)


def vertex_areas(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    return np.bincount(triangles.ravel(), np.repeat(areas(vertices, triangles) / 3, 3), len(vertices))


def vertex_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    return unit(onto_vertices(area_vectors(vertices, triangles), triangles, len(vertices)))


def half_edges(triangles: np.ndarray) -> np.ndarray:
    """(3 * triangles, 2): row `3 t + k` runs from corner `k` of triangle `t` to the next corner."""
    return triangles.take([0, 1, 1, 2, 2, 0], axis=1).reshape(-1, 2)


def edge_keys(triangles: np.ndarray) -> np.ndarray:
    """For each half-edge, a number that only those of the same edge share. Its high 32 bits are the lower end."""
    following = triangles.take([1, 2, 0], axis=1)
    return (np.minimum(triangles, following).astype(np.int64) << 32 | np.maximum(triangles, following)).ravel()


def unique_edges(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct undirected edges, lower end first, and for each pair its edge."""
    low, high = np.minimum(*pairs.T).astype(np.int64), np.maximum(*pairs.T)
    base = high.max(initial=0) + 1
    keys, edge = np.unique(low * base + high, return_inverse=True)
    return np.column_stack(np.divmod(keys, base)), edge


def adjacency(edges: np.ndarray, count: int, weights: np.ndarray | None = None) -> sparse.csr_array:
    """The symmetric (count, count) matrix of a graph; repeated edges add up."""
    weights = np.ones(len(edges)) if weights is None else weights
    upper = sparse.csr_array((weights, tuple(edges.T.astype(np.int32))), shape=(count, count))
    return upper + upper.T


def laplacian(weights: sparse.csr_array) -> sparse.csr_array:
    """The positive semi-definite Laplacian of an adjacency matrix."""
    return sparse.diags_array(weights.sum(axis=1), format="csr") - weights


def components(edges: np.ndarray, count: int) -> np.ndarray:
    """The connected component of each of `count` points, numbered from 0."""
    graph = sparse.csr_array((np.ones(len(edges)), tuple(edges.T.astype(np.int32))), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def blend_matrix(indices: np.ndarray, weights: np.ndarray, count: int) -> sparse.csr_array:
    """(rows, count): row `r` blends the points `indices[r]` by `weights[r]`."""
    rows, width = indices.shape
    starts = np.arange(0, rows * width + 1, width)
    return sparse.csr_array((weights.flatten(), indices.flatten(), starts), shape=(rows, count))


def selection_matrix(indices: np.ndarray, count: int) -> sparse.csr_array:
    """(rows, count): row `r` has a 1 in the column `indices[r]`."""
    return blend_matrix(indices[:, None], np.ones((len(indices), 1)), count)


def sum_by(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The sum of the rows of `values` that carry each label."""
    return _by(labels, np.ones(len(labels)), count) @ values


def _by(labels: np.ndarray, weights: np.ndarray, count: int) -> sparse.csc_array:
    return sparse.csc_array((weights, labels, np.arange(len(labels) + 1)), shape=(count, len(labels)))


def mean_by(labels: np.ndarray, values: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """The weighted mean of the rows of `values` that carry each label."""
    total = np.maximum(np.bincount(labels, weights, count), 1e-300)
    return _by(labels, weights, count) @ values / total[:, None]


def best_by(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each label in use, in ascending order, the index of its highest score."""
    best, first = np.full(count := labels.max(initial=-1) + 1, -np.inf), np.full(count, len(labels))
    np.maximum.at(best, labels, scores := scores.astype(float))
    winners = np.flatnonzero(~(scores < best[labels]))
    np.minimum.at(first, labels[winners], winners)
    return first[first < len(labels)]


def barycentric(points: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """The weights of `points` (n, 3) in the planes of `corners` (n, 3, 3). They are negative outside a triangle."""
    first, second, spoke = (one - corners[:, 0] for one in (corners[:, 1], corners[:, 2], points))
    normal = np.cross(first, second)
    sides = np.cross(spoke, second), np.cross(first, spoke), normal
    b, c, total = (np.einsum("nd,nd->n", side, normal)[:, None] for side in sides)
    return np.divide(np.hstack([total - b - c, b, c]), total, out=np.full((len(b), 3), 1 / 3), where=total > 0)


def clamp_barycentric(weights: np.ndarray) -> np.ndarray:
    """Barycentric weights with rounding's small excursions taken back into the triangle."""
    weights = np.maximum(weights, 0)
    return weights / (weights @ np.ones((3, 1)))
