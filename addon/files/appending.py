"""Append a source from one file to the scene of another, for as long as a transfer takes."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import MeshkinError
from ..scene.character import ancestors, armature_of
from ..scene.clips import ORIGINAL, action_holders, record_copy, track_spare_clips
from ..scene.records import strip_number
from ..scene.scratch import is_unused, remove
from ..scene.stored import largest
from ..transfer.rig_record import record_rig
from .imports import open_scene

_blender: Any = bpy  # its `data` is replaced whenever a file is opened


@dataclass(frozen=True)
class SourceLibrary:
    """A character in a library of its own, from which it is appended much faster than it could be imported."""

    library: Path
    names: list[str]


@dataclass(frozen=True)
class AppendedSource:
    meshes: list[Any]
    clips: dict[Any, str]  # its actions, each with the name that it has in its own file


def write_library(meshes: list[Any], library: Path) -> SourceLibrary:
    spare = [action for action in _blender.data.actions if is_unused(action)]
    try:
        _blender.data.libraries.write(str(library), {*meshes, *spare}, path_remap="ABSOLUTE")
    except OSError as error:  # whose own reason is often "Success"
        raise MeshkinError(f"Cannot write {library}. Check that the temporary folder's disk is not full.") from error
    return SourceLibrary(library, [item.name for item in meshes])


@contextmanager
def append_source(source: SourceLibrary, targets: list[Any]) -> Iterator[AppendedSource]:
    """The source, in the open scene for the length of the block. Only what the target then uses of it stays."""
    data = _blender.data
    known = set(data.user_map())
    taken = {(block.id_type, block.name) for block in (*data.materials, *data.images)}
    with data.libraries.load(str(source.library)) as (offered, wanted):
        names = list(offered.actions)
        wanted.objects, wanted.actions = list(source.names), list(names)
    new_blocks = {block for block in data.user_map() if block not in known and block.id_type != "LIBRARY"}
    source_objects = new_blocks & set(data.objects)  # the meshes, with their armatures and parents
    scene: Any = bpy.context.scene
    for item in source_objects:
        scene.collection.objects.link(item)
    appended = AppendedSource(wanted.objects, dict(zip(wanted.actions, names, strict=True)))
    yield appended
    # An armature that the target is now bound to stays, with its actions. So do bone shapes, out of the scene.
    bound = {rig for item in targets if (rig := armature_of(item))}
    staying = bound | {parent for rig in bound for parent in ancestors(rig)}
    for rig in bound & source_objects:
        _record_as_copy(rig, largest(targets), appended.clips)
    for item in source_objects - staying:
        scene.collection.objects.unlink(item)
    shapes = {bone.custom_shape for item in scene.objects if item.pose for bone in item.pose.bones}
    new_blocks -= set(appended.clips)
    leaving = source_objects - staying - shapes
    if not bound & source_objects:
        leaving |= set(appended.clips)
    while leaving:
        remove(leaving)
        new_blocks &= set(data.user_map())
        leaving = {block for block in new_blocks if is_unused(block)}
    _give_names_back(known, taken)


def _record_as_copy(rig: Any, body: Any, clips: dict[Any, str]) -> None:
    """The source's own armature stays for a garment. The next transfer may replace it, as it would a fitted one."""
    track_spare_clips(rig, clips)
    record_rig(rig, rig, body, {}, None)
    for action in {holder.action for holder in action_holders(rig)}:
        action[ORIGINAL] = clips.get(action, action.name)
        record_copy(action)


def _give_names_back(known: set[Any], taken: set[tuple[str, str]]) -> None:
    """With the originals and an earlier transfer's copies gone, what is new can have their names."""
    data = _blender.data
    for action in set(data.actions) - known:
        name = action.get(ORIGINAL, action.name)
        holder = data.actions.get(name)
        if holder in known and is_unused(holder) and not holder.library:
            holder.name = f"{name} (unused)"
        if name not in data.actions:
            action.name = name
    for blocks in (data.materials, data.images):
        for block in set(blocks) - known:
            name = strip_number(block.name)
            if (block.id_type, name) in taken and name not in blocks and not block.library:
                block.name = name


@contextmanager
def open_pair(source: Path, target: Path) -> Iterator[tuple[list[Any], list[Any]]]:
    """Open the target, with the source's meshes appended to its scene for the length of the block."""
    with tempfile.TemporaryDirectory() as folder:
        library = write_library(open_scene(source), Path(folder) / "source.blend")
        targets = open_scene(target)
        with append_source(library, targets) as appended:
            yield appended.meshes, targets
