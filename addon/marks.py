"""What users mark on their meshes for Meshkin: regions to leave out of a match, and how loose parts behave.

Each is an attribute of the vertices. A change of meaning would need a new name, so the name is its format's version.
"""

from typing import Any

import numpy as np

from .arrays import read, write

EXCLUDED, PART_MODE = "meshkin_exclude", "meshkin_part"
_TYPES: dict[str, tuple[str, type]] = {EXCLUDED: ("BOOLEAN", bool), PART_MODE: ("INT", np.int32)}


def marks(data: Any, name: str) -> np.ndarray:
    """(vertices,) zeros where there is no such attribute."""
    attribute, (kind, dtype) = data.attributes.get(name), _TYPES[name]
    if attribute is None or (attribute.domain, attribute.data_type) != ("POINT", kind):
        return np.zeros(len(data.vertices), dtype)
    return read(attribute.data, "value", 1, dtype)[:, 0]


def mark(data: Any, name: str, vertices: np.ndarray, value: int) -> None:
    """The attribute is there only while it says something."""
    values = marks(data, name)
    values[vertices] = value
    if name in data.attributes:
        data.attributes.remove(data.attributes[name])
    if values.any():
        write(data.attributes.new(name, _TYPES[name][0], "POINT").data, "value", values)


def selection(data: Any) -> np.ndarray:
    return read(data.vertices, "select", 1, bool)[:, 0]
