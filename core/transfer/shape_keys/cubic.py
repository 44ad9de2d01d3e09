"""Interpolation with no creases, for a dense target under a low-poly source."""

import numpy as np
from scipy import sparse

from ...geometry.primitives import area_vectors, areas, blend_matrix, sum_by, unit
from ..pair import MatchedPair


class CubicInterpolation:
    """Cubic Bézier triangles through the source's values, with a gradient at each vertex (as PN triangles have)."""

    def __init__(self, pair: MatchedPair) -> None:
        source, points = pair.source, pair.source.mesh.vertices
        self.triangles, count = source.parts.welded_triangles, len(points)
        triangle_points, vectors = points[self.triangles], area_vectors(points, self.triangles)
        # The gradient of each corner's hat function, times its triangle's area.
        slopes = (
            np.cross(unit(vectors)[:, None], np.roll(triangle_points, 1, axis=1) - np.roll(triangle_points, -1, axis=1))
            / 2
        )
        around = sum_by(self.triangles.ravel(), np.repeat(areas(points, self.triangles), 3)[:, None], count) + 1e-300
        gather = blend_matrix(self.triangles, np.ones(self.triangles.shape), count).T
        gather = sparse.diags_array(1 / around[:, 0]) @ gather
        self.gradients = [gather @ blend_matrix(self.triangles, slopes[..., axis], count) for axis in range(3)]

        b, corners = pair.match.barycentric, pair.match.corners
        bubble, corner_points = b.prod(axis=1, keepdims=True), points[corners]
        self.values = blend_matrix(corners, b * b * (3 - 2 * b) + 2 * bubble, count)
        towards_point, towards_centre = (
            pair.points[:, None] - corner_points,
            corner_points.mean(axis=1, keepdims=True) - corner_points,
        )
        tangents = (b * b)[..., None] * towards_point + 1.5 * bubble[..., None] * towards_centre
        self.tangents = [
            blend_matrix(source.parts.welded_index[corners], tangents[..., axis], count) for axis in range(3)
        ]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """(target vertices, d) from (source vertices, d). A face that is all zeros stays so, with no ripple."""
        free = np.ones((len(values), 1))
        free[self.triangles[~values.any(axis=1)[self.triangles].any(axis=1)]] = 0
        bends = (
            along @ (free * (gradient @ values)) for along, gradient in zip(self.tangents, self.gradients, strict=True)
        )
        return sum(bends, self.values @ values)
