"""One source onto one target: what is asked, what comes of it, and how a map is made without Blender."""

import copyreg
import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import MeshkinError
from ..core.options.command import MatchSettings
from ..core.runtime.progress import Progress, silent
from .paths import MAP, MESHES, SCENES, wrong_format

if TYPE_CHECKING:
    from ..core.geometry.mesh import Mesh
    from ..core.matching.correspondence import Correspondence

Digests = dict[Path, str]


def _path(name: str) -> Path:
    return Path(name)


# Python 3.13 pickles a path by a module that 3.11 lacks, and Blender's Python may be either.
copyreg.pickle(type(Path()), lambda path: (_path, (str(path),)))


@dataclass(frozen=True)
class Task:
    source: Path
    target: Path
    output: Path  # a map, or a scene, which takes `TransferSettings`
    settings: MatchSettings
    saved_map: Path | None = None  # beside a scene
    picture_size: int = 0  # of each square; 0 for no picture
    backs: bool = False
    preview: Path | None = None  # where the command will put that picture

    @property
    def needs_blender(self) -> bool:
        return self.output.suffix.lower() != MAP

    def check_input(self, path: Path) -> None:
        if problem := wrong_format(path, SCENES if self.needs_blender else MESHES):
            raise MeshkinError(problem)

    def check_outputs(self, inputs: Iterable[Path]) -> None:
        """Once it is known what the source and the target are made of, and before anything is written."""
        from .meshes import named_pictures

        if self.preview and self.preview.exists():
            inputs = [*inputs, *named_pictures(self.source), *named_pictures(self.target)]
        there = [path for path in (self.output, self.saved_map, self.preview) if path and path.exists()]
        for output, used in product(there, inputs):
            if os.path.exists(used) and output.samefile(used):  # noqa: PTH110, as `Path`'s raises for a closed folder
                raise MeshkinError(f"{output} is used by the inputs, and is never overwritten. Choose another name.")


@dataclass(frozen=True)
class Result:
    quality: float
    doubtful: bool
    verdict: str
    cause: str = ""  # of the doubt, if that is known
    carried: str = ""  # in words
    picture: tuple[int, int, bytes] | None = None  # width, height and RGB, as Blender may have no Pillow
    inputs: Digests = field(default_factory=dict)  # every file that it was made from
    outputs: Digests = field(default_factory=dict)


def digests(*paths: Path) -> Digests:
    """Of each file's content. One that cannot be read has an empty digest, which changes when it turns up."""
    found = {}
    for path in paths:
        try:
            status = path.stat()
            found[path] = _digest(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except OSError:
            found[path] = ""
    return found


@lru_cache(maxsize=256)  # the source and its images are asked about for every target
def _digest(path: Path, *_: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def result_of(task: Task, found: "Correspondence", source: "Mesh", target: "Mesh", **rest: Any) -> Result:
    from ..core.checks.preview import draw_match

    if task.picture_size:
        pixels = draw_match(found, source, target, task.picture_size, task.backs)
        rest["picture"] = pixels.shape[1], pixels.shape[0], pixels.tobytes()
    return Result(float(found.quality), bool(found.doubtful), found.verdict(), found.cause, **rest)


def read_input(path: Path, names: tuple[str, ...]) -> tuple["Mesh", Digests]:
    from .meshes import linked_files, read_mesh, reading

    with reading(path):
        inputs = digests(path, *linked_files(path))  # first, so that a change meanwhile is noticed next time
    return read_mesh(path, names), inputs


read_source = lru_cache(maxsize=1)(read_input)


def match_files(task: Task, progress: Progress = silent) -> tuple["Correspondence", Result]:
    """The map, which is not yet saved."""
    import numpy as np

    from ..core.io.landmark_files import read_landmarks
    from ..core.request import Request

    settings = task.settings
    source, source_inputs = read_source(task.source, settings.source_objects)
    target, target_inputs = read_input(task.target, settings.target_objects)
    inputs = source_inputs | target_inputs | digests(*settings.files())
    task.check_outputs(inputs)
    landmarks = read_landmarks(settings.landmarks, source, target) if settings.landmarks else ()
    nothing = [np.zeros(len(mesh.vertices), bool) for mesh in (source, target)]
    request = Request(source, target, nothing[0], nothing[1], landmarks, garment=False, **settings.request_fields())
    found = request.matched(settings.device, progress)
    return found, result_of(task, found, source, target, inputs=inputs)
