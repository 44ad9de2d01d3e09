"""The error of a map as the shape-matching papers measure it."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ..geometry.mesh import Mesh
from ..geometry.parts import Parts
from ..geometry.primitives import adjacency, half_edges, unique_edges

_SEARCH_RADII = (0.04, 0.2, np.inf)  # at unit area. Most errors are small, and a search that stops early is far quicker
_MOST_DISTANCES = 20_000_000  # distances held at a time


def geodesic_errors(mesh: Mesh, predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The path along edges between each two vertices, in hundredths of the square root of the mesh's area.

    Seams are closed first. Between loose parts, where there is no path, it is the straight line.
    """
    points = mesh.vertices / mesh.size()
    welded_index = Parts(mesh).welded_index
    predicted, true = welded_index[predicted], welded_index[true]
    edges = unique_edges(half_edges(welded_index[mesh.triangles]))[0]
    graph = adjacency(edges, len(points), np.linalg.norm(np.subtract(*points[edges.T]), axis=1) + 1e-12)
    errors = np.where(predicted == true, 0, np.inf)
    step = max(_MOST_DISTANCES // len(points), 1)
    for radius in _SEARCH_RADII:
        waiting = np.flatnonzero(np.isinf(errors))
        for rows in (waiting[start : start + step] for start in range(0, len(waiting), step)):
            errors[rows] = dijkstra(graph, indices=true[rows], limit=radius)[np.arange(len(rows)), predicted[rows]]
    return 100 * np.where(np.isinf(errors), np.linalg.norm(points[predicted] - points[true], axis=1), errors)
