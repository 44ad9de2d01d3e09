"""The error of a map as the shape-matching papers measure it."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ..geometry.mesh import Mesh
from ..geometry.parts import Parts
from ..geometry.primitives import adjacency, half_edges, unique_edges

_REACHES = (0.04, 0.2, np.inf)  # at unit area. Most misses are short, and a search that stops early is far quicker
_CELLS = 20_000_000  # distances held at a time


def geodesic_misses(mesh: Mesh, found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The path along edges between each two vertices, in hundredths of the square root of the mesh's area.

    Seams are closed first. Between loose parts, where there is no path, it is the straight line.
    """
    points = mesh.vertices / mesh.size()
    welded_index = Parts(mesh).welded_index
    found, true, edges = (
        welded_index[found],
        welded_index[true],
        unique_edges(half_edges(welded_index[mesh.triangles]))[0],
    )
    graph = adjacency(edges, len(points), np.linalg.norm(np.subtract(*points[edges.T]), axis=1) + 1e-12)
    misses = np.where(found == true, 0, np.inf)
    for reach in _REACHES:
        waiting, step = np.flatnonzero(np.isinf(misses)), max(_CELLS // len(points), 1)
        for rows in (waiting[start : start + step] for start in range(0, len(waiting), step)):
            misses[rows] = dijkstra(graph, indices=true[rows], limit=reach)[np.arange(len(rows)), found[rows]]
    return 100 * np.where(np.isinf(misses), np.linalg.norm(points[found] - points[true], axis=1), misses)
