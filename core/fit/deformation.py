"""Bending a surface as rigidly as possible, up to local scale."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ..geometry import adjacency, blend_matrix, laplacian, nearest_rotations
from ..surface.patches import Patches

# 0 allows each place rotation and scale only, and 1 any stretch. Proportions differ, so most stretch is let through.
STRETCH = 0.5


class Deformation:
    """The energy `Σ w |(y_i - y_j) - T (x_i - x_j)|² + pull Σ area |y - goal|²`, with one `T` for each cell."""

    def __init__(self, nodes: Patches, cell_of: np.ndarray) -> None:
        self.nodes, self.cell_of = nodes, cell_of
        self.weights = nodes.conductances()
        self.spans = nodes.points[nodes.edges[:, 0]] - nodes.points[nodes.edges[:, 1]]
        self.differences = blend_matrix(nodes.edges, np.tile([1.0, -1], (len(nodes.edges), 1)), len(nodes))
        self.stiffness = laplacian(adjacency(nodes.edges, len(nodes), self.weights))
        count = cell_of.max() + 1
        self.edge_cells = blend_matrix(cell_of[nodes.edges], np.full(nodes.edges.shape, 0.5), count)
        near = adjacency(cell_of[nodes.edges], count).sign() + sparse.eye_array(count)
        self.gather = (near @ self.edge_cells.T).tocsr()  # each cell's own edges and its neighbours'
        self.spread = self._moments(self.spans)
        self.size = np.trace(self.spread, axis1=1, axis2=2)[:, None, None] + 1e-30

    def _moments(self, spans: np.ndarray) -> np.ndarray:
        products = (self.weights[:, None] * spans)[:, :, None] * self.spans[:, None]
        return (self.gather @ products.reshape(-1, 9)).reshape(-1, 3, 3)

    def transforms(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each cell, the (3, 3) rotation and the linear map that best explain where its nodes have gone."""
        moments = self._moments(self.differences @ positions)
        rotations = nearest_rotations(moments)
        similar = rotations * (rotations * moments).sum(axis=(1, 2), keepdims=True) / self.size
        hold = self.size * (1 - STRETCH) / (2 * STRETCH + 1e-9)
        return rotations, (moments + hold * similar) @ np.linalg.inv(self.spread + hold * np.eye(3))

    def solver(self, pulls: np.ndarray) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """For a pull on each node: a function from the cells' linear maps and the nodes' goals to their positions."""
        pulls = pulls * self.nodes.areas
        system = (self.stiffness + sparse.diags_array(pulls)).tocsc()
        solve = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve

        def positions(linear: np.ndarray, goals: np.ndarray) -> np.ndarray:
            on_edges = (self.edge_cells @ linear.reshape(-1, 9)).reshape(-1, 3, 3)
            wanted = np.einsum("eij,ej->ei", on_edges, self.spans) * self.weights[:, None]
            return solve(self.differences.T @ wanted + pulls[:, None] * goals)

        return positions
