"""Typed, fast access to Blender's collections. The buffer's type must be Blender's own, or it is 100 times slower."""

from typing import Any

import numpy as np


def read(items: Any, attribute: str, width: int, dtype: type) -> np.ndarray:
    values: np.ndarray = np.empty((len(items), width), dtype)
    items.foreach_get(attribute, values.ravel())
    return values


def read_floats(items: Any, attribute: str, width: int) -> np.ndarray:
    return read(items, attribute, width, np.float32).astype(float)


def read_indices(items: Any, attribute: str, width: int = 1) -> np.ndarray:
    return read(items, attribute, width, np.int32).astype(np.int64).reshape((-1, width) if width > 1 else -1)


def write(items: Any, attribute: str, values: np.ndarray) -> None:
    dtype = {"f": np.float32, "b": bool}.get(values.dtype.kind, np.int32)
    items.foreach_set(attribute, values.astype(dtype, copy=False).ravel())


def rest_positions(data: Any) -> np.ndarray:
    """(vertices, 3) in the object's own space. With shape keys it is the basis that is seen, not the mesh's own."""
    return read_floats(data.shape_keys.reference_key.points if data.shape_keys else data.vertices, "co", 3)


def transform_points(matrix: Any, points: np.ndarray) -> np.ndarray:
    matrix = np.array(matrix)
    return points @ matrix[:3, :3].T + matrix[:3, 3]
