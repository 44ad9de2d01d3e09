"""Pairs of vertices that the user knows to correspond."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import dijkstra

from .errors import MeshkinError
from .mesh import Mesh
from .shape import Shape

MOST_LANDMARKS = 2000
REACH = 0.07  # at unit area: how far a landmark steers the coarse match


@dataclass(frozen=True)
class Landmarks:
    source: np.ndarray  # (n,) vertices
    target: np.ndarray  # (n,)


def checked_landmarks(pairs: ArrayLike | None, source: Mesh, target: Mesh) -> Landmarks:
    try:
        rows = np.asarray([] if pairs is None else pairs)
    except ValueError as error:
        raise MeshkinError("Each landmark must be a pair: [source vertex, target vertex].") from error
    if rows.size == 0:
        rows = np.zeros((0, 2), np.int64)
    if rows.ndim != 2 or rows.shape[1] != 2 or rows.dtype.kind not in "iu":
        raise MeshkinError("Landmarks must be whole numbers, of shape (n, 2): [source vertex, target vertex] a row.")
    if len(rows) > MOST_LANDMARKS:
        raise MeshkinError(f"There are {len(rows):,} landmarks, and the limit is {MOST_LANDMARKS:,}.")
    for mesh, vertices in zip((source, target), rows.T, strict=True):
        if len(stray := vertices[(vertices < 0) | (vertices >= len(mesh.vertices))]):
            raise MeshkinError(
                f"A landmark names vertex {stray[0]}, but {mesh.name} has {len(mesh.vertices):,} vertices."
            )
    rows = np.unique(rows.astype(np.int64), axis=0)
    vertices, counts = np.unique(rows[:, 1], return_counts=True)
    if (counts > 1).any():
        raise MeshkinError(
            f"Landmarks send vertex {vertices[counts.argmax()]} of {target.name} to two places. Remove one."
        )
    return Landmarks(*rows.T)


def landmark_cells(shape: Shape, vertices: np.ndarray) -> np.ndarray:
    return shape.proxy.cell_of[shape.surface.host_of[shape.surface.node_of_mesh[vertices]]]


def landmark_features(shape: Shape, vertices: np.ndarray) -> np.ndarray:
    """(cells, landmarks): a bump round each landmark, and no more than 1 in all where they crowd."""
    bumps = np.exp(-0.5 * (dijkstra(shape.proxy.cells.paths(), indices=landmark_cells(shape, vertices)).T / REACH) ** 2)
    return bumps / np.maximum(np.linalg.norm(bumps, axis=1, keepdims=True), 1)
