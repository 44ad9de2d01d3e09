"""From names to a character's objects, and the names of its landmarks. Light enough for a panel to use as it draws."""

import re
from collections.abc import Iterable
from itertools import count
from typing import Any

import bpy

from ...core.errors import MeshkinError
from .stored import landmarks_of

PICKED = "Meshkin Target"  # the collection that is made for selected meshes


def named_objects(name: str, role: str) -> list[Any]:
    """An object, or the visible meshes of a collection."""
    if not name:
        raise MeshkinError(f"Pick a {role} mesh.")
    # A collection may share its name with an object, so the panel marks it with a slash.
    item = bpy.data.objects.get(name)
    collection = bpy.data.collections.get(name) or bpy.data.collections.get(name.removesuffix("/"))
    if item and item.type != "MESH" and not collection:
        raise MeshkinError(f"{name} is not a mesh. Pick a mesh object, or convert it to one.")
    if item and item.type == "MESH" and item.users_collection:
        return [item]
    if collection is None:
        raise MeshkinError(f"There is no object or collection called {name!r} to be the {role}.")
    return character_meshes(collection.all_objects, collection.name)


def character_meshes(objects: Iterable[Any], whose: str) -> list[Any]:
    """The visible meshes among some objects. Bone shapes are not among them."""
    shapes = bone_shapes()
    if not (meshes := [item for item in objects if item.type == "MESH" and item.visible_get() and item not in shapes]):
        raise MeshkinError(f"{whose} has no visible mesh.")
    return meshes


def bone_shapes() -> set[Any]:
    return {bone.custom_shape for item in bpy.data.objects if item.pose for bone in item.pose.bones} - {None}


def landmark_names(objects: Iterable[Any]) -> list[str]:
    return sorted({landmark.name for item in objects for landmark in landmarks_of(item)}, key=natural_order)


def free_name(objects: Iterable[Any]) -> str:
    taken = landmark_names(objects)
    return next(str(number) for number in count(1) if str(number) not in taken)


def natural_order(name: str) -> list[str]:
    return [piece.zfill(12) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", name)]
