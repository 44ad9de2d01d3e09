"""Find where one mesh is fused to itself and the other is not, as a hand to a hip, so that the map can tear there."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, dijkstra, maximum_flow

from ...analysis.shape import Shape
from ...geometry.primitives import half_edges, unique_edges, vertex_normals

# Lengths are at unit area.
TORN = 0.3  # neighbouring clusters that land this far apart, along the other surface, lie across a join
ROUND = 0.11  # the cut is sought this far round them
SHARP = 0.012  # a crease of this radius is cut at a twentieth of the cost of a flat surface
CREASED = 0.35  # a cut that costs more than this for its length is no join: a skirt, say
MOST_JOINS = 6
_SUSPECTS = 24


def find_fused_faces(shape: Shape, other: Shape, plan: np.ndarray) -> np.ndarray:
    """(mesh's triangles,) those that lie across a join. `plan` has a row for each of the shape's clusters."""
    surface, found, edges = shape.surface, plan.argmax(axis=1), shape.proxy.coarse.edges
    density = plan.sum(axis=1) / shape.proxy.coarse.areas
    edges = edges[(density[edges] > 0.3 * np.median(density)).all(axis=1)]
    # The biharmonic distance is quick to tell which neighbours are worth measuring.
    embedding = (other.proxy.basis[:, 1:17] / other.proxy.eigenvalues[1:17])[found]
    edges = edges[np.linalg.norm(np.subtract(*embedding[edges.T]), axis=1).argsort()[::-1][:_SUSPECTS]]
    paths = other.proxy.coarse.paths()
    near = dijkstra(paths, indices=found[edges[:, 0]], limit=TORN)[np.arange(len(edges)), found[edges[:, 1]]]
    torn, across = edges[np.isinf(near)], np.zeros(len(shape.mesh.triangles), bool)
    for _ in range(MOST_JOINS):
        if not len(torn):
            break
        coarse_of, own = shape.proxy.coarse_of, shape.proxy.coarse.paths()
        together = (dijkstra(own, indices=torn[0, 0])[torn] < 1.5 * ROUND).all(axis=1)
        depth = dijkstra(own, indices=torn[together].ravel(), min_only=True)
        side = np.subtract(*dijkstra(paths, indices=found[torn[0]]))[found] < 0
        coarse = coarse_of[surface.outer_of[surface.fine_of]]
        faces = np.flatnonzero((depth[coarse][surface.triangles] < ROUND + 0.04).all(axis=1))
        held = (depth[coarse] > ROUND) * np.where(side[coarse], 1, -1)
        across[surface.parents[faces[_minimum_cut(surface.vertices, surface.triangles[faces], held)]]] = True
        torn = torn[~together]
    return across


def _minimum_cut(vertices: np.ndarray, triangles: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Which triangles the cheapest cut crosses, from the vertices held at 1 to those at -1; none if it is no crease."""
    used, corners = np.unique(triangles, return_inverse=True)
    points, triangles, held, count = vertices[used], corners.reshape(-1, 3), held[used], len(used)
    first, second = unique_edges(half_edges(triangles))[0].T
    spans, normals = points[second] - points[first], vertex_normals(points, triangles)
    lengths = np.linalg.norm(spans, axis=1) + 1e-12
    hollow = -((normals[second] - normals[first]) * spans).sum(axis=1) / lengths**2
    deepest = np.zeros(count)  # a crease's own edges are straight, so each vertex looks every way
    np.maximum.at(deepest, np.append(first, second), np.tile(hollow, 2))
    costs = 0.01 + np.exp(-3 * SHARP * (deepest[first] + deepest[second]) / 2)
    capacities = np.ceil(1e5 * costs * lengths)
    starts, ends = np.flatnonzero(held > 0), np.flatnonzero(held < 0)
    rows = np.concatenate([first, second, np.full(len(starts), count), ends])
    columns = np.concatenate([second, first, starts, np.full(len(ends), count + 1)])
    capacities = np.concatenate([capacities, capacities, np.full(len(starts) + len(ends), 1e8)]).astype(np.int32)
    graph = sparse.csr_array((capacities, (rows.astype(np.int32), columns.astype(np.int32))), (count + 2,) * 2)
    left = graph - maximum_flow(graph, count, count + 1).flow
    side = np.zeros(count + 2, bool)
    side[breadth_first_order(left > 0, count, return_predecessors=False)] = True
    crossed = side[first] != side[second]
    is_crease = (costs * lengths)[crossed].sum() < CREASED * lengths[crossed].sum()
    return is_crease & (side[triangles].sum(axis=1) % 3 > 0)
