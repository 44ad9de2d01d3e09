"""Writing files whole or not at all."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import MeshkinError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path to write to. It takes the place of `path` only if the block succeeds.

    It is in the same folder, so that relative links inside the file hold, and has the same suffix.
    """
    scratch = path.with_name(f".meshkin-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise MeshkinError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            scratch.unlink()
