"""Polygons and strips as triangles, (n, 3)."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

Faces = Iterable[Sequence[int] | np.ndarray]


def triangulate_fans(faces: Faces) -> np.ndarray:
    """Each polygon round its first corner. One of fewer than three corners gives none."""
    faces = list(faces)
    sizes = np.fromiter(map(len, faces), np.int64)
    corners = np.fromiter(chain.from_iterable(faces), np.int64)
    firsts = np.repeat(sizes.cumsum() - sizes, sizes)  # for each corner, its polygon's first
    lasts = np.flatnonzero(np.arange(len(corners)) - firsts >= 2)  # the corners that end a triangle
    return corners[np.column_stack([firsts[lasts], lasts - 1, lasts])]


def triangulate_strips(indices: np.ndarray) -> np.ndarray:
    """Every second triangle of a strip is reversed, so that all face one way. An index of -1 begins a new strip."""
    triangles = np.column_stack([indices[:-2], indices[1:-1], indices[2:]]).astype(np.int64)
    rows = np.arange(len(triangles))
    strip_starts = np.maximum.accumulate(np.where(triangles[:, 0] == -1, rows + 1, 0))
    is_odd = (rows - strip_starts) % 2 == 1
    triangles[is_odd] = triangles[is_odd][:, [0, 2, 1]]
    return triangles[(triangles != -1).all(axis=1)]
