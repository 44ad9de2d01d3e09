"""A transfer from file to file. This runs inside Blender, and takes the same steps as the panel."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import bpy

from ..addon import files, registry
from ..addon.character import read_character
from ..addon.exports import save_scene
from ..addon.landmarks import paired_landmarks
from ..addon.subjects import read_subjects
from ..addon.transfer import transfer
from ..core.errors import MeshkinError
from ..core.progress import Progress, within
from . import gltf, meshes
from .numbering import Side, fitting_map, landmarks_for
from .paths import GLTF, MESHES
from .settings import TransferSettings
from .tasks import Digests, Result, Task, digests, result_of

_IN_OBJ = " (of which OBJ holds only UVs, colours and materials)"


@dataclass(frozen=True)
class Source:
    stash: files.Stash
    inputs: Digests


@lru_cache(maxsize=1)
def open_source(path: Path, names: tuple[str, ...]) -> Source:
    objects, inputs = open_checked(path, names)
    return Source(files.stash(objects, _scratch() / "source.blend"), inputs)


def transfer_files(task: Task, progress: Progress) -> Result:
    settings = task.settings
    assert isinstance(settings, TransferSettings)
    source, choices = open_source(task.source, settings.source_objects), settings.choices()
    # The torch that an installed Blender finds is the command's, and may be for another Python.
    device = "cpu" if bpy.app.binary_path and settings.device == "auto" else settings.device
    targets, inputs = open_checked(task.target, settings.target_objects)
    inputs = source.inputs | inputs | digests(*settings.files())
    task.check_outputs(inputs)
    with files.visiting(source.stash, targets) as sources, read_subjects(sources, targets) as subjects:
        ours = Side(task.source, settings.source_objects, subjects.source.mesh)
        theirs = Side(task.target, settings.target_objects, subjects.seen.mesh)
        found = fitting_map(settings.map, ours, theirs) if settings.map else None
        pairs = landmarks_for(settings.landmarks, ours, theirs) if settings.landmarks else None
        with _naming(task.target):
            pairs = paired_landmarks(subjects.source, subjects.seen) if pairs is None else pairs
            request = subjects.request(settings.posed, landmarks=pairs, garment=settings.garment, **settings.steering())
            found = found or request.matched(device, within(progress, 0.1, 0.5))
            back = request.reversed().matched(device) if choices.shape == "RETOPOLOGY" else None
            carried = transfer(found, subjects, choices, back, within(progress, 0.5, 0.9))
    progress(0.9, "Saving")
    carried += _IN_OBJ * (task.output.suffix.lower() == ".obj")
    result = result_of(task, found, ours.mesh, theirs.mesh, carried=carried, inputs=inputs)
    written = save_scene(task.output, inputs)
    if task.saved_map:
        found.between(ours.mesh, theirs.mesh).save(task.saved_map)
    return replace(result, outputs=digests(*written))


def open_checked(path: Path, names: tuple[str, ...]) -> tuple[list[Any], Digests]:
    """A file is checked before Blender sees it, as its importers would repair some damage without a word."""
    _start()
    with meshes.reading(path):
        inputs = digests(path, *meshes.linked_files(path))
        tidied = meshes.read_mesh_file(path).tidied if _is_readable(path) else None
    with tempfile.TemporaryDirectory() as folder:
        copy = None
        if tidied:
            copy = Path(folder) / (path.stem + path.suffix.lower().replace(".off", ".ply"))
            copy.write_bytes(tidied)
        objects = files.open_scene(path, names, copy)
    with _naming(path):
        read_character(objects)
    return objects, digests(*files.linked_files(path)) | inputs


def _is_readable(path: Path) -> bool:
    """Whether Meshkin has a reader of its own for it."""
    return not gltf.compression(path) if path.suffix.lower() in GLTF else path.suffix.lower() in MESHES


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """The add-on's messages name objects, and not the file that they are in."""
    try:
        yield
    except MeshkinError as error:
        raise MeshkinError(f"{path}: {error}") from error


@cache
def _start() -> None:
    if not hasattr(bpy.types.Object, "meshkin"):
        registry.register()  # for the landmarks that .blend files hold


@cache
def _scratch() -> Path:
    """It goes with the worker's own temporary folder."""
    return Path(tempfile.mkdtemp())
