"""Inpainting: values where the match is doubtful are solved for smoothly from their neighbours."""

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
_HALF_EDGE_WEIGHT = 0.3  # about the cotangent weight in an equilateral triangle, so that `SMOOTHING` is a true length
_NEGLIGIBLE = 1e-4  # smaller results are dropped, to keep sparse values sparse


def confidence_for_smoothing(lengths: np.ndarray) -> np.ndarray:
    """The confidence at which values are smoothed over these lengths."""
    return np.where(lengths > 1e-6, TRUSTED / (1 + (lengths / SMOOTHING) ** 2), 1)


class Inpainting:
    """A screened Laplace problem on the doubtful vertices, prepared once for any number of values."""

    def __init__(self, target: Polygons, confidence: np.ndarray) -> None:
        self.target = target
        welded_index, triangles = target.parts.welded_index, target.parts.welded_triangles
        count = len(confidence)
        doubtful = np.zeros(count, bool)
        doubtful[triangles] = True
        doubtful &= confidence < TRUSTED
        self.unknowns = np.flatnonzero(doubtful)
        if not len(self.unknowns):
            return

        points = target.mesh.vertices / target.size
        triangles = triangles[doubtful[triangles].any(axis=1)]
        sides = side_lengths(points[triangles])
        self.edges = half_edges(triangles)
        self.edge_weights = _HALF_EDGE_WEIGHT * ((sides.min(axis=1, keepdims=True) + 1e-9) / (sides + 1e-9)).ravel()
        neighbours = adjacency(self.edges, count, self.edge_weights)
        screening = _screening(confidence[self.unknowns], vertex_areas(points, triangles)[self.unknowns])
        system = laplacian(neighbours)[self.unknowns][:, self.unknowns] + sparse.diags_array(screening)
        self.solve = Cholesky(system).solve

        # From all the values to the right-hand side: each unknown's trusted neighbours, and its own doubtful value.
        self.right_side = (neighbours @ sparse.diags_array(1.0 * ~doubtful)).tocsr()[self.unknowns]
        own_entries = screening, (np.arange(len(screening)), self.unknowns)
        self.right_side += sparse.csr_array(own_entries, shape=self.right_side.shape)

        # From the unknowns back to the vertices, several of which may be welded into one.
        self.replaced = np.flatnonzero(doubtful[welded_index])
        columns = np.searchsorted(self.unknowns, welded_index[self.replaced])
        entries = np.ones(len(columns)), (self.replaced, columns)
        self.scatter = sparse.csr_array(entries, shape=(count, len(self.unknowns)))
        self.keep_trusted = sparse.diags_array(1.0 * ~doubtful[welded_index])

    def __call__(self, values: Any) -> Any:
        """For values (vertices, d), dense or sparse."""
        if not len(self.unknowns):
            return values
        if not sparse.issparse(values):
            return self._insert(values, self.solve(self.right_side @ values))
        right_side = (self.right_side @ values).tocsc()
        used = np.flatnonzero(np.diff(right_side.indptr))
        solution = self.solve(right_side[:, used].toarray())
        rows, columns = np.nonzero(solution > _NEGLIGIBLE)
        inpainted = sparse.csr_array((solution[rows, columns], (rows, used[columns])), shape=right_side.shape)
        return self.keep_trusted @ values + self.scatter @ inpainted

    def inpaint_positions(self, points: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """(vertices, 3) by a Poisson solve: a doubtful region keeps its shape, as the `frames` around it rotate it."""
        if not len(self.unknowns):
            return points
        frames = self(frames.reshape(-1, 9)).reshape(-1, 3, 3)
        first, second = self.edges.T
        spans = self.target.mesh.vertices[first] - self.target.mesh.vertices[second]
        spans = self.edge_weights[:, None] * matvec((frames[first] + frames[second]) / 2, spans)
        divergence = sum_by(first, spans, len(points)) - sum_by(second, spans, len(points))
        return self._insert(points, self.solve(self.right_side @ points + divergence[self.unknowns]))

    def _insert(self, values: np.ndarray, solution: np.ndarray) -> np.ndarray:
        values = values.copy()
        values[self.replaced] = solution[self.scatter.indices]
        return values


def _screening(confidence: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """How firmly each doubtful vertex keeps its own value. Never 0, so that a wholly doubtful part has a solution."""
    return (confidence + 1e-7) / (TRUSTED - confidence) / SMOOTHING**2 * areas + 1e-10
