"""As-rigid-as-possible deformation (ARAP: Sorkine and Alexa 2007), up to a scale and a stretch that change slowly."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ...analysis.shape import Shape
from ...geometry.cholesky import Cholesky
from ...geometry.primitives import adjacency, blend_matrix, laplacian
from ...geometry.rotations import nearest_rotations
from ...runtime.backend import transposed

EVENNESS = 0.2  # how firmly stretch is held to none


class Arap:
    """The energy `Σ w |(y_i - y_j) - T (x_i - x_j)|² + Σ weight area |y - goal|²` on an outer surface.

    Each fine cluster has a position `y`, and each coarse cluster a linear map `T`.
    """

    def __init__(self, shape: Shape, blurs: tuple[int, int]) -> None:
        self.scale_blur, self.stretch_blur = blurs
        self.fine, self.coarse = fine, coarse = shape.surface.outer, shape.proxy.coarse
        weights = fine.conductances()
        differences = blend_matrix(fine.edges, np.tile([1.0, -1], (len(fine.edges), 1)), len(fine))
        spans = differences @ fine.points
        self.stiffness = laplacian(adjacency(fine.edges, len(fine), weights))
        # Each edge, weighted, under the three columns of each of its two coarse clusters.
        columns = (3 * shape.proxy.coarse_of[fine.edges][:, :, None] + np.arange(3)).reshape(-1, 6)
        edges = blend_matrix(columns, np.tile(weights[:, None] * spans / 2, 2), 3 * len(coarse))
        self.forces = (differences.T @ edges).tocsr()  # (fine, 3 coarse)
        # A coarse cluster looks at its neighbours' edges too: its own may all lie in a line.
        near = 0.3 * adjacency(coarse.edges, len(coarse)) + sparse.eye_array(len(coarse))
        self.gather = (sparse.kron(near, sparse.eye_array(3)) @ self.forces.T).tocsr()
        spread = self._moments(fine.points)
        self.extents = np.trace(spread, axis1=1, axis2=2)[:, None, None] + 1e-30
        self.unspread = np.linalg.inv(coarse.blur(spread / self.extents, self.stretch_blur) + EVENNESS * np.eye(3))

    def _moments(self, positions: np.ndarray) -> np.ndarray:
        """(coarse, 3, 3): the sum over each one's edges of the edge now times the edge at rest."""
        return transposed((self.gather @ positions).reshape(-1, 3, 3))

    def local_step(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each coarse cluster, the rotation and the whole linear map (3, 3) that best explain the positions."""
        moments = self._moments(positions)
        rotations = nearest_rotations(moments)
        unrotated = transposed(rotations) @ moments / self.extents
        scales = np.maximum(np.trace(unrotated, axis1=1, axis2=2), 1e-3)[:, None, None]
        # The stretch that a neighbourhood agrees on. Summing before solving lets a whole limb say what one flat
        # part of it cannot, and holds the rest to an even scale.
        stretches = (self.coarse.blur(unrotated / scales, self.stretch_blur) + EVENNESS * np.eye(3)) @ self.unspread
        scales = np.exp(self.coarse.blur(np.log(scales), self.scale_blur))
        return rotations, rotations @ (stretches + transposed(stretches)) * scales / 2

    def global_step(self, weights: np.ndarray) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """For a weight on each fine cluster's goal: a function from the linear maps and the goals to the positions."""
        weights = weights * self.fine.areas
        factors = Cholesky(self.stiffness + sparse.diags_array(weights))

        def positions(linear: np.ndarray, goals: np.ndarray) -> np.ndarray:
            loads = self.forces @ transposed(linear).reshape(-1, 3) + weights[:, None] * goals
            return factors.solve(loads)

        return positions
