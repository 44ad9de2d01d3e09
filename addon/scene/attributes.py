"""Read and write attributes and custom normals."""

from typing import Any

import numpy as np

from ...core.geometry.primitives import sum_by, unit
from ...core.transfer.attributes import Attribute
from .arrays import read, read_floats, read_indices, write
from .character import Character, Part

# For each of Blender's types: the field that holds it, its width, and whether it can be blended.
_TYPES: dict[str, tuple[str, int, type, bool]] = {
    "FLOAT": ("value", 1, np.float32, True),
    "FLOAT2": ("vector", 2, np.float32, True),
    "FLOAT_VECTOR": ("vector", 3, np.float32, True),
    "FLOAT_COLOR": ("color", 4, np.float32, True),
    "BYTE_COLOR": ("color", 4, np.float32, True),
    "QUATERNION": ("value", 4, np.float32, False),
    "FLOAT4X4": ("value", 16, np.float32, False),
    "BOOLEAN": ("value", 1, bool, False),
    "INT": ("value", 1, np.int32, False),
    "INT8": ("value", 1, np.int32, False),
    "INT16_2D": ("value", 2, np.int32, False),
    "INT32_2D": ("value", 2, np.int32, False),
}
# These describe the source's own mesh, or are carried with something else.
_NOT_CARRIED = ("position", "rest_position", "material_index", "sharp_face", "uv_seam", "custom_normal")
# Blender knows these by name, so a second one would mean nothing.
_BUILT_IN = ("sharp_edge", "crease_edge", "crease_vert", "bevel_weight_edge", "bevel_weight_vert")
_FACETED = 0.5  # with this share of its edges sharp, a mesh is flat-shaded, which says nothing about another
_SMOOTH = 0.995  # the cosine from which a corner's normal is its vertex's, but for rounding in a file


def read_attributes(source: Character, is_copy: bool) -> list[Attribute]:
    """Attributes of one name, type and domain on several objects are one."""
    found: dict[tuple[str, str, str], Attribute] = {}
    for part in source:
        for own in part.data.attributes:
            if own.name.startswith((".", "meshkin_")) or own.name in _NOT_CARRIED or own.name in part.data.uv_layers:
                continue
            if own.data_type in _TYPES:
                field, width, dtype, blends = _TYPES[own.data_type]
                # Where an object has no colours, it is drawn as if they were white.
                blank: np.ndarray = np.full((source.count(own.domain), width), field == "color", dtype)
                new = Attribute(own.name, own.domain, own.data_type, blank, blends)
                values = found.setdefault((own.name, own.domain, own.data_type), new).values
                values[part.spans[own.domain]] = read(own.data, field, width, dtype)
                if own.name == "sharp_edge" and part.data.has_custom_normals and not is_copy:
                    values[part.spans[own.domain], 0] &= _are_shaded_sharp(part.data)
    useful = [one for one in found.values() if one.name not in _BUILT_IN or one.values.any()]
    return [one for one in useful if one.name != "sharp_edge" or is_copy or one.values.mean() < _FACETED]


def write_attributes(part: Part, attributes: list[Attribute], source: Character) -> dict[str, str]:
    """Add them beside the object's own, and return the names that they got."""
    names, colours = {}, part.data.color_attributes
    had_colours, shown = bool(colours), source.largest().data.color_attributes.default_color_name
    for attribute in attributes:
        values, name = attribute.values[part.spans[attribute.domain]], attribute.name
        if name in _BUILT_IN and (not values.any() or _has_own(part.data, attribute)):
            continue
        while name in part.object.vertex_groups:  # Blender refuses the name, and does not number it
            name += ".001"
        new = part.data.attributes.get(name) if name in _BUILT_IN else None
        new = new or part.data.attributes.new(name, attribute.kind, attribute.domain)
        names[attribute.name] = new.name
        write(new.data, _TYPES[attribute.kind][0], values)
    if colours and not had_colours:
        colours.default_color_name = colours.active_color_name = names.get(shown, colours[0].name)
    return names


def attribute_values(attribute: Any) -> np.ndarray:
    """(elements, width), or nothing for a type that is not carried."""
    return read(attribute.data, *_TYPES[attribute.data_type][:3]) if attribute.data_type in _TYPES else np.zeros(0)


def read_normals(source: Character) -> np.ndarray | None:
    """(corners, 3) in world space, if any object has custom ones."""
    if not any(part.data.has_custom_normals for part in source):
        return None
    return np.vstack([_to_world(part, read_floats(part.data.corner_normals, "vector", 3)) for part in source])


def write_normals(part: Part, normals: np.ndarray) -> None:
    part.data.shade_smooth()
    part.data.normals_split_custom_set(unit(normals[part.spans["CORNER"]] @ part.linear()).tolist())


def _are_shaded_sharp(data: Any) -> np.ndarray:
    """(edges,) whether the normals jump at both ends. Importers flag smooth edges too, to store their normals."""
    vertices, normals = read_indices(data.loops, "vertex_index"), read_floats(data.corner_normals, "vector", 3)
    smooth = unit(sum_by(vertices, normals, len(data.vertices)))
    jumps = np.bincount(vertices, (normals * smooth[vertices]).sum(axis=1) < _SMOOTH, len(data.vertices)) > 0
    return jumps[read_indices(data.edges, "vertices", 2)].all(axis=1)


def _to_world(part: Part, normals: np.ndarray) -> np.ndarray:
    return unit(normals @ np.linalg.pinv(part.linear()))


def _has_own(data: Any, attribute: Attribute) -> bool:
    own = data.attributes.get(attribute.name)
    return own is not None and bool(attribute_values(own).any())
