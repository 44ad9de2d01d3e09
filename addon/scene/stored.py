"""What Meshkin keeps on objects in a .blend file: landmarks, and a target's latest match."""

import zlib
from typing import Any

import bpy
import numpy as np
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatVectorProperty,
    IntProperty,
    IntVectorProperty,
    StringProperty,
)

from ...core.errors import MeshkinError
from .arrays import read
from .linking import check_local

VERSION = 1


class MeshkinLandmark(bpy.types.PropertyGroup):
    """A point on one object. It pairs with the one of the same name on the other character."""

    vertices: IntVectorProperty(size=3)
    weights: FloatVectorProperty(size=3)
    topology: StringProperty()  # of the mesh that those vertices are of
    position: FloatVectorProperty(size=3)  # in the object's space, for when its topology has changed


class MeshkinObject(bpy.types.PropertyGroup):
    version: IntProperty()
    landmarks: CollectionProperty(type=MeshkinLandmark)
    match: StringProperty()  # a map file in base64, as Blender cuts some strings of bytes short at a zero
    source: StringProperty()  # the name that the source had
    request: StringProperty()  # a digest of all that decided the match
    topologies: StringProperty()
    steering: StringProperty()  # a digest of the landmarks and the choices
    verdict: StringProperty()
    doubtful: BoolProperty()


def store_of(item: Any) -> Any:
    """The object's store, or None. Merely asking for `item.meshkin` would add one to it."""
    return item.meshkin if item.is_property_set("meshkin") else None


def landmarks_of(item: Any) -> list[Any]:
    return list(store.landmarks) if (store := store_of(item)) else []


def check_version(item: Any) -> None:
    if (store := store_of(item)) and store.version > VERSION:
        raise MeshkinError(f"{item.name} has landmarks or a match from a newer Meshkin. Update Meshkin.")


def writable_store(item: Any) -> Any:
    """The object's store, made now if it has none."""
    check_version(item)
    check_local(item)
    item.meshkin.version = VERSION
    return item.meshkin


def topology_digest(data: Any) -> str:
    """Changes when the mesh's faces do, and not when its vertices move. Quick enough for every redraw."""
    corners = data.attributes.get(".corner_vert")
    checksum = zlib.crc32(read(corners.data, "value", 1, np.int32).data) if corners else 0
    return f"{len(data.vertices)}/{len(data.polygons)}/{checksum:08x}"


def topology_digests(objects: list[Any]) -> str:
    return " ".join(topology_digest(item.data) for item in objects)


def steering_digest(objects: list[Any], choices: dict[str, Any]) -> str:
    points = [(one.name, one.position[:]) for item in objects for one in landmarks_of(item)]
    return f"{zlib.crc32(repr((points, choices)).encode()):08x}"


def largest(objects: list[Any]) -> Any:
    """The one that stands for a character of several objects. A target's keeps its match."""
    return max(objects, key=lambda item: len(item.data.vertices))
