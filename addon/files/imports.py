"""Open scenes in the formats that Blender knows. These replace the open file: they are for batch work."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import MeshkinError
from ..scene.images import image_files
from ..scene.names import character_meshes, named_objects

USD = (".usd", ".usda", ".usdc", ".usdz")
_ops: Any = bpy.ops
_blender: Any = bpy  # its `data` is replaced whenever a file is opened


def _read_fbx(path: str) -> set[str]:
    """Blender has two importers, which name actions differently. The newer takes what the older cannot.

    That is a text file, one from before 2011, and in Blender 5.0 any file with a light.
    """
    try:
        return _ops.import_scene.fbx(filepath=path)
    except RuntimeError:
        _ops.wm.read_homefile(use_empty=True)
    outcome = _ops.wm.fbx_import(filepath=path)
    # Blender 5.0 counts a user too many, so that a take which nothing plays would pass for another object's.
    for action, users in _blender.data.user_map(subset=_blender.data.actions).items():
        if not users:
            action.user_clear()
            action.use_fake_user = True
    return outcome


_READERS: dict[str, Callable[[str], set[str]]] = {
    ".blend": lambda path: _ops.wm.open_mainfile(filepath=path, load_ui=False, use_scripts=False),
    **dict.fromkeys((".glb", ".gltf", ".vrm"), lambda path: _ops.import_scene.gltf(filepath=path)),
    ".fbx": _read_fbx,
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
    if path.suffix.lower() in USD[:3]:
        bpy.utils.expose_bundled_modules()
        from pxr import UsdUtils

        names += [layer.realPath for layer in UsdUtils.ComputeAllDependencies(str(path.absolute()))[0]]
    return [*map(Path, names), *(file for image in outside if image.filepath for file in image_files(image))]
