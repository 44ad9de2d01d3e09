"""Bring a source from one file into the scene of another, for as long as a transfer takes."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import MeshkinError
from .actions import ORIGINAL
from .files import open_scene

_blender: Any = bpy  # its `data` is replaced whenever a file is opened


@dataclass(frozen=True)
class Stash:
    """A character in a library of its own, from which it is appended much faster than it could be imported."""

    library: Path
    names: list[str]


def stash(meshes: list[Any], library: Path) -> Stash:
    spare = [action for action in _blender.data.actions if action.users <= action.use_fake_user]
    try:
        _blender.data.libraries.write(str(library), {*meshes, *spare}, path_remap="ABSOLUTE")
    except OSError as error:  # whose own reason is often "Success"
        raise MeshkinError(f"Cannot write {library}. Check that the temporary folder's disk is not full.") from error
    return Stash(library, [item.name for item in meshes])


@contextmanager
def visiting(source: Stash, targets: list[Any]) -> Iterator[list[Any]]:
    """The source's meshes, in the open scene for the length of the block."""
    known, known_actions = set(_blender.data.objects), set(_blender.data.actions)
    with _blender.data.libraries.load(str(source.library)) as (offered, wanted):
        wanted.objects, wanted.actions = list(source.names), list(offered.actions)
    actions = set(_blender.data.actions) - known_actions
    visitors = set(_blender.data.objects) - known  # the meshes, with their armatures and parents
    scene: Any = bpy.context.scene
    for item in visitors:
        scene.collection.objects.link(item)
    yield wanted.objects
    # An armature that the target is now bound to stays, with its actions. So do bone shapes, out of the scene.
    bound = {rig for item in targets if (rig := item.find_armature())}
    staying = bound | {parent for rig in bound for parent in _ancestors(rig)}
    for item in visitors - staying:
        scene.collection.objects.unlink(item)
    shapes = {bone.custom_shape for item in scene.objects if item.pose for bone in item.pose.bones}
    _blender.data.batch_remove((visitors - staying - shapes) | (set() if bound & visitors else actions))
    for action in (
        set(_blender.data.actions) - known_actions
    ):  # with the originals gone, their copies can have their names
        action.name = action.get(ORIGINAL, action.name)


@contextmanager
def open_pair(source: Path, target: Path) -> Iterator[tuple[list[Any], list[Any]]]:
    """Open the target, with the source's meshes visiting its scene for the length of the block."""
    with tempfile.TemporaryDirectory() as folder:
        stashed = stash(open_scene(source), Path(folder) / "source.blend")
        with visiting(stashed, targets := open_scene(target)) as sources:
            yield sources, targets


def _ancestors(item: Any) -> list[Any]:
    return [item.parent, *_ancestors(item.parent)] if item.parent else []
