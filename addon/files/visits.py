"""Bring a source from one file into the scene of another, for as long as a transfer takes."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import MeshkinError
from ..scene.character import ancestors, armature_of
from ..scene.clips import ORIGINAL, players, record_copy, track_spare_clips
from ..scene.records import unnumbered
from ..scene.scratch import remove
from ..scene.stored import largest
from ..transfer.rig_record import record_rig
from .imports import open_scene

_blender: Any = bpy  # its `data` is replaced whenever a file is opened


@dataclass(frozen=True)
class Stash:
    """A character in a library of its own, from which it is appended much faster than it could be imported."""

    library: Path
    names: list[str]


@dataclass(frozen=True)
class Visit:
    meshes: list[Any]
    clips: dict[Any, str]  # its actions, each with the name that it has in its own file


def stash(meshes: list[Any], library: Path) -> Stash:
    spare = [action for action in _blender.data.actions if action.users <= action.use_fake_user]
    try:
        _blender.data.libraries.write(str(library), {*meshes, *spare}, path_remap="ABSOLUTE")
    except OSError as error:  # whose own reason is often "Success"
        raise MeshkinError(f"Cannot write {library}. Check that the temporary folder's disk is not full.") from error
    return Stash(library, [item.name for item in meshes])


@contextmanager
def visiting(source: Stash, targets: list[Any]) -> Iterator[Visit]:
    """The source, in the open scene for the length of the block. Only what the target then uses of it stays."""
    data = _blender.data
    known, taken = set(data.user_map()), {(block.id_type, block.name) for block in (*data.materials, *data.images)}
    with data.libraries.load(str(source.library)) as (offered, wanted):
        names = list(offered.actions)
        wanted.objects, wanted.actions = list(source.names), list(names)
    brought = {block for block in data.user_map() if block not in known and block.id_type != "LIBRARY"}
    visitors = brought & set(data.objects)  # the meshes, with their armatures and parents
    scene: Any = bpy.context.scene
    for item in visitors:
        scene.collection.objects.link(item)
    yield (visit := Visit(wanted.objects, dict(zip(wanted.actions, names, strict=True))))
    # An armature that the target is now bound to stays, with its actions. So do bone shapes, out of the scene.
    bound = {rig for item in targets if (rig := armature_of(item))}
    staying = bound | {parent for rig in bound for parent in ancestors(rig)}
    for rig in bound & visitors:
        _record_as_copy(rig, largest(targets), visit.clips)
    for item in visitors - staying:
        scene.collection.objects.unlink(item)
    shapes = {bone.custom_shape for item in scene.objects if item.pose for bone in item.pose.bones}
    leaving, brought = visitors - staying - shapes, brought - set(visit.clips)
    leaving |= set() if bound & visitors else set(visit.clips)
    while leaving:
        remove(leaving)
        brought &= set(data.user_map())
        leaving = {block for block in brought if block.users <= block.use_fake_user}
    _give_names_back(known, taken)


def _record_as_copy(rig: Any, body: Any, clips: dict[Any, str]) -> None:
    """The source's own armature stays for a garment. The next transfer may replace it, as it would a fitted one."""
    track_spare_clips(rig, clips)
    record_rig(rig, rig, body, {}, None)
    for action in {holder.action for holder in players(rig)}:
        action[ORIGINAL] = clips.get(action, action.name)
        record_copy(action)


def _give_names_back(known: set[Any], taken: set[tuple[str, str]]) -> None:
    """With the originals and an earlier transfer's copies gone, what is new can have their names."""
    data = _blender.data
    for action in set(data.actions) - known:
        holder = data.actions.get(name := action.get(ORIGINAL, action.name))
        if holder in known and holder.users <= holder.use_fake_user and not holder.library:
            holder.name = f"{name} (unused)"
        if name not in data.actions:
            action.name = name
    for blocks in (data.materials, data.images):
        for block in set(blocks) - known:
            if (block.id_type, name := unnumbered(block.name)) in taken and name not in blocks and not block.library:
                block.name = name


@contextmanager
def open_pair(source: Path, target: Path) -> Iterator[tuple[list[Any], list[Any]]]:
    """Open the target, with the source's meshes visiting its scene for the length of the block."""
    with tempfile.TemporaryDirectory() as folder:
        stashed = stash(open_scene(source), Path(folder) / "source.blend")
        with visiting(stashed, targets := open_scene(target)) as visit:
            yield visit.meshes, targets
