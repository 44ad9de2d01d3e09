"""From what the user asked for to one task for each target, with an output of its own."""

# A target that may not be looked at must fail alone, and `Path`'s own tests raise for one.
# ruff: noqa: PTH110, PTH112, PTH207

import glob
import os
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from ...core.errors import MeshkinError
from ...core.options.command import MatchSettings, TransferSettings
from ..paths import MAP, MESHES, SCENES, WRITABLE
from ..tasks import Task

FORMATS = (*WRITABLE, MAP)
EDITED = "edited"  # the folder for files in an output's place that are not as a batch wrote them
MOST_TARGETS = 100_000
_THUMBNAIL_SIZE = 360


def suffix_of(kind: str) -> str:
    return "." + kind.lower().removeprefix(".")


@dataclass(frozen=True)
class TargetSpec:
    path: Path  # a file, a folder, or a pattern
    settings: dict[str, Any] = field(default_factory=dict)
    name: str = ""  # of its output, without the suffix


@dataclass(frozen=True)
class Batch:
    source: Path
    targets: list[TargetSpec]
    output: Path | None = None
    suffix: str = ".glb"
    settings: dict[str, Any] = field(default_factory=dict)

    def override(self, output: Path | None, kind: str, settings: dict[str, Any]) -> "Batch":
        """With what the command line says."""
        suffix = suffix_of(kind) if kind else self.suffix
        return replace(self, output=output or self.output, suffix=suffix, settings=self.settings | settings)

    @property
    def folder(self) -> Path:
        if self.output is None:
            raise MeshkinError("The job names no folder to fill. Give it an output, or pass -o.")
        return absolute_path(self.output)


def absolute_path(path: Path) -> Path:
    """An absolute path with its own name, even if it is a link."""
    return path.resolve() if path.name in ("", "..") or os.path.isdir(path) else path.parent.resolve() / path.name


def plan_tasks(batch: Batch, claims: Mapping[str, Path]) -> list[Task]:
    """`claims` has the target that each output in the folder was made from."""
    targets = _expand_targets(batch, claims)
    tasks = [
        Task(
            absolute_path(batch.source),
            one.path,
            batch.folder / name,
            _merge_settings(batch, one),
            picture_size=_THUMBNAIL_SIZE,
        )
        for one, name in zip(targets, _name_outputs(targets, batch.suffix, claims), strict=True)
    ]
    inputs = {_identity(path): path for task in tasks for path in (task.source, task.target, *task.settings.files())}
    inputs.pop(None, None)
    for path in (*(task.output for task in tasks), batch.folder / "report.json", batch.folder / "report.html"):
        if _identity(path) in inputs:
            raise MeshkinError(f"{path} is one of the inputs, which are never overwritten. Choose another folder.")
    return tasks


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _merge_settings(batch: Batch, target: TargetSpec) -> MatchSettings:
    given: dict[str, Any] = {
        name: absolute_path(one) if isinstance(one, Path) else one
        for name, one in (batch.settings | target.settings).items()
    }
    if batch.suffix != MAP:
        return TransferSettings(**given)
    if extra := given.keys() - {one.name for one in fields(MatchSettings)}:
        raise MeshkinError(f"The setting {min(extra)} is for a transfer, and the format npz makes only maps.")
    return MatchSettings(**given)


def _expand_targets(batch: Batch, claims: Mapping[str, Path]) -> list[TargetSpec]:
    """One for each file. Folders and patterns leave out files that are listed by themselves, and earlier outputs."""
    suffixes = MESHES if batch.suffix == MAP else SCENES
    listed = {absolute_path(one.path) for one in batch.targets} | {
        absolute_path(batch.source),
        *(batch.folder / name for name in claims),
    }
    found: dict[str, TargetSpec] = {}
    for one in batch.targets:
        paths = [one.path]
        if os.path.isdir(one.path) or (not os.path.lexists(one.path) and "*" in str(one.path)):
            paths = [path for path in _list_files(one.path) if path.suffix.lower() in suffixes]
            if not paths:
                raise MeshkinError(f"{one.path} holds no file that ends in {', '.join(suffixes)}.")
            paths = [
                path
                for path in paths
                if absolute_path(path) not in listed and absolute_path(path).parent != batch.folder / EDITED
            ]
        for path in paths:
            target = replace(one, path=absolute_path(path))
            found.setdefault(repr(target), target)
    if not 0 < len(found) <= MOST_TARGETS:
        raise MeshkinError(f"There are {len(found):,} targets, and a batch takes from 1 to {MOST_TARGETS:,}.")
    return list(found.values())


def _list_files(place: Path) -> list[Path]:
    """Only * is special, as brackets are common in names. A suffix matches in either case."""
    pattern = place / "*" if place.is_dir() else place
    suffix = pattern.suffix if pattern.suffix[1:].isalnum() else ""
    escaped = "*".join(map(glob.escape, str(pattern).removesuffix(suffix).split("*")))
    escaped += "".join(f"[{letter.lower()}{letter.upper()}]" for letter in suffix)
    return sorted(path for path in map(Path, glob.glob(escaped, recursive=True)) if path.is_file())


def _name_outputs(targets: list[TargetSpec], suffix: str, claims: Mapping[str, Path]) -> list[str]:
    """Each output is called after its target. Later namesakes get a number, which they keep from run to run."""
    names = {row: one.name + suffix for row, one in enumerate(targets) if one.name}
    taken: set[str] = set()
    for name in names.values():
        if _fold_name(name) in taken:
            raise MeshkinError(f"Two targets are both to be called {name}. Give each file a name of its own.")
        taken.add(_fold_name(name))
    earlier: dict[Path, list[str]] = {}
    for name, path in sorted(claims.items(), key=lambda claim: (len(claim[0]), claim[0])):
        if name.endswith(suffix) and _fold_name(name) not in taken and os.path.exists(path):
            earlier.setdefault(path, []).append(name)
            taken.add(_fold_name(name))
    for row, one in enumerate(targets):
        if row not in names and earlier.get(one.path):
            names[row] = earlier[one.path].pop(0)
    for candidates in (_plain, _numbered):  # so that no number takes the name of another target
        untried = cache(candidates)  # each namesake goes on from where the last one stopped
        for row, one in enumerate(targets):
            free = (stem + suffix for stem in untried(one.path.stem) if _fold_name(stem + suffix) not in taken)
            if row not in names and (name := next(free, "")):
                names[row] = name
                taken.add(_fold_name(name))
    return [names[row] for row in range(len(targets))]


def _plain(stem: str) -> Iterable[str]:
    return [stem]


def _numbered(stem: str) -> Iterator[str]:
    return (f"{stem}-{number}" for number in count(2))


def _fold_name(name: str) -> str:
    """Names that Windows or macOS would take for the same, or whose materials Blender would write to one file."""
    return unicodedata.normalize("NFC", name).casefold().replace(" ", "_")
