"""Read mesh files without Blender, keeping their vertex order, with the axes that Blender's importers give them.

It is strict where Blender is not: its importers skip a face that names no vertex, and read a NaN as 0.
"""

import io
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import MeshkinError
from ..core.mesh import Mesh, past_limits
from . import gltf
from .paths import GLTF

LARGEST = 8 * 10**9  # bytes: more than a mesh at the limits takes as text
_Y_UP = (".obj", ".glb", ".gltf")
_TO_Z_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_CHUNK = 1 << 20  # more than any header
_BOM = b"\xef\xbb\xbf"
_STRAYS = 16, 0.02  # more unused vertices than both this count and this share suggest that faces are missing

Faces = Sequence[Sequence[int]]


@dataclass(frozen=True, eq=False)
class MeshFile:
    mesh: Mesh
    pieces: list[slice] = field(default_factory=list)  # runs of vertices that Blender may each place its own way
    tidied: bytes | None = None  # the content as Blender needs it, if that is not the file's. An OFF becomes a PLY


def read_mesh(path: Path, names: Sequence[str] = ()) -> Mesh:
    """The named objects, or all of them."""
    return read_mesh_file(path, names).mesh


def read_mesh_file(path: Path, names: Sequence[str] = ()) -> MeshFile:
    suffix = path.suffix.lower()
    with reading(path):
        if suffix in GLTF:
            return _read_gltf(path, names)
        read = {".obj": _read_obj, ".ply": _read_ply, ".stl": _read_stl, ".off": _read_off}[suffix]
        if suffix != ".obj":
            _check_names(path, names, {path.stem})
        return read(path, names)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Refuse a file that is past the limits, and turn whatever goes wrong in the block into one line that names it."""
    try:
        if not 0 < (size := path.stat().st_size) <= LARGEST:
            raise MeshkinError(f"{path} is over the limit of {LARGEST // 10**9} GB." if size else f"{path} is empty.")
        if excess := past_limits(*_claimed_size(path)):
            raise MeshkinError(f"{path} {excess}")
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
        return [path.parent / os.fsdecode(line[1]) for line in _MATERIALS.finditer(path.read_bytes())]
    return gltf.linked_files(path) if path.suffix.lower() in GLTF else []


def named_pictures(path: Path) -> list[Path]:
    """What may be the textures of an OBJ or a PLY, which a match never opens."""
    if path.suffix.lower() == ".ply":
        with path.open("rb") as file:
            texts = {path: file.read(_CHUNK).partition(b"end_header")[0]}
    else:
        libraries = linked_files(path) if path.suffix.lower() == ".obj" else []
        texts = {library: library.read_bytes() for library in libraries if library.is_file()}
    # A name may have spaces, and options before it, so it may start at any word of its line.
    return [
        holder.parent / os.fsdecode(line[start.end() :].strip(b'"').replace(b"\\", b"/"))
        for holder, text in texts.items()
        for line in map(bytes.strip, text.splitlines())
        if line.lower().rstrip(b'"').endswith(b".png")
        for start in re.finditer(rb"\s+", line[:_LONGEST_LINE])
    ]


def _claimed_size(path: Path) -> tuple[int, int]:
    """The vertices and faces that a file's header claims, or that an OBJ has lines for. Zeros if it does not say."""
    if (suffix := path.suffix.lower()) in GLTF:
        return gltf.claimed_size(gltf.read_document(path))
    with path.open("rb") as file:
        head, vertices, faces = file.read(_CHUNK), 0, 0
        while suffix == ".obj" and head:
            vertices, faces, head = vertices + head.count(b"\nv "), faces + head.count(b"\nf "), file.read(_CHUNK)
    if suffix == ".ply":
        counts = dict(re.findall(rb"element\s+(vertex|face)\s+(\d+)", head.partition(b"end_header")[0]))
        return int(counts.get(b"vertex", 0)), int(counts.get(b"face", 0))
    if suffix == ".off" and (header := _OFF_HEADER.match(_uncommented(head))):
        return int(header[1]), int(header[2])
    if suffix == ".stl" and not _is_text_stl(head, path.stat().st_size):
        return 3 * _stl_count(head), _stl_count(head)
    return vertices, faces


def _check_names(path: Path, names: Sequence[str], known: set[str]) -> None:
    if absent := [name for name in names if name not in known]:
        raise MeshkinError(f"{path} has no object called {absent[0]!r}. Its meshes are: {', '.join(sorted(known))}.")


def _mesh(path: Path, vertices: Any, triangles: Any) -> Mesh:
    mesh = Mesh(vertices, triangles, str(path))
    return Mesh(mesh.vertices @ _TO_Z_UP, mesh.triangles, mesh.name) if path.suffix.lower() in _Y_UP else mesh


def _tidy_text(raw: bytes) -> bytes:
    """Without a byte order mark or bare carriage returns, with which Blender would skip lines."""
    return re.sub(rb"\r(?!\n)", b"\n", raw.removeprefix(_BOM))


def _fans(faces: Faces) -> np.ndarray:
    """Each polygon as triangles round its first corner."""
    return np.array([(face[0], face[k], face[k + 1]) for face in faces for k in range(1, len(face) - 1)], np.int64)


def _read_gltf(path: Path, names: Sequence[str]) -> MeshFile:
    if packing := gltf.compression(path):
        raise MeshkinError(f"{path} uses {packing}, which only Blender reads. Save it without compression.")
    primitives, known = gltf.read_primitives(path, names)
    _check_names(path, names, known)
    starts = np.cumsum([0] + [len(vertices) for vertices, _ in primitives]).tolist()
    vertices = np.vstack([np.zeros((0, 3))] + [vertices for vertices, _ in primitives])
    triangles = np.vstack([np.zeros((0, 3), int)] + [one[1] + at for one, at in zip(primitives, starts, strict=False)])
    return MeshFile(_mesh(path, vertices, triangles), list(map(slice, starts, starts[1:])))


_LONGEST_LINE = 1000
_MATERIALS = re.compile(rb'mtllib[ \t]+"?([^\r\n"]*[^\s"])"?')


def _read_obj(path: Path, names: Sequence[str]) -> MeshFile:
    raw = path.read_bytes()
    content = _tidy_text(raw)
    vertices, objects = _parse_objects(content.decode(errors="replace"), path.stem)
    _check_names(path, names, {name for name, faces in objects if faces})
    mesh = _mesh(path, vertices, _fans([face for _, faces in objects for face in faces]))
    strays = len(vertices) - len(np.unique(mesh.triangles))
    if not content.endswith(b"\n") and strays > max(_STRAYS[0], _STRAYS[1] * len(vertices)):
        raise MeshkinError(
            f"{path} looks cut off: it stops in mid-line, and {strays:,} vertices are in no face. "
            "If it is whole, end it with a line break."
        )
    if names:
        mesh = _mesh(path, vertices, _fans([face for name, faces in objects if name in names for face in faces]))
    if content == raw:
        return MeshFile(mesh)
    folder = os.fsencode(path.absolute().parent)  # the copy will not be beside the materials
    return MeshFile(mesh, tidied=_MATERIALS.sub(lambda line: b"mtllib " + os.path.join(folder, line[1]), content))  # noqa: PTH118


def parse_obj(text: str) -> tuple[np.ndarray, np.ndarray]:
    vertices, objects = _parse_objects(text, "")
    return vertices, _fans([face for _, faces in objects for face in faces])


def _parse_objects(text: str, first: str) -> tuple[np.ndarray, list[tuple[str, list[list[int]]]]]:
    """Vertices, and each object's name and faces.

    Parsed here: trimesh splits vertices at UV seams, and libigl cuts long faces short.
    """
    vertices: list[tuple[float, float, float]] = []
    objects: list[tuple[str, list[list[int]]]] = [(first, [])]
    for line in re.sub(r"\\\r?\n", " ", text).split("\n"):
        try:
            match line.partition("#")[0].split():
                case ["v", *numbers]:
                    x, y, z = map(float, numbers[:3])
                    vertices.append((x, y, z))
                case ["f", _, _, _, *_] as words:
                    indices = (int(corner.partition("/")[0]) for corner in words[1:])
                    objects[-1][1].append([len(vertices) + index if index < 0 else index - 1 for index in indices])
                case ["f", *_]:
                    raise ValueError
                case ["o", *_]:
                    objects.append((line.strip()[2:].strip(), []))
        except ValueError as error:
            raise ValueError(f"the line {line.strip()[:60]!r} is malformed or cut off.") from error
    return np.array(vertices).reshape(-1, 3), objects


def _read_ply(path: Path, _: Sequence[str]) -> MeshFile:
    """By plyfile, as the others cannot read a binary file that mixes triangles and quads, which Blender writes."""
    from plyfile import PlyData, PlyParseError

    raw = path.read_bytes()
    header, end, body = raw.removeprefix(_BOM).partition(b"end_header")
    # plyfile takes only tidy ASCII, and comments hold file names.
    content = re.sub(rb"[\x80-\xff]|[ \t]+(?=[\r\n])", b"", header) + end + body.lstrip(b" \t")
    try:
        ply = PlyData.read(io.BytesIO(content), mmap=False)
    except PlyParseError as error:
        raise ValueError(f"it is damaged or cut off ({error}).") from error
    faces = (
        ply["face"][next(one.name for one in ply["face"].properties if "vertex_ind" in one.name)]
        if "face" in ply
        else []
    )
    mesh = _mesh(path, np.column_stack([ply["vertex"][axis] for axis in "xyz"]), _fans(faces))
    return MeshFile(mesh, tidied=None if content == raw else content)


_OFF_HEADER = re.compile(r"\s*(?:ST)?C?N?OFF\s*(\d+)\s+(\d+).*")


def _uncommented(raw: bytes) -> str:
    return re.sub(r"#.*", "", _tidy_text(raw).decode(errors="replace"))


def _read_off(path: Path, _: Sequence[str]) -> MeshFile:
    """Parsed here, as trimesh triangulates the polygons that a transfer must keep, and takes a cut-off file."""
    from plyfile import PlyData, PlyElement

    if not (header := _OFF_HEADER.match(text := _uncommented(path.read_bytes()))):
        raise ValueError("it does not begin with OFF and its numbers of vertices and faces.")
    count = int(header[1])
    lines = [line for line in text[header.end() :].splitlines() if line.strip()][: count + int(header[2])]
    faces = [[int(word) for word in words[1 : int(words[0]) + 1]] for words in map(str.split, lines[count:])]
    if len(lines) < count + int(header[2]) or (faces and len(faces[-1]) < int(lines[-1].split()[0])):
        raise ValueError("it is cut off.")
    mesh = _mesh(path, np.loadtxt(lines[:count], usecols=(0, 1, 2), ndmin=2), _fans(faces))
    points = mesh.vertices.view([(axis, float) for axis in "xyz"]).ravel()
    polygons = np.fromiter(((face,) for face in faces), [("vertex_indices", object)])
    elements = PlyElement.describe(points, "vertex"), PlyElement.describe(polygons, "face", {"vertex_indices": "u4"})
    PlyData(elements).write(converted := io.BytesIO())
    return MeshFile(mesh, tidied=converted.getvalue())


def _stl_count(head: bytes) -> int:
    return int.from_bytes(head[80:84], "little")


def _is_text_stl(head: bytes, size: int) -> bool:
    """A binary one may begin with "solid" too."""
    begins = re.match(rb"\s*solid[^\0]*?(facet|endsolid)", head.removeprefix(_BOM), re.I)
    return bool(begins) and size != 84 + 50 * _stl_count(head)


def _read_stl(path: Path, _: Sequence[str]) -> MeshFile:
    import trimesh

    raw = path.read_bytes()
    if _is_text_stl(raw[:_CHUNK], len(raw)):
        content = _tidy_text(raw).lstrip()
        if b"endsolid" not in content[-1000:].lower():
            raise ValueError("it is cut off before its endsolid.")
    elif len(content := raw[: (size := 84 + 50 * _stl_count(raw))]) < size:
        raise ValueError("it is cut off.")
    whole: Any = trimesh.load_mesh(io.BytesIO(content), file_type="stl", process=False)
    return MeshFile(_mesh(path, whole.vertices, whole.faces), tidied=None if content == raw else content)
