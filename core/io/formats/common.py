"""What a reader returns, and the checks that all of them make."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...errors import MeshkinError
from ...geometry.mesh import Mesh, past_limits

_TO_Z_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


@dataclass(frozen=True, eq=False)
class MeshFile:
    mesh: Mesh
    for_blender: Callable[[], bytes | None]  # makes the content that its importer needs, if that is not the file's
    pieces: list[slice] = field(default_factory=list)  # runs of vertices that Blender may each place its own way
    unskinned: Mesh | None = None  # where a glTF's nodes alone put it, if its skins put it elsewhere

    def fingerprints(self) -> set[str]:
        """Those that a map of it may have. Release 0.1.0 had the same vertex numbers, but did not read skins."""
        return {mesh.fingerprint() for mesh in (self.mesh, self.unskinned) if mesh}


def from_y_up(path: Path, vertices: np.ndarray, triangles: np.ndarray) -> Mesh:
    return Mesh(vertices @ _TO_Z_UP, triangles, str(path))


def check_size(path: Path, vertices: int, triangles: int) -> None:
    """For the counts that a file claims, before anything of that size is made."""
    if excess := past_limits(vertices, triangles):
        raise MeshkinError(f"{path} {excess}")


def check_names(path: Path, names: Sequence[str], known: Collection[str]) -> None:
    if absent := [name for name in names if name not in known]:
        raise MeshkinError(f"{path} has no object called {absent[0]!r}. Its meshes are: {', '.join(sorted(known))}.")


def tidy_text(raw: bytes) -> bytes:
    """Without a byte order mark or bare carriage returns, with which Blender would skip lines."""
    return re.sub(rb"\r(?!\n)", b"\n", raw.removeprefix(BOM_UTF8))


def without_commas(numbers: bytes) -> bytes:
    """Where spaces part the numbers, a comma between digits is a decimal point, as many locales write it."""
    if b"," in numbers and len(numbers.split(maxsplit=1)) > 1:
        numbers = re.sub(rb"(?<=\d),(?=\d)", b".", numbers)
    return numbers.replace(b",", b" ")
