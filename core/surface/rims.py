"""Open borders, such as a neck's end and the holes for the eyes."""

from dataclasses import dataclass

import numpy as np

from ..geometry import area_vectors, half_edges, unique_edges, unit


@dataclass(frozen=True)
class Rims:
    """One sample in the middle of each border edge."""

    points: np.ndarray  # (n, 3)
    outwards: np.ndarray  # (n, 3) off the surface's edge, in its plane: opposite for the two lids of a closed eye
    nodes: np.ndarray  # (n,) of the skin


def border_edges(triangles: np.ndarray) -> np.ndarray:
    """The half-edges that have no other face."""
    edge = unique_edges(half_edges(triangles))[1]
    return np.flatnonzero(np.bincount(edge)[edge] == 1)


def rims(vertices: np.ndarray, triangles: np.ndarray, border: np.ndarray, node_of: np.ndarray) -> Rims:
    start, end = triangles[border // 3, border % 3], triangles[border // 3, (border + 1) % 3]
    along = vertices[end] - vertices[start]
    outwards = unit(np.cross(along, area_vectors(vertices, triangles[border // 3])))
    return Rims(vertices[start] + along / 2, outwards, node_of[start])
