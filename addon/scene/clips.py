"""Which actions are an armature's clips, and the copies that a transfer puts on a rig's NLA tracks."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import bpy

from .arrays import read_floats
from .curves import curves_of
from .linking import is_linked
from .records import digest, read_record, record
from .scratch import is_unused
from .transaction import Changes

ORIGINAL = "meshkin_original"  # on a copy: the name of the action that it was made from
_FITTING = 0.8  # the share of an unused action's bones that an armature must have


def action_holders(item: Any) -> list[Any]:
    """Its animation data and its strips, where those have an action."""
    animation = item.animation_data
    holders = [animation, *(strip for track in animation.nla_tracks for strip in track.strips)] if animation else []
    return [holder for holder in holders if holder.action and holder.action_slot]


def clips_of(armature: Any, spare: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    """Each action and slot that the armature uses, and the `spare` ones that nothing uses and that fit its bones."""
    used = {holder.action: holder.action_slot for holder in action_holders(armature)}
    yield from ((action, slot) for action, slot in used.items() if curves_of(action, slot))
    own = {bone.path_from_id() for bone in armature.pose.bones}
    for action in spare:
        if action not in used and action.get(ORIGINAL) is None and is_unused(action):
            for slot in action.slots:
                bag = curves_of(action, slot)
                paths = (re.match(r'pose\.bones\[".*?"\]', curve.data_path) for curve in (bag.fcurves if bag else []))
                bones = {path[0] for path in paths if path}
                if len(bones & own) > _FITTING * len(bones):
                    yield action, slot
                    break


def add_track(item: Any, name: str, action: Any, slot: Any) -> Any:
    """A muted one, so that the object keeps its pose and exporters still find the action."""
    track = item.animation_data_create().nla_tracks.new()
    track.name, track.mute = name, True
    track.strips.new(name, int(action.frame_range[0]), action).action_slot = slot
    return track


def track_spare_clips(armature: Any, spare: Iterable[Any]) -> None:
    """Give a track to each unused action that fits it."""
    used = {holder.action for holder in action_holders(armature)}
    for action, slot in [clip for clip in clips_of(armature, spare) if clip[0] not in used]:
        add_track(armature, action.name, action, slot)


def record_copy(action: Any) -> None:
    record(action, "clip", {"digest": _digest(action)})


def copies_on(rig: Any) -> dict[Any, bool]:
    """The copies that it uses, and whether each is as it was written."""
    actions = dict.fromkeys(holder.action for holder in action_holders(rig) if ORIGINAL in holder.action)
    return {action: read_record(action, "clip").get("digest") == _digest(action) for action in actions}


def has_only_copies(rig: Any) -> bool:
    copies = copies_on(rig)
    return all(copies.get(holder.action) for holder in action_holders(rig))


def discard_copies(rig: Any, changes: Changes) -> None:
    for action in copies_on(rig):
        _discard(action, changes)


def replace_copy(rig: Any, old: Any, new: Any, slot: Any, changes: Changes) -> None:
    """The rig plays the new copy wherever it played the old, which goes unless something else uses it."""
    for holder in (one for one in action_holders(rig) if one.action == old):
        is_whole = hasattr(holder, "action_frame_end") and _frames(holder) == old.frame_range[:]
        holder.action, holder.action_slot = new, slot
        if is_whole:
            holder.action_frame_start, holder.action_frame_end = new.frame_range
    new.name = old.name
    _discard(old, changes)


def retire_rig(old: Any, rig: Any, original: Any, sources: Collection[Any]) -> None:
    """Hide a rig that has been replaced. Its clips go onto its tracks, and leave their names to the new rig's."""
    shared = {action for action, _ in clips_of(original, sources)} if original else set()
    track_spare_clips(old, [action for action in bpy.data.actions if action not in shared])
    wanted = {action[ORIGINAL] for action in copies_on(rig)}
    for action in {holder.action for holder in action_holders(old)} - shared:
        if action.name in wanted and not is_linked(action):
            action.name = f"{action.name} ({old.name})"
    if old.visible_get():
        old.hide_set(True)


def _discard(action: Any, changes: Changes) -> None:
    changes.afterwards(setattr, action, "use_fake_user", False)
    changes.discard(action)


def _frames(strip: Any) -> tuple[float, float]:
    return strip.action_frame_start, strip.action_frame_end


def _digest(action: Any) -> str:
    curves = [curve for slot in action.slots if (bag := curves_of(action, slot)) for curve in bag.fcurves]
    channels = [(curve.data_path, curve.array_index, curve.mute, len(curve.modifiers)) for curve in curves]
    keys = (read_floats(curve.keyframe_points, field, 2) for curve in curves for field in ("co", "handle_left"))
    return digest(channels, len(action.pose_markers), *keys)
