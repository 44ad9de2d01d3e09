"""Bring a source from one file into the scene of another, for as long as a transfer takes."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import MeshkinError
from .character import ancestors, armature_of
from .clips import ORIGINAL
from .files import open_scene
from .records import unnumbered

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
    """The source, in the open scene for the length of the block."""
    data = _blender.data
    known, taken = {*data.objects, *data.actions}, [set(blocks.keys()) for blocks in (data.materials, data.images)]
    with data.libraries.load(str(source.library)) as (offered, wanted):
        names = list(offered.actions)
        wanted.objects, wanted.actions = list(source.names), list(names)
    visitors = set(data.objects) - known  # the meshes, with their armatures and parents
    scene: Any = bpy.context.scene
    for item in visitors:
        scene.collection.objects.link(item)
    yield (visit := Visit(wanted.objects, dict(zip(wanted.actions, names, strict=True))))
    # An armature that the target is now bound to stays, with its actions. So do bone shapes, out of the scene.
    bound = {rig for item in targets if (rig := armature_of(item))}
    staying = bound | {parent for rig in bound for parent in ancestors(rig)}
    for item in visitors - staying:
        scene.collection.objects.unlink(item)
    shapes = {bone.custom_shape for item in scene.objects if item.pose for bone in item.pose.bones}
    data.batch_remove((visitors - staying - shapes) | (set() if bound & visitors else set(visit.clips)))
    # With the originals and an earlier transfer's copies gone, what is new can have their names.
    for action in set(data.actions) - known:
        holder = data.actions.get(name := action.get(ORIGINAL, action.name))
        if holder in known and holder.users <= holder.use_fake_user and not holder.library:
            holder.name = f"{name} (unused)"
        if name not in data.actions:
            action.name = name
    for blocks, old_names in zip((data.materials, data.images), taken, strict=True):
        for block in [one for one in blocks if one.name not in old_names and not one.library]:
            if (name := unnumbered(block.name)) in old_names and name not in blocks:
                block.name = name


@contextmanager
def open_pair(source: Path, target: Path) -> Iterator[tuple[list[Any], list[Any]]]:
    """Open the target, with the source's meshes visiting its scene for the length of the block."""
    with tempfile.TemporaryDirectory() as folder:
        stashed = stash(open_scene(source), Path(folder) / "source.blend")
        with visiting(stashed, targets := open_scene(target)) as visit:
            yield visit.meshes, targets
