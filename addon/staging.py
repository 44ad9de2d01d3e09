"""Make the open scene into what an exchange format should hold. This uses the scene up."""

from collections.abc import Collection
from itertools import product
from typing import Any

import bpy
import numpy as np

from .applying import apply_modifiers
from .arrays import read_floats, write
from .character import ancestors
from .clips import ORIGINAL, add_track, clips_of, players
from .curves import ROTATIONS, curves_of
from .names import bone_shapes
from .records import PROPERTY
from .rig import silence
from .rig_record import is_fitted
from .uv_maps import rendered_map

_blender: Any = bpy
_PLACE = ("location", *ROTATIONS, "scale")


def stage(named: Collection[Any]) -> None:
    """Leave what is visible or `named`, with its armatures and parents and their clips, as it is seen."""
    scene = _blender.context.scene
    shown = ({item for item in scene.objects if item.visible_get()} - bone_shapes()) | set(named)
    rigs = {one.object for item in shown for one in item.modifiers if one.type == "ARMATURE"} - {None}
    kept = shown | rigs | {parent for item in shown | rigs for parent in ancestors(item)}
    _blender.ops.object.make_local(type="ALL")
    for item in kept:
        if item.name not in scene.collection.objects:  # its own collection may be hidden
            scene.collection.objects.link(item)
        item.hide_viewport = item.hide_render = False
        item.hide_set(False)
    for item in (item for item in kept if item.type == "MESH"):
        if item in shown:
            apply_modifiers(item)  # while the hidden objects that they use are there
            _put_rendered_map_first(item.data)
        else:  # only a parent
            item.data = _blender.data.meshes.new(item.name)
    for rig in (item for item in kept if item.type == "ARMATURE" and not is_fitted(item)):
        used = {holder.action for holder in players(rig)}
        for action, slot in [clip for clip in clips_of(rig, _blender.data.actions) if clip[0] not in used]:
            add_track(rig, action.name, action, slot)
    _blender.data.batch_remove(set(_blender.data.objects) - kept - _instanced(kept))
    _forget_meshkin()


def _clips_on_tracks(item: Any) -> list[Any]:
    """Put each of the object's clips on a track of its own, which plays. Returns their strips, named for them."""
    if not (clips := {holder.action: holder.action_slot for holder in players(item)}):
        return []
    silence(item)
    item.animation_data.use_nla = True
    _key_place(item, {action: bag for action, slot in clips.items() if (bag := curves_of(action, slot))})
    tracks = [add_track(item, action.name, action, slot) for action, slot in clips.items()]
    for track in tracks:
        track.mute, track.strips[0].extrapolation = False, "NOTHING"
    return [track.strips[0] for track in tracks]


def clips_as_takes(scene: Any) -> bool:
    """For a format that takes each strip by itself, and the current frame as the rest. Returns whether there are any."""
    strips = [strip for item in scene.objects for strip in _clips_on_tracks(item)]
    for item in {strip.id_data for strip in strips}:
        for channel in _PLACE:
            item.keyframe_insert(channel)
    if strips:
        scene.frame_set(int(min(strip.frame_start for strip in strips)) - 2)
    return bool(strips)


def clips_in_turn(scene: Any) -> None:
    """For a format with one timeline: an object that has clips on muted tracks plays them all, one after another.

    It notes the first and the last frame of each in a custom property.
    """
    ends = []
    for item in scene.objects:
        if item.animation_data and any(track.mute and track.strips for track in item.animation_data.nla_tracks):
            end, ranges = 0, []
            for strip in _clips_on_tracks(item):
                start = strip.frame_start_ui = end + 1
                end = int(np.ceil(strip.frame_end - 1e-3))
                ranges.append(f"{strip.action.name}: {start}-{end}")
            item["clips"] = "; ".join(ranges)
            ends.append(end)
    if ends:
        scene.frame_start, scene.frame_end = 1, max(ends)


def _key_place(item: Any, bags: dict[Any, Any]) -> None:
    """If one clip moves the object itself, the NLA would put it at the origin while another plays."""
    moved = {curve.data_path for bag in bags.values() for curve in bag.fcurves}.intersection(_PLACE)
    for (action, bag), channel in product(bags.items(), moved):
        for index, value in enumerate(getattr(item, channel)):
            if not bag.fcurves.find(channel, index=index):
                start = action.frame_range[0]
                bag.fcurves.new(channel, index=index).keyframe_points.insert(start, value)


def _instanced(objects: Collection[Any]) -> set[Any]:
    inner = {one for item in objects if item.instance_collection for one in item.instance_collection.all_objects}
    return inner | _instanced(inner) if inner else inner


def _put_rendered_map_first(data: Any) -> None:
    """Most programs look textures up by the first map, and OBJ holds only the active one."""
    if (rendered := rendered_map(data)) is None:
        return
    if rendered != (first := data.uv_layers[0]):
        (name, uvs), (other_name, others) = ((one.name, read_floats(one.uv, "vector", 2)) for one in (rendered, first))
        write(first.uv, "vector", uvs)
        write(rendered.uv, "vector", others)
        rendered.name = f"{name} before"
        first.name, rendered.name = name, other_name
    data.uv_layers.active_index, data.uv_layers[0].active_render = 0, True


def _forget_meshkin() -> None:
    """Exporters would write its records out among the artist's custom properties."""
    data = _blender.data
    for item in data.objects:
        item.property_unset("meshkin")
    for block in (*data.meshes, *data.armatures, *data.actions):
        block.property_unset(PROPERTY)
        block.pop(ORIGINAL, None)
