"""The solver for sparse, symmetric, positive-definite systems: Eigen's Cholesky factorisation, through libigl."""

import igl
import numpy as np
from scipy import sparse


class Cholesky:
    """Factorises once, for any number of solves."""

    def __init__(self, matrix: sparse.sparray) -> None:
        self._factors = igl.min_quad_with_fixed_data()
        fixed, constraints = np.zeros(0, np.int64), sparse.csc_matrix((0, matrix.shape[0]))
        igl.min_quad_with_fixed_precompute(sparse.csc_matrix(matrix), fixed, constraints, True, self._factors)

    def solve(self, right_sides: np.ndarray) -> np.ndarray:
        """`x` such that `matrix @ x` is `right_sides`, (n,) or (n, k)."""
        if not right_sides.size:
            return np.zeros(right_sides.shape)
        # libigl minimises `x A x / 2 + x b`, hence the sign.
        linear_terms = np.negative(right_sides.reshape(len(right_sides), -1), dtype=float, order="C")
        nothing = np.zeros((0, linear_terms.shape[1]))
        return igl.min_quad_with_fixed_solve(self._factors, linear_terms, nothing, nothing).reshape(right_sides.shape)
