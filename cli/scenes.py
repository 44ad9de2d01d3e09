"""A transfer from file to file. This runs inside Blender, and takes the same steps as the panel."""

import tempfile
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import bpy

from ..addon.files.appending import SourceLibrary, append_source, write_library
from ..addon.files.exports import describe_contents, save_scene
from ..addon.scene.landmarks import paired_landmarks
from ..addon.scene.subjects import read_subjects
from ..addon.transfer.write import transfer
from ..core.options.command import TransferSettings
from ..core.runtime.progress import Progress, within
from .numbering import NumberedMesh, load_landmarks, load_map
from .opening import naming, open_checked
from .tasks import Digests, Result, Task, digests, result_of


@dataclass(frozen=True)
class Source:
    library: SourceLibrary
    inputs: Digests


@lru_cache(maxsize=1)
def open_source(path: Path, names: tuple[str, ...]) -> Source:
    objects, inputs = open_checked(path, names)
    return Source(write_library(objects, _scratch() / "source.blend"), inputs)


def transfer_files(task: Task, progress: Progress) -> Result:
    settings = task.settings
    assert isinstance(settings, TransferSettings)
    opened = open_source(task.source, settings.source_objects)
    # The torch that an installed Blender finds is the command's, and may be for another Python.
    device = "cpu" if bpy.app.binary_path and settings.device == "auto" else settings.device
    targets, inputs = open_checked(task.target, settings.target_objects)
    inputs = opened.inputs | inputs | digests(*settings.files())
    task.check_outputs(inputs)
    with (
        append_source(opened.library, targets) as appended,
        read_subjects(appended.meshes, targets, task.target.stem, appended.clips) as subjects,
    ):
        source = NumberedMesh(task.source, settings.source_objects, subjects.source.mesh)
        target = NumberedMesh(task.target, settings.target_objects, subjects.seen.mesh)
        found = load_map(settings.map, source, target) if settings.map else None
        pairs = load_landmarks(settings.landmarks, source, target) if settings.landmarks else None
        with naming(task.target):
            pairs = paired_landmarks(subjects.source, subjects.seen) if pairs is None else pairs
            request = subjects.request(
                settings.posed, landmarks=pairs, garment=settings.garment, **settings.request_fields()
            )
            found = found or request.matched(device, within(progress, 0.1, 0.5))
            back = request.reversed().matched(device) if settings.shape == "RETOPOLOGY" else None
            summary = transfer(found, subjects, settings, back, within(progress, 0.5, 0.9))
    progress(0.9, "Saving")
    carried = describe_contents(task.output, summary, targets)
    result = result_of(task, found, source.mesh, target.mesh, carried=carried, inputs=inputs)
    written = save_scene(task.output, inputs, targets)
    if task.saved_map:
        found.between(source.mesh, target.mesh).save(task.saved_map)
    return replace(result, outputs=digests(*written))


@cache
def _scratch() -> Path:
    """It goes with the worker's own temporary folder."""
    return Path(tempfile.mkdtemp())
