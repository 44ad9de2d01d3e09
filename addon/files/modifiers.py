"""Apply a mesh's modifiers and keep its shape keys, which Blender's exporters do not do together."""

from typing import Any

import bpy
import numpy as np

from ...core.geometry.closest_points import Finder
from ..scene.arrays import read_floats, read_indices, rest_positions, write
from ..scene.clips import add_track
from ..scene.drivers import redirect_drivers
from ..scene.key_mix import key_offsets
from ..scene.modifiers import KEY_STRENGTHS
from ..scene.scratch import evaluate, remove
from ..scene.shape_keys import add_key
from ..scene.stored import topology_digest

# These move the mesh over time or add nothing to it, so its rest shape is without them.
_NOT_SHAPING = ("ARMATURE", "CLOTH", "COLLISION", "SOFT_BODY", "PARTICLE_SYSTEM", "MESH_SEQUENCE_CACHE", "MESH_CACHE")
_SETTINGS = ("slider_min", "slider_max", "slider_min", "value", "mute")


def apply_modifiers(item: Any) -> None:
    """The object must be visible. Each key then does by itself what it did with its mask and its relative key."""
    shaping = [one for one in item.modifiers if one.show_viewport and one.type not in _NOT_SHAPING]
    keys = item.data.shape_keys
    blocks = list(keys.key_blocks[1:]) if keys and keys.use_relative else []
    if shaping or any(key.vertex_group or key.relative_key != keys.reference_key for key in blocks):
        original, offsets = item.data, [key_offsets(item, key) for key in blocks]
        on = [one for one in item.modifiers if one.show_viewport]
        item.data = original.copy()
        remove([item.data.shape_keys] if keys else [])
        write(item.data.vertices, "co", rest_positions(original))
        for modifier in on:
            modifier.show_viewport = False
        for modifier in shaping:
            modifier.show_viewport = True
            offsets = _apply(item, offsets)
            item.modifiers.remove(modifier)
        for modifier in item.modifiers:
            modifier.show_viewport = modifier in on
        _add_keys(item, blocks, offsets)
        name = original.name
        original.name = f"{original.name} before modifiers"
        item.data.name = name
    for modifier in list(item.modifiers):  # or an exporter would go by what is on for rendering
        modifier.show_render = modifier.show_viewport


def _apply(item: Any, offsets: list[np.ndarray]) -> list[np.ndarray]:
    """Give the object the mesh that it shows, and return what becomes of each key's offsets."""
    scene: Any = bpy.context.scene
    data, rest = item.data, read_floats(item.data.vertices, "co", 3)
    shown, graph = evaluate(item, scene), scene.view_layers[0].depsgraph
    result = bpy.data.meshes.new_from_object(shown, preserve_all_data_layers=True, depsgraph=graph)
    points, faces = read_floats(result.vertices, "co", 3), topology_digest(result)

    def modify_offsets(own: np.ndarray) -> np.ndarray:
        for share in KEY_STRENGTHS:
            write(data.vertices, "co", rest + share * own)
            data.update()
            moved = evaluate(item, scene).data
            if topology_digest(moved) == faces:
                return (read_floats(moved.vertices, "co", 3) - points) / share
        # A decimation or a remesh comes out otherwise for every shape, and stays close to the surface.
        triangles = read_indices(data.loop_triangles, "vertices", 3)
        return Finder(rest, triangles).locate(points).interpolate(own)

    offsets = [modify_offsets(own) if own.any() else np.zeros_like(points) for own in offsets]
    item.data = result
    remove([data])
    return offsets


def _add_keys(item: Any, originals: list[Any], offsets: list[np.ndarray]) -> None:
    rest = rest_positions(item.data)
    for original, own in zip(originals, offsets, strict=True):
        key = add_key(item, original.name, rest + own)
        for setting in _SETTINGS:
            setattr(key, setting, getattr(original, setting))
    if originals and (old := originals[0].id_data.animation_data):
        new = item.data.shape_keys.animation_data_create()
        for curve in old.drivers:
            new.drivers.from_existing(src_driver=curve)
        redirect_drivers(new.id_data, {old.id_data: new.id_data})
        if old.action:
            new.action, new.action_slot = old.action, old.action_slot
        for track in old.nla_tracks:
            for strip in (one for one in track.strips if one.action):
                add_track(new.id_data, track.name, strip.action, strip.action_slot)
