"""Wavefront OBJ. Parsed here: trimesh splits vertices at UV seams, and libigl cuts long faces short."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .common import MeshFile, check_names, check_size, from_y_up, tidy_text, without_commas
from .triangles import triangulate_fans

_MOST_UNUSED = 16, 0.02  # more unused vertices than both this count and this share suggest that faces are missing
_MATERIALS = re.compile(rb'mtllib[ \t]+"?([^\r\n"]*[^\s"])"?')
_REFERENCES = {b"vt": rb"[ \t]-?\d++/", b"vn": rb"/[-\d]*+/"}  # what comes before each in a face's corner
_WITH_COMMAS = re.compile(rb"^([ \t]*v[tn]?[ \t])([^\n#,]*+,[^\n#]*)", re.M)


def read_obj(path: Path, names: Sequence[str]) -> MeshFile:
    raw = path.read_bytes()
    check_size(path, raw.count(b"\nv "), raw.count(b"\nf "))
    content = tidy_text(raw)
    if b"," in content:
        content = _WITH_COMMAS.sub(lambda line: line[1] + without_commas(line[2]), content)
    vertices, objects = _parse_objects(content.decode(errors="replace"), path.stem)
    check_names(path, names, {name for name, faces in objects if faces})
    mesh = from_y_up(path, vertices, triangulate_fans(face for _, faces in objects for face in faces))
    if not content.endswith(b"\n"):
        _check_whole(content.rpartition(b"\n")[2], len(vertices), len(np.unique(mesh.triangles)))
    if names:
        chosen = (face for name, faces in objects if name in names for face in faces)
        mesh = from_y_up(path, vertices, triangulate_fans(chosen))
    return MeshFile(mesh, lambda: _for_blender(path, content, raw))


def parse_obj(text: str) -> tuple[np.ndarray, np.ndarray]:
    vertices, objects = _parse_objects(text, "")
    return vertices, triangulate_fans(face for _, faces in objects for face in faces)


def material_libraries(path: Path) -> list[Path]:
    return [path.parent / os.fsdecode(line[1]) for line in _MATERIALS.finditer(path.read_bytes())]


def _parse_objects(text: str, first: str) -> tuple[np.ndarray, list[tuple[str, list[list[int]]]]]:
    """Vertices, and each object's name and faces. A face of one or two corners is no surface, and is left out."""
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
                case ["o", *_]:
                    objects.append((line.strip()[2:].strip(), []))
        except ValueError as error:
            raise ValueError(f"the line {line.strip()[:60]!r} is malformed or cut off.") from error
    return np.array(vertices).reshape(-1, 3), objects


def _check_whole(last_line: bytes, vertices: int, used: int) -> None:
    """For a file whose last line has no end."""
    words = last_line.split()
    if words[:1] == [b"f"] and len(words) < 4:
        sign = "in a face of fewer than three corners"
    elif vertices - used > max(_MOST_UNUSED[0], _MOST_UNUSED[1] * vertices):
        sign = f"and {vertices - used:,} vertices are in no face"
    else:
        return
    raise ValueError(f"it looks cut off: it stops in mid-line, {sign}. If it is whole, end it with a line break.")


def _for_blender(path: Path, content: bytes, raw: bytes) -> bytes | None:
    for keyword, before in _REFERENCES.items():
        content = _drop_dangling_references(content, keyword, before)
    if content == raw:
        return None
    folder = os.fsencode(path.absolute().parent)  # the copy will not be beside the materials
    return _MATERIALS.sub(lambda line: b"mtllib " + os.path.join(folder, line[1]), content)  # noqa: PTH118


def _drop_dangling_references(content: bytes, keyword: bytes, before: bytes) -> bytes:
    """Blender drops a face that names a UV or a normal which is not there, and some scanners write 0 for none."""
    count = content.count(keyword + b" ") + content.count(keyword + b"\t")
    dangling = re.compile(rb"(%b)(?:0|%b)(?![^/\s])" % (before, _numbers_above(count)))
    if not (count and dangling.search(content)):
        return content
    return re.sub(rb"(?m)^[ \t]*f[ \t].*", lambda face: dangling.sub(rb"\1", face[0]), content)


def _numbers_above(count: int) -> bytes:
    """A pattern for them, which is many times quicker than reading each number of a file."""
    digits = str(count)
    as_long = [
        rf"{digits[:place]}[{int(digit) + 1}-9]\d{{{len(digits) - place - 1}}}"
        for place, digit in enumerate(digits)
        if digit != "9"
    ]
    return "|".join([rf"[1-9]\d{{{len(digits)},}}", *as_long]).encode()
