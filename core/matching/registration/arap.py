"""Bending a surface as rigidly as possible, up to a scale and a stretch that change slowly over it."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ...analysis.shape import Shape
from ...geometry.cholesky import Cholesky
from ...geometry.primitives import adjacency, blend_matrix, laplacian
from ...geometry.rotations import nearest_rotations
from ...runtime.backend import transposed

EVENNESS = 0.2  # how firmly stretch is held to none


class Deformation:
    """The energy `Σ w |(y_i - y_j) - T (x_i - x_j)|² + Σ pull area |y - goal|²` on a skin, with a `T` for each cell."""

    def __init__(self, shape: Shape, blurs: tuple[int, int]) -> None:
        self.scale_blur, self.stretch_blur = blurs
        self.nodes, self.cells = nodes, cells = shape.surface.skin, shape.proxy.cells
        weights = nodes.conductances()
        differences = blend_matrix(nodes.edges, np.tile([1.0, -1], (len(nodes.edges), 1)), len(nodes))
        spans = differences @ nodes.points
        self.stiffness = laplacian(adjacency(nodes.edges, len(nodes), weights))
        # Each edge, weighted, under the three columns of each of its two cells.
        columns = (3 * shape.proxy.cell_of[nodes.edges][:, :, None] + np.arange(3)).reshape(-1, 6)
        edges = blend_matrix(columns, np.tile(weights[:, None] * spans / 2, 2), 3 * len(cells))
        self.forces = (differences.T @ edges).tocsr()  # (nodes, 3 cells)
        # A cell looks at its neighbours' edges too: its own may all lie in a line.
        near = 0.3 * adjacency(cells.edges, len(cells)) + sparse.eye_array(len(cells))
        self.gather = (sparse.kron(near, sparse.eye_array(3)) @ self.forces.T).tocsr()
        spread = self._moments(nodes.points)
        self.extents = np.trace(spread, axis1=1, axis2=2)[:, None, None] + 1e-30
        self.unspread = np.linalg.inv(cells.blur(spread / self.extents, self.stretch_blur) + EVENNESS * np.eye(3))

    def _moments(self, positions: np.ndarray) -> np.ndarray:
        """(cells, 3, 3): the sum over each one's edges of the edge now times the edge at rest."""
        return transposed((self.gather @ positions).reshape(-1, 3, 3))

    def transforms(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each cell, the rotation and the whole linear map (3, 3) that best explain where its nodes have gone."""
        moments = self._moments(positions)
        rotations = nearest_rotations(moments)
        unturned = transposed(rotations) @ moments / self.extents
        scales = np.maximum(np.trace(unturned, axis1=1, axis2=2), 1e-3)[:, None, None]
        # The stretch that a neighbourhood agrees on. Summing before solving lets a whole limb say what one flat
        # patch of it cannot, and holds the rest to an even scale.
        stretches = (self.cells.blur(unturned / scales, self.stretch_blur) + EVENNESS * np.eye(3)) @ self.unspread
        scales = np.exp(self.cells.blur(np.log(scales), self.scale_blur))
        return rotations, rotations @ (stretches + transposed(stretches)) * scales / 2

    def solver(self, pulls: np.ndarray) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """For a pull on each node: a function from the cells' linear maps and the nodes' goals to their positions."""
        pulls = pulls * self.nodes.areas
        factors = Cholesky(self.stiffness + sparse.diags_array(pulls))

        def positions(linear: np.ndarray, goals: np.ndarray) -> np.ndarray:
            loads = self.forces @ transposed(linear).reshape(-1, 3) + pulls[:, None] * goals
            return factors.solve(loads)

        return positions
