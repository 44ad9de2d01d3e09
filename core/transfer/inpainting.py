"""Fill doubtful regions smoothly from their neighbours."""

from typing import Any

import numpy as np
from scipy import sparse

from ..geometry.cholesky import Cholesky
from ..geometry.polygons import Polygons
from ..geometry.primitives import adjacency, half_edges, laplacian, matvec, side_lengths, sum_by, vertex_areas

TRUSTED = 0.15  # a confidence from which a value is left as it is
# At unit area: the length that values are smoothed over at half that confidence. It grows without end towards 0, so a
# tail that the source lacks takes its root's values, while an odd-looking arm still keeps its own.
SMOOTHING = 0.012


def smoothing_by(lengths: np.ndarray) -> np.ndarray:
    """The confidence at which values are smoothed over these lengths."""
    return np.where(lengths > 1e-6, TRUSTED / (1 + (lengths / SMOOTHING) ** 2), 1)


class Inpainting:
    """A screened Laplace problem on the doubtful vertices, prepared once for any number of values."""

    def __init__(self, target: Polygons, confidence: np.ndarray) -> None:
        welded_index, count = target.parts.welded_index, len(confidence)
        self.target, doubtful = target, np.zeros(count, bool)
        doubtful[target.parts.welded_triangles] = True
        doubtful &= confidence < TRUSTED
        self.rows = np.flatnonzero(doubtful)
        if not len(self.rows):
            return
        points, triangles = (
            target.mesh.vertices / target.size,
            target.parts.welded_triangles[doubtful[target.parts.welded_triangles].any(axis=1)],
        )
        sides = side_lengths(points[triangles])
        self.edges, self.weights = half_edges(triangles), (sides.min(axis=1, keepdims=True) + 1e-9) / (sides + 1e-9)
        near = adjacency(self.edges, count, 0.3 * self.weights.ravel())
        trust = confidence[self.rows]
        holds = (trust + 1e-7) / (TRUSTED - trust) / SMOOTHING**2 * vertex_areas(points, triangles)[self.rows] + 1e-10
        self.solve = Cholesky(laplacian(near)[self.rows][:, self.rows] + sparse.diags_array(holds)).solve
        self.known = (near @ sparse.diags_array(1.0 * ~doubtful)).tocsr()[self.rows]
        self.known += sparse.csr_array((holds, (np.arange(len(holds)), self.rows)), shape=self.known.shape)
        members = np.flatnonzero(doubtful[welded_index])
        entries = np.ones(len(members)), (members, np.searchsorted(self.rows, welded_index[members]))
        self.spread = sparse.csr_array(entries, shape=(count, len(self.rows)))
        self.members, self.others = members, sparse.diags_array(1.0 * ~doubtful[welded_index])

    def __call__(self, values: Any) -> Any:
        """For values (vertices, d), dense or sparse."""
        if not len(self.rows):
            return values
        if not sparse.issparse(values):
            return self._with(values, self.solve(self.known @ values))
        wanted = (self.known @ values).tocsc()
        columns = np.flatnonzero(np.diff(wanted.indptr))
        filled = self.solve(wanted[:, columns].toarray())
        rows, picked = np.nonzero(filled > 1e-4)
        new = sparse.csr_array((filled[rows, picked], (rows, columns[picked])), shape=wanted.shape)
        return self.others @ values + self.spread @ new

    def keeping_shape(self, points: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """New positions (vertices, 3). A doubtful region keeps its own shape, as the `frames` around it turn it."""
        if not len(self.rows):
            return points
        frames, (first, second) = self(frames.reshape(-1, 9)).reshape(-1, 3, 3), self.edges.T
        spans = self.target.mesh.vertices[first] - self.target.mesh.vertices[second]
        spans = 0.3 * self.weights.reshape(-1, 1) * matvec((frames[first] + frames[second]) / 2, spans)
        pushes = sum_by(first, spans, len(points)) - sum_by(second, spans, len(points))
        return self._with(points, self.solve(self.known @ points + pushes[self.rows]))

    def _with(self, values: np.ndarray, filled: np.ndarray) -> np.ndarray:
        values = values.copy()
        values[self.members] = filled[self.spread.indices]
        return values
