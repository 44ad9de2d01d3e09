"""Versioned `.npz` files. They hold arrays only, so opening one never runs code."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import MeshkinError
from .files import write_whole

_LARGEST = 2 * 10**9  # bytes: more than the map of a mesh at the limit


def pack_archive(kind: str, version: int, arrays: Mapping[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, format=kind, version=version, **arrays)
    return file.getvalue()


def write_archive(path: Path, kind: str, version: int, arrays: Mapping[str, Any]) -> None:
    write_whole(path, pack_archive(kind, version, arrays))


def read_archive(where: Path | bytes, kind: str, version: int) -> dict[str, np.ndarray]:
    file, path = (io.BytesIO(where), f"The stored {kind}") if isinstance(where, bytes) else (where, str(where))
    try:
        with np.load(file, allow_pickle=False) as archive:
            if sum(entry.file_size for entry in archive.zip.infolist()) > _LARGEST:
                raise MeshkinError(f"{path} unpacks to over {_LARGEST // 10**9} GB, which no {kind} does.")
            arrays = dict(archive)
    except OSError as error:
        raise MeshkinError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (TypeError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise MeshkinError(f"{path} is not a {kind} file, or it is damaged.") from error
    if str(arrays.pop("format", "")) != kind or not str(arrays.get("version")).isdecimal():
        raise MeshkinError(f"{path} is not a {kind} file.")
    stored = int(arrays.pop("version"))
    if stored > version:
        raise MeshkinError(
            f"{path} has format version {stored}, and this release reads up to {version}. Update Meshkin."
        )
    if stored < version:
        raise MeshkinError(f"{path} has format version {stored}, which no release has written. Make it again.")
    return arrays
