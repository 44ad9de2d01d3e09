"""Open and save scenes in the formats that Blender knows. These replace the open file: they are for batch work."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import MeshkinError
from ..core.files import replacing
from .actions import ORIGINAL
from .names import character_meshes

_ops: Any = bpy.ops
_READERS: dict[str, Callable[[str], object]] = {
    ".blend": lambda path: _ops.wm.open_mainfile(filepath=path, load_ui=False, use_scripts=False),
    ".glb": lambda path: _ops.import_scene.gltf(filepath=path),
    ".gltf": lambda path: _ops.import_scene.gltf(filepath=path),
    ".fbx": lambda path: _ops.import_scene.fbx(filepath=path),
    ".obj": lambda path: _ops.wm.obj_import(filepath=path),
    ".ply": lambda path: _ops.wm.ply_import(filepath=path),
    ".stl": lambda path: _ops.wm.stl_import(filepath=path),
}
_WRITERS: dict[str, Callable[[str], object]] = {
    ".blend": lambda path: _ops.wm.save_as_mainfile(filepath=path, copy=True, compress=True),
    ".glb": lambda path: _ops.export_scene.gltf(filepath=path, export_format="GLB"),
    ".fbx": lambda path: _ops.export_scene.fbx(
        filepath=path, add_leaf_bones=False, path_mode="COPY", embed_textures=True
    ),
}
READABLE, WRITABLE = tuple(_READERS), tuple(_WRITERS)


def open_scene(path: Path) -> list[Any]:
    """Make the file the open scene, and return its visible meshes. Bone shapes are not among them."""
    _ops.wm.read_homefile(use_empty=True)
    try:
        _READERS[path.suffix.lower()](str(path.absolute()))
    except RuntimeError as error:
        raise MeshkinError(f"Blender cannot read {path}: {str(error).strip().splitlines()[-1]}") from error
    context: Any = bpy.context
    if context.mode != "OBJECT":
        _ops.object.mode_set(mode="OBJECT")
    return character_meshes(context.scene.objects, str(path))


@contextmanager
def open_pair(source: Path, target: Path) -> Iterator[tuple[list[Any], list[Any]]]:
    """Open the target, with the source's meshes visiting its scene for the length of the block."""
    data: Any = bpy.data
    with tempfile.TemporaryDirectory() as folder:
        library, meshes = str(Path(folder) / "source.blend"), open_scene(source)
        names = [item.name for item in meshes]
        spare = [action for action in data.actions if action.users <= action.use_fake_user]
        data.libraries.write(library, {*meshes, *spare}, path_remap="ABSOLUTE")
        targets = open_scene(target)
        known, known_actions = set(data.objects), set(data.actions)
        with data.libraries.load(library) as (offered, wanted):
            wanted.objects, wanted.actions = names, list(offered.actions)
    actions = set(data.actions) - known_actions
    visitors = set(data.objects) - known  # the meshes, with their armatures and parents
    scene: Any = bpy.context.scene
    for item in visitors:
        scene.collection.objects.link(item)
    yield wanted.objects, targets
    # An armature that the target is now bound to stays, with its actions. So do bone shapes, out of the scene.
    bound = {rig for item in targets if (rig := item.find_armature())}
    staying = bound | {parent for rig in bound for parent in _ancestors(rig)}
    for item in visitors - staying:
        scene.collection.objects.unlink(item)
    shapes = {bone.custom_shape for item in scene.objects if item.pose for bone in item.pose.bones}
    data.batch_remove((visitors - staying - shapes) | (set() if bound & visitors else actions))
    for action in set(data.actions) - known_actions:  # with the originals gone, their copies can have their names
        action.name = action.get(ORIGINAL, action.name)


def _ancestors(item: Any) -> list[Any]:
    return [item.parent, *_ancestors(item.parent)] if item.parent else []


def save_scene(path: Path) -> None:
    with replacing(path.absolute()) as scratch:
        try:
            _WRITERS[path.suffix.lower()](str(scratch))
        except RuntimeError as error:
            raise MeshkinError(f"Blender cannot write {path}: {str(error).strip().splitlines()[-1]}") from error
