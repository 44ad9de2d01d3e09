"""Writing files whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import MeshkinError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path of the same name to write to. It takes the place of `path` only if the block succeeds."""
    try:
        with tempfile.TemporaryDirectory(prefix=".meshkin-", dir=path.parent) as folder:
            scratch = Path(folder) / path.name
            yield scratch
            scratch.replace(path)
    except OSError as error:
        raise MeshkinError(f"Cannot write {path}: {error.strerror or error}.") from error
