"""Typed, fast access to Blender's collections. The buffer's type must be Blender's own, or it is 100 times slower."""

from typing import Any

import numpy as np


def read_floats(items: Any, attribute: str, width: int) -> np.ndarray:
    values = np.empty((len(items), width), np.float32)
    items.foreach_get(attribute, values.ravel())
    return values.astype(float)


def read_indices(items: Any, attribute: str, width: int = 1) -> np.ndarray:
    values = np.empty(len(items) * width, np.int32)
    items.foreach_get(attribute, values)
    return values.astype(np.int64).reshape((-1, width) if width > 1 else -1)


def write(items: Any, attribute: str, values: np.ndarray) -> None:
    items.foreach_set(attribute, values.astype({"f": np.float32, "b": bool}.get(values.dtype.kind, np.int32)).ravel())


def transformed(matrix: Any, points: np.ndarray) -> np.ndarray:
    matrix = np.array(matrix)
    return points @ matrix[:3, :3].T + matrix[:3, 3]
