"""Check a file, and make it Blender's open scene."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import bpy

from ..addon import registry
from ..addon.files import imports
from ..addon.scene.character import read_character
from ..addon.scene.curves import check_animation
from ..core.errors import MeshkinError
from . import meshes
from .tasks import Digests, digests


def open_checked(path: Path, names: tuple[str, ...]) -> tuple[list[Any], Digests]:
    """A file is checked before Blender sees it, as its importers would repair some damage without a word."""
    _start()
    with meshes.reading(path):
        inputs = digests(path, *meshes.linked_files(path))
    tidied = meshes.check_for_blender(path)
    with tempfile.TemporaryDirectory() as folder:
        copy = None
        if tidied:
            copy = Path(folder) / (path.stem + path.suffix.lower().replace(".off", ".ply"))
            copy.write_bytes(tidied)
        objects = imports.open_scene(path, names, copy)
    with naming(path):
        read_character(objects)
        check_animation()
    return objects, digests(*imports.linked_files(path)) | inputs


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """The add-on's messages name objects, and not the file that they are in."""
    try:
        yield
    except MeshkinError as error:
        raise MeshkinError(f"{path}: {error}") from error


@cache
def _start() -> None:
    if not hasattr(bpy.types.Object, "meshkin"):
        registry.register()  # for the landmarks that .blend files hold
