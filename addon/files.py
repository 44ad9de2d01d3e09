"""Open scenes in the formats that Blender knows. These replace the open file: they are for batch work."""

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import MeshkinError
from .actions import ORIGINAL
from .names import character_meshes, named_objects

USD = (".usd", ".usda", ".usdc", ".usdz")
_ops: Any = bpy.ops
_blender: Any = bpy  # its `data` is replaced whenever a file is opened
_READERS: dict[str, Callable[[str], set[str]]] = {
    ".blend": lambda path: _ops.wm.open_mainfile(filepath=path, load_ui=False, use_scripts=False),
    **dict.fromkeys((".glb", ".gltf"), lambda path: _ops.import_scene.gltf(filepath=path)),
    ".fbx": lambda path: _ops.import_scene.fbx(filepath=path),
    ".obj": lambda path: _ops.wm.obj_import(filepath=path),
    ".ply": lambda path: _ops.wm.ply_import(filepath=path),
    ".stl": lambda path: _ops.wm.stl_import(filepath=path),
    **dict.fromkeys(USD, lambda path: _ops.wm.usd_import(filepath=path)),
}


def operate(operator: Callable[[str], set[str]], path: Path, failure: str) -> None:
    """Run an importer or an exporter. Its complaint, which may be a whole traceback, becomes one line."""
    try:
        if "FINISHED" not in operator(str(path.absolute())):
            raise MeshkinError(f"{failure}: it gives no reason.")
    except RuntimeError as error:
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location")]
        raise MeshkinError(f"{failure}: {re.sub(r'^Error: ', '', lines[-1]).strip()}") from error


def open_scene(path: Path, names: Sequence[str] = (), copy: Path | None = None) -> list[Any]:
    """Make the file the open scene, and return the named objects, or its visible meshes but for bone shapes.

    If there is a `copy`, that is what Blender reads.
    """
    _ops.wm.read_homefile(use_empty=True)
    operate(_READERS[(copy or path).suffix.lower()], copy or path, f"Blender cannot read {path}")
    context: Any = bpy.context
    if context.mode != "OBJECT":
        _ops.object.mode_set(mode="OBJECT")
    if not names:
        return character_meshes(context.scene.objects, str(path))
    try:
        chosen = {item for name in names for item in named_objects(name, "mesh")}
    except MeshkinError as error:
        there = ", ".join(item.name for item in context.scene.objects if item.type == "MESH")
        raise MeshkinError(f"{path}: {error} Its meshes are: {there}.") from error
    if elsewhere := chosen - set(context.scene.objects):
        raise MeshkinError(f"{path}: {elsewhere.pop().name} is not in the scene that the file opens with.")
    return [item for item in context.scene.objects if item in chosen]


def linked_files(path: Path) -> list[Path]:
    """The images, libraries, caches and USD layers that the open scene, which came from `path`, is made of."""
    outside = [image for image in _blender.data.images if image.source in ("FILE", "TILED") and not image.packed_file]
    names = [bpy.path.abspath(library.filepath) for library in _blender.data.libraries]
    names += [bpy.path.abspath(cache.filepath, library=cache.library) for cache in _blender.data.cache_files]
    for image in (image for image in outside if image.filepath):
        name = bpy.path.abspath(image.filepath, library=image.library)
        names += [name.replace("<UDIM>", str(tile.number)) for tile in image.tiles]
    if path.suffix.lower() in USD[:3]:
        bpy.utils.expose_bundled_modules()
        from pxr import UsdUtils

        names += [layer.realPath for layer in UsdUtils.ComputeAllDependencies(str(path.absolute()))[0]]
    return [Path(name) for name in names]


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
