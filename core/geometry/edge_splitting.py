"""Split long edges, so that a low-poly mesh has vertices wherever it has area."""

import numpy as np

from .primitives import half_edges, side_lengths, unique_edges

# A sliver that is n times too long becomes about n ** _GROWTH triangles.
_GROWTH = 1.6
_MOST_TRIANGLES = 400_000


def affordable_length(vertices: np.ndarray, triangles: np.ndarray) -> float:
    """The shortest that edges can be split to. It matters only for wires and slivers, which are long for their area."""
    return float((side_lengths(vertices[triangles]).max(axis=1) ** _GROWTH).sum() / _MOST_TRIANGLES) ** (1 / _GROWTH)


def split_long_edges(
    vertices: np.ndarray, triangles: np.ndarray, longest: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same surface with no edge over `longest`: vertices (the given ones first), triangles, and their parents."""
    parent = np.arange(len(triangles))
    done: list[tuple[np.ndarray, np.ndarray]] = []
    while len(triangles):
        lengths = side_lengths(vertices[triangles])
        fine = lengths.max(axis=1) <= longest
        done.append((triangles[fine], parent[fine]))
        triangles, parent, lengths = triangles[~fine], parent[~fine], lengths[~fine]
        # Only the longest edges go in each pass, which keeps slivers from multiplying.
        long = lengths > max(longest, lengths.max(initial=0) * 0.6)
        edges, edge = unique_edges(half_edges(triangles)[long.ravel()])
        middles = np.full(triangles.shape, -1)
        middles[long] = len(vertices) + edge
        vertices = np.vstack([vertices, vertices[edges].mean(axis=1)])
        triangles, parent = _bisect(triangles, parent, middles, np.where(long, lengths, 0))
    return vertices, np.vstack([part for part, _ in done]), np.concatenate([part for _, part in done])


def _bisect(
    triangles: np.ndarray, parent: np.ndarray, middles: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Cut each triangle at its edges' `middles`, longest first. An edge that stays whole has length 0."""
    cut = lengths.any(axis=1)
    if not cut.any():
        return triangles, parent
    rotation = (lengths[cut].argmax(axis=1)[:, None] + np.arange(3)) % 3
    (a, b, c), (ab, bc, ca), (_, along_bc, along_ca) = (
        np.take_along_axis(table[cut], rotation, axis=1).T for table in (triangles, middles, lengths)
    )
    none = np.zeros_like(a)
    halves, parents = _bisect(
        np.block([[a, ab], [ab, b], [c, c]]).T,
        np.tile(parent[cut], 2),
        np.block([[none, none], [none, bc], [ca, none]]).T,
        np.block([[none, none], [none, along_bc], [along_ca, none]]).T,
    )
    return np.vstack([triangles[~cut], halves]), np.concatenate([parent[~cut], parents])
