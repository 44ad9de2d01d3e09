"""PLY, by plyfile: the others cannot read a binary file that mixes triangles and quads, which Blender writes."""

import io
import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...geometry.mesh import Mesh
from .common import MeshFile, check_size, tidy_text, without_commas
from .triangles import Faces, triangulate_fans, triangulate_strips

_MOST_CORNERS = 255  # of a face that Blender's importer takes
_HEADER_END = re.compile(rb"(?<=[\r\n])[ \t]*end_header[ \t]*")
_KEYWORDS = (b"ply", b"format", b"element", b"property")
_CORNER_LISTS = ("vertex_indices", "vertex_index")  # the names that Blender knows


def read_ply(path: Path) -> MeshFile:
    from plyfile import PlyData, PlyParseError

    header, body = _split(path.read_bytes())
    _check_counts(path, header, len(body))
    try:
        ply = PlyData.read(io.BytesIO(header + body), mmap=False)
    except PlyParseError as error:
        raise ValueError(f"it is damaged or cut off ({error}).") from error
    columns = _vertex_columns(ply)
    polygons = _corner_lists(ply, "face")
    strips = [triangulate_strips(indices) for indices in _corner_lists(ply, "tristrips")]
    strips = [triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)] for triangles in strips]  # no joins
    triangles = np.vstack([triangulate_fans(polygons), *strips])
    mesh = Mesh(np.column_stack([columns[axis] for axis in "xyz"]), triangles, str(path))

    def for_blender() -> bytes:
        if _is_plain(ply, columns, polygons):
            return header + body
        return as_ply(columns, [*polygons, *(row for strip in strips for row in strip)])

    return MeshFile(mesh, for_blender)


def as_ply(columns: Mapping[str, np.ndarray], faces: Faces) -> bytes:
    """A binary file of these vertex properties and faces, as Blender reads it."""
    from plyfile import PlyData, PlyElement

    vertices = np.rec.fromarrays(list(columns.values()), [(name, one.dtype) for name, one in columns.items()])
    pieces = (piece for face in faces for piece in ([face] if len(face) <= _MOST_CORNERS else triangulate_fans([face])))
    polygons = np.fromiter(((piece,) for piece in pieces if len(piece) > 2), [("vertex_indices", object)])
    elements = PlyElement.describe(vertices, "vertex"), PlyElement.describe(polygons, "face")
    file = io.BytesIO()
    PlyData(elements).write(file)
    return file.getvalue()


def _split(raw: bytes) -> tuple[bytes, bytes]:
    """The header and the body as plyfile takes them: in ASCII, with one kind of line end, and no remarks or gaps."""
    text = raw.removeprefix(BOM_UTF8)
    if not (end := _HEADER_END.search(text)):
        raise ValueError("it has no end_header.")
    lines = map(bytes.split, re.sub(rb"[\x80-\xff]", b"", text[: end.start()]).splitlines())
    header = b"".join(b" ".join(words) + b"\n" for words in lines if words and words[0] in _KEYWORDS) + b"end_header\n"
    body = text[end.end() :]
    if b"format ascii" in header:
        body = re.sub(rb"\n\s*\n", b"\n", tidy_text(body)).lstrip()
        return header, without_commas(body)
    # The first byte of a binary body may look like a line end, so the line before says how long one is.
    is_two_bytes = body.startswith(b"\r\n") and text[end.start() - 1] != ord("\r")
    return header, body[2 if is_two_bytes else 1 :]


def _check_counts(path: Path, header: bytes, body_size: int) -> None:
    """plyfile makes room for each element before it reads one. A row takes at least a byte for each property."""
    elements = re.findall(rb"^element (\S+) (\d+)\n((?:property .*\n)*)", header, re.M)
    counts = {name: int(count) for name, count, _ in elements}
    check_size(path, counts.get(b"vertex", 0), counts.get(b"face", 0))
    if len(elements) < header.count(b"\nelement "):
        raise ValueError("the count of one of its elements is not a whole number.")
    for name, count, properties in elements:
        body_size -= int(count) * max(properties.count(b"\n"), 1)
        if body_size < 0:
            raise ValueError(f"it is cut off, or does not have the {int(count):,} of {name.decode()} that it claims.")


def _vertex_columns(ply: Any) -> dict[str, np.ndarray]:
    """Each property of the vertices that is not a list."""
    rows = ply["vertex"].data if "vertex" in ply else np.zeros(0, [])
    names = [name for name in rows.dtype.names or () if rows[name].dtype != object]
    columns = {name.lower() if name in ("X", "Y", "Z") else name: rows[name] for name in names}
    if not columns.keys() >= set("xyz"):
        raise ValueError("it has no vertex element with x, y and z.")
    return columns


def _corner_lists(ply: Any, element: str) -> list[np.ndarray]:
    """The element's list of vertex indices in each row. Under another name, that is its first list of whole numbers."""
    from plyfile import PlyListProperty

    properties = ply[element].properties if element in ply else ()
    names = [one.name for one in properties if isinstance(one, PlyListProperty) and one.val_dtype[0] in "iu"]
    return list(ply[element][min(names, key=lambda name: name not in _CORNER_LISTS)]) if names else []


def _is_plain(ply: Any, columns: Mapping[str, np.ndarray], polygons: list[np.ndarray]) -> bool:
    """Whether it has only what Blender's importer knows."""
    return (
        {one.name for one in ply} <= {"vertex", "face", "edge"}
        and ply.elements[0].name == "vertex"
        and list(ply["vertex"].data.dtype.names) == list(columns)
        and any(name in ply["face"] for name in _CORNER_LISTS)
        and all(3 <= size <= _MOST_CORNERS for size in set(map(len, polygons)))
    )
