"""Text files with a vertex's number on each line: the maps and the `.vts` truth of shape-matching research."""

import warnings
from pathlib import Path

import numpy as np

from ..errors import MeshkinError
from ..geometry.mesh import Mesh
from .files import write_whole

_LARGEST = 10**9  # bytes


def write_indices(path: Path, indices: np.ndarray, first: int) -> None:
    write_whole(path, "".join(f"{index}\n" for index in (indices + first).tolist()).encode())


def read_indices(path: Path, mesh: Mesh, first: int) -> np.ndarray:
    """Vertices of the mesh, counted from 0. In the file they count from `first`, and are each line's first number."""
    try:
        if path.stat().st_size > _LARGEST:
            raise MeshkinError(f"{path} is over {_LARGEST // 10**9} GB, which is too large for a list of vertices.")
        with warnings.catch_warnings(action="ignore"):  # of an empty file
            table = np.loadtxt(path.read_text("utf-8-sig", errors="replace").splitlines(), ndmin=2)
    except OSError as error:
        raise MeshkinError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise MeshkinError(f"{path} is not a list of vertex numbers: {error}") from error
    if not table.size:
        raise MeshkinError(f"{path} is empty.")
    numbers = table[0] if len(table) == 1 else table[:, 0]
    last = len(mesh.vertices) - 1 + first
    wrong = numbers[~((numbers >= first) & (numbers <= last) & (numbers == numbers.round()))]
    if len(wrong):
        raise MeshkinError(f"{path} names vertex {wrong[0]:g}, and those of {mesh.name} run from {first} to {last}.")
    return numbers.astype(np.int64) - first
