"""Distances along a surface, by the heat method (Crane et al. 2013)."""

import numpy as np
from scipy import sparse

from .cholesky import Cholesky
from .clusters import Clusters
from .primitives import adjacency, blend_matrix, laplacian, unit


def geodesic_distances(clusters: Clusters) -> np.ndarray:
    """(n, n) between every two of a few thousand connected clusters."""
    count, (first, second) = len(clusters), clusters.edges.T
    conductances = clusters.conductances()
    stiffness = laplacian(adjacency(clusters.edges, count, conductances))
    differences = blend_matrix(clusters.edges, np.tile([-1.0, 1], (len(first), 1)), count)
    heat = Cholesky(sparse.diags_array(clusters.areas) + clusters.areas.mean() * stiffness).solve(np.eye(count))
    # Its logarithm falls the same way, and evenly, so that a difference between neighbours means the same all round.
    rises = (differences @ -np.log(np.maximum(heat, 1e-300))).astype(np.float32)
    spans = clusters.points[second] - clusters.points[first]
    ends, across = abs(differences).astype(np.float32), unit(spans) * np.linalg.norm(clusters.borders, axis=1)[:, None]
    slopes = np.stack([ends.T @ (rises * part[:, None]) for part in across.T.astype(np.float32)])
    slopes /= np.sqrt((slopes**2).sum(axis=0)) + 1e-30
    wanted = np.einsum("den,ed->en", np.array([ends @ slope for slope in slopes]), spans / 2)
    for end, sign in ((first, 1), (second, -1)):  # at the heat's own cluster the slope has no direction
        wanted[np.arange(len(end)), end] = sign * clusters.lengths()
    # Holding one point makes the system definite. That adds a constant, which comes off again below.
    poisson = Cholesky(stiffness + sparse.diags_array(np.eye(1, count)[0]))
    found = poisson.solve(differences.T @ (conductances[:, None] * wanted))
    found -= found.diagonal().copy()
    return np.maximum(found + found.T, 0) / 2
