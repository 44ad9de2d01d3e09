"""What users mark on their meshes for Meshkin: regions to leave out of a match, and how loose parts behave.

Each is an attribute of the vertices. A change of meaning would need a new name, so the name is its format's version.
"""

from typing import Any

import bpy
import numpy as np

from .arrays import read, write
from .linking import check_local

EXCLUDED, PART_MODE = "meshkin_exclude", "meshkin_part"
_TYPES: dict[str, tuple[str, type]] = {EXCLUDED: ("BOOLEAN", bool), PART_MODE: ("INT", np.int32)}


def read_marks(data: Any, name: str) -> np.ndarray:
    """(vertices,) zeros where there is no such attribute."""
    attribute, (kind, dtype) = data.attributes.get(name), _TYPES[name]
    if attribute is None or (attribute.domain, attribute.data_type) != ("POINT", kind):
        return np.zeros(len(data.vertices), dtype)
    return read(attribute.data, "value", 1, dtype)[:, 0]


def mark(data: Any, name: str, vertices: np.ndarray, value: int) -> None:
    """The attribute is there only while it says something."""
    values = read_marks(data, name)
    values[vertices] = value
    if name in data.attributes:
        data.attributes.remove(data.attributes[name])
    if values.any():
        write(data.attributes.new(name, _TYPES[name][0], "POINT").data, "value", values)


def mark_selected(objects: list[Any], name: str, value: int) -> None:
    """In Edit Mode the selected vertices, and otherwise all."""
    check_local(*(item.data for item in objects))
    if editing := any(item.data.is_editmode for item in objects):
        bpy.ops.object.mode_set(mode="OBJECT")
    for item in objects:
        mark(item.data, name, read_selection(item.data) | (not editing), value)
    if editing:
        bpy.ops.object.mode_set(mode="EDIT")


def read_selection(data: Any) -> np.ndarray:
    return read(data.vertices, "select", 1, bool)[:, 0]
