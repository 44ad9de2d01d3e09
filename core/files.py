"""Writing files whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import MeshkinError

_SCRATCH = ".meshkin-"
_BLOCK = 1 << 16  # more than any file system's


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
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path to write to. It takes the place of `path` only if the block succeeds.

    It is in the same folder, so that relative links inside the file hold, and has the same suffix.
    """
    with beside(path, path.suffix) as scratch:
        yield scratch
        make_durable(scratch)
        scratch.replace(path)


def write_whole(path: Path, content: bytes) -> None:
    with beside(path) as scratch:
        scratch.write_bytes(content)
        make_durable(scratch)
        scratch.replace(path)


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


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
