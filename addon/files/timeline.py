"""Lay a scene's clips out as a format needs them. This uses the scene up."""

from itertools import product
from typing import Any

import bpy
import numpy as np

from ..scene.armature import clear_animation
from ..scene.clips import action_holders, add_track
from ..scene.curves import ROTATIONS, check_length, curves_of
from ..scene.scratch import is_unused

_PLACE = ("location", *ROTATIONS, "scale")


def is_animated(scene: Any) -> bool:
    """Whether there is anything for an exporter to sample. A timeline that is too long for that is refused."""
    is_used = not all(map(is_unused, bpy.data.actions))
    if is_used:
        check_length(scene, scene.frame_start, scene.frame_end)
    return is_used


def _clips_on_tracks(item: Any) -> list[Any]:
    """Put each of the object's clips on a track of its own, which plays. Returns their strips, named for them."""
    if not (clips := {holder.action: holder.action_slot for holder in action_holders(item)}):
        return []
    clear_animation(item)
    item.animation_data.use_nla = True
    _key_place(item, {action: bag for action, slot in clips.items() if (bag := curves_of(action, slot))})
    tracks = [add_track(item, action.name, action, slot) for action, slot in clips.items()]
    for track in tracks:
        track.mute, track.strips[0].extrapolation = False, "NOTHING"
    return [track.strips[0] for track in tracks]


def clips_as_takes(scene: Any) -> bool:
    """For a format that takes each strip alone, and the current frame as the rest. Returns whether there are any."""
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
