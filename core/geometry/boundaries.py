"""Boundaries, such as a neck's end and the holes for the eyes."""

from dataclasses import dataclass

import numpy as np

from .primitives import area_vectors, edge_keys, in_chunks, unit


@dataclass(frozen=True)
class Boundaries:
    """One sample in the middle of each boundary edge."""

    points: np.ndarray  # (n, 3)
    outwards: np.ndarray  # (n, 3) off the surface's edge, in its plane: opposite for the two eyelids of a closed eye
    fine: np.ndarray  # (n,) the outer cluster that each is in


def boundary_edges(triangles: np.ndarray) -> np.ndarray:
    """The half-edges that have no other face."""
    keys = in_chunks(edge_keys, triangles)
    # Sorting values is far quicker than sorting indices, and few edges are on a border.
    ordered = np.sort(keys)
    differs = np.ones(len(keys) + 1, bool)
    differs[1:-1] = ordered[1:] != ordered[:-1]
    if not len(single := ordered[differs[:-1] & differs[1:]]):
        return np.zeros(0, np.int64)
    starts = np.zeros(triangles.max() + 1, bool)
    starts[single >> 32] = True
    rows = np.flatnonzero(starts[keys >> 32])
    return rows[single[np.searchsorted(single, keys[rows]).clip(max=len(single) - 1)] == keys[rows]]


def boundary_vertices(triangles: np.ndarray) -> np.ndarray:
    faces, corners = np.divmod(boundary_edges(triangles), 3)
    return np.union1d(triangles[faces, corners], triangles[faces, (corners + 1) % 3])


def sample_boundaries(
    vertices: np.ndarray, triangles: np.ndarray, border: np.ndarray, fine_of: np.ndarray
) -> Boundaries:
    start, end = triangles[border // 3, border % 3], triangles[border // 3, (border + 1) % 3]
    along = vertices[end] - vertices[start]
    outwards = unit(np.cross(along, area_vectors(vertices, triangles[border // 3])))
    return Boundaries(vertices[start] + along / 2, outwards, fine_of[start])
