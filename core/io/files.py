"""Writing files whole or not at all."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import MeshkinError

_SCRATCH = ".meshkin-"
_BLOCK = 1 << 16  # more than any file system's
_PATIENCE, _PAUSE = 1.0, 0.02  # seconds: a virus scanner, an indexer or a script holds a file only for a moment


class InUseError(MeshkinError):
    """Windows does not replace a file that is open anywhere."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"Cannot write {path}: another program has it open. Close it and try again.")


@contextmanager
def beside(path: Path, suffix: str = "") -> Iterator[Path]:
    """A free name in the folder of `path`, for a file or a folder that is removed after the block."""
    scratch = path.with_name(f"{_SCRATCH}{uuid.uuid4().hex}{suffix}")
    try:
        yield scratch
    except OSError as error:
        raise MeshkinError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        _remove(scratch)


@contextmanager
def replacing(path: Path, is_watched: bool = False) -> Iterator[Path]:
    """A scratch path to write to. It takes the place of `path` only if the block succeeds.

    It is in the same folder, so that relative links inside the file hold, and has the same suffix. A file that
    `is_watched`, as a report is, is written over where it stands if a reader keeps it from being replaced.
    """
    with beside(path, path.suffix) as scratch:
        yield scratch
        make_durable(scratch)
        try:
            move_over(scratch, path)
        except InUseError:
            if not is_watched:
                raise
            _write_over(scratch, path)


def write_whole(path: Path, content: bytes) -> None:
    with beside(path) as scratch:
        scratch.write_bytes(content)
        make_durable(scratch)
        move_over(scratch, path)


def is_read_only(path: Path) -> bool:
    """Whether somebody has protected the file. POSIX would let it be replaced all the same, and root write to it."""
    return path.is_file() and not path.stat().st_mode & 0o222


def move_over(scratch: Path, path: Path) -> None:
    if is_read_only(path):
        raise MeshkinError(f"Cannot write {path}: it is read-only. Choose another name, or make it writable.")
    end = time.monotonic() + _PATIENCE
    while True:
        try:
            scratch.replace(path)
            return
        except PermissionError as error:
            if time.monotonic() > end:
                raise InUseError(path) from error
        time.sleep(_PAUSE)


def check_replaceable(path: Path) -> None:
    """Before the first of several files is replaced. A move onto itself changes nothing, but is refused alike."""
    if path.exists():
        move_over(path, path)


def make_durable(path: Path) -> None:
    """Without this, a power cut could keep a file's new name and lose its content."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def check_room(path: Path) -> None:
    """Raise `OSError` if the file could not have been longer. Some writers stop at a full disk without a word."""
    with path.open("r+b") as file:
        end = file.seek(0, os.SEEK_END)
        file.write(os.urandom(_BLOCK))
        file.flush()
        os.fsync(file.fileno())
        file.truncate(end)


def sweep(folder: Path) -> None:
    """Remove the scratch files that killed processes left in a folder."""
    for path in folder.glob(f"{_SCRATCH}{'[0-9a-f]' * 32}*"):
        _remove(path)


def _write_over(scratch: Path, path: Path) -> None:
    try:
        shutil.copyfile(scratch, path)
    except PermissionError as error:
        raise InUseError(path) from error


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
