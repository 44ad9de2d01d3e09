"""Read mesh files without Blender, keeping their vertex order, with the axes that Blender's importers give them.

It is strict where Blender is not: its importers skip a face that names no vertex, and read a NaN as 0.
"""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import MeshkinError
from ..core.geometry.mesh import Mesh
from ..core.io.formats.common import MeshFile, check_names
from ..core.io.formats.fbx import check_fbx
from ..core.io.formats.gltf import document
from ..core.io.formats.obj import material_libraries, read_obj
from ..core.io.formats.off import read_off
from ..core.io.formats.ply import read_ply
from ..core.io.formats.stl import read_stl
from .paths import GLTF, MESHES

LARGEST = 8 * 10**9  # bytes: more than a mesh at the limits takes as text
_LONGEST_HEADER = 1 << 20
_LONGEST_LINE = 1000


def read_mesh(path: Path, names: Sequence[str] = ()) -> Mesh:
    """The named objects, or all of them."""
    return read_mesh_file(path, names).mesh


def read_mesh_file(path: Path, names: Sequence[str] = ()) -> MeshFile:
    suffix = path.suffix.lower()
    with reading(path):
        if suffix in GLTF:
            from ..core.io.formats.gltf import asset, scene

            return scene.read_scene(asset.read_asset(path), names)
        if suffix == ".obj":
            return read_obj(path, names)
        check_names(path, names, {path.stem})
        return {".ply": read_ply, ".stl": read_stl, ".off": read_off}[suffix](path)


def check_for_blender(path: Path) -> bytes | None:
    """Refuse a damaged file. Returns the content as Blender needs it, if that is not the file's."""
    suffix = path.suffix.lower()
    with reading(path):
        if suffix == ".fbx":
            return check_fbx(path)
        if suffix in GLTF:
            from ..core.io.formats.gltf import asset, scene

            unpacked = asset.read_asset(path)
            return (unpacked if unpacked.needs_draco else scene.read_scene(unpacked)).for_blender()
        return read_mesh_file(path).for_blender() if suffix in MESHES else None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Refuse a file that is past the limits, and turn whatever goes wrong in the block into one line that names it."""
    try:
        if not 0 < (size := path.stat().st_size) <= LARGEST:
            raise MeshkinError(f"{path} is over the limit of {LARGEST // 10**9} GB." if size else f"{path} is empty.")
        with warnings.catch_warnings(action="ignore"):  # of a NaN, say, which gets its own message
            yield
    except MeshkinError:
        raise
    except OSError as error:
        needed = f" It needs {error.filename}." if error.filename and Path(error.filename).name != path.name else ""
        raise MeshkinError(f"Cannot read {path}: {error.strerror or error}.{needed}") from error
    except Exception as error:  # the parsers raise whatever a damaged file happens to cause
        cause = str(error) if isinstance(error, ValueError) else f"it is damaged or cut off ({error!r})."
        raise MeshkinError(f"Cannot read {path} as {path.suffix[1:].upper()}: {cause}") from error


def linked_files(path: Path) -> list[Path]:
    """The buffers, images and material libraries that a file names."""
    if path.suffix.lower() == ".obj":
        return material_libraries(path)
    return document.linked_files(path) if path.suffix.lower() in GLTF else []


def named_pictures(path: Path) -> list[Path]:
    """What may be the textures of an OBJ or a PLY, which a match never opens."""
    if path.suffix.lower() == ".ply":
        with path.open("rb") as file:
            texts = {path: file.read(_LONGEST_HEADER).partition(b"end_header")[0]}
    else:
        libraries = material_libraries(path) if path.suffix.lower() == ".obj" else []
        texts = {library: library.read_bytes() for library in libraries if library.is_file()}
    # A name may have spaces, and options before it, so it may start at any word of its line.
    return [
        holder.parent / os.fsdecode(line[start.end() :].strip(b'"').replace(b"\\", b"/"))
        for holder, text in texts.items()
        for line in map(bytes.strip, text.splitlines())
        if line.lower().rstrip(b'"').endswith(b".png")
        for start in re.finditer(rb"\s+", line[:_LONGEST_LINE])
    ]
