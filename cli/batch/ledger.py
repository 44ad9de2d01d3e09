"""What a folder remembers of each output in it, so that a second run can skip what is done and unchanged."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...core.errors import MeshkinError
from ...core.io.files import replacing, sweep, write_whole
from ...core.options.declaration import options_of
from ..tasks import Digests, Task, digests
from .plan import EDITED
from .pool import Done, release

FORMAT, VERSION = "meshkin batch record", 1


@dataclass(frozen=True)
class Record:
    """Its paths are relative to the folder, so that a project can be moved as a whole."""

    target: str
    recipe: dict[str, Any]  # all that decided the output, but for the content of its inputs
    inputs: dict[str, str]  # digests
    outputs: dict[str, str]
    confidence: float
    doubtful: bool
    carried: str
    seconds: float
    cause: str = ""  # of the doubt, if that is known


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder, self.records = folder, folder / ".meshkin"

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other batches out of the folder. The system lets go of it however this process ends."""
        lock = FileLock(self.records / "lock", timeout=0)
        try:
            self.records.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout as error:
            raise MeshkinError(f"Another batch is filling {self.folder}. Wait for it, or choose another.") from error
        except OSError as error:
            raise MeshkinError(f"Cannot write in {self.folder}: {error.strerror}.") from error
        try:
            self._sweep()
            yield
        finally:
            self._sweep()
            lock.release()

    def claims(self) -> dict[str, Path]:
        """For each output that is still there, the target that it was made from."""
        names = (path.stem for path in self.records.glob("*.json") if (self.folder / path.stem).exists())
        return {name: self._absolute(record.target) for name in names if (record := self._read(name))}

    def current(self, task: Task) -> Record | None:
        """The record of the task's output, if doing the task again would change nothing."""
        record = self._read(task.output.name)
        if record and record.recipe == self._recipe(task) and self.thumbnail(task.output.name).exists():
            files = {self._absolute(name): digest for name, digest in (record.inputs | record.outputs).items()}
            return record if all(digests(path)[path] == digest for path, digest in files.items()) else None
        return None

    def keep_others_work(self, task: Task) -> dict[Path, Path]:
        """Copy aside each file that the task would replace, unless it is just as a batch wrote it."""
        record = self._read(task.output.name)
        stems = {task.output.stem, task.output.stem.replace(" ", "_")}  # Blender has named the materials both ways
        materials = [task.output.with_name(f"{stem}.mtl") for stem in stems if task.output.suffix == ".obj"]
        return {
            path: self.keep(path)
            for path, digest in digests(task.output, *materials).items()
            if digest and not (record and digest == record.outputs.get(path.name))
        }

    def keep(self, path: Path) -> Path:
        copy = self.folder / EDITED / f"{path.stem}-{digests(path)[path][:8]}{path.suffix}"
        if not copy.exists():
            with replacing(copy) as scratch:
                copy.parent.mkdir(exist_ok=True)
                shutil.copyfile(path, scratch)
        return copy

    def enter(self, task: Task, done: Done) -> Record:
        result = done.result
        assert result
        inputs, outputs = self._relative_digests(result.inputs), self._relative_digests(result.outputs)
        verdict = result.quality, result.doubtful, result.carried, done.seconds, result.cause
        record = Record(self._relative(task.target), self._recipe(task), inputs, outputs, *verdict)
        write_whole(self.thumbnail(task.output.name), done.thumbnail)
        content = json.dumps({"format": FORMAT, "version": VERSION, **asdict(record)}, indent=1)
        write_whole(self.records / f"{task.output.name}.json", content.encode())
        return record

    def thumbnail(self, name: str) -> Path:
        return self.records / f"{name}.jpg"

    def _read(self, name: str) -> Record | None:
        """None too for one that is damaged or from a later release, whose output is then made again."""
        try:
            content = json.loads((self.records / f"{name}.json").read_bytes())
            if (content["format"], content["version"]) == (FORMAT, VERSION):
                return Record(**{one.name: content[one.name] for one in fields(Record) if one.name in content})
        except (OSError, ValueError, KeyError, TypeError):
            pass
        return None

    def _recipe(self, task: Task) -> dict[str, Any]:
        recipe = {"release": release(), "source": task.source, "target": task.target}
        for option in options_of(task.settings):
            value = getattr(task.settings, option.name)
            recipe[option.name] = value.lower() if option.spellings else value
        return json.loads(json.dumps(recipe, default=self._relative))

    def _relative_digests(self, found: Digests) -> dict[str, str]:
        return {self._relative(path): digest for path, digest in found.items()}

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.folder) if path.drive == self.folder.drive else path).as_posix()

    def _absolute(self, name: str) -> Path:
        return Path(os.path.normpath(self.folder / name))

    def _sweep(self) -> None:
        sweep(self.folder)
        sweep(self.records)
