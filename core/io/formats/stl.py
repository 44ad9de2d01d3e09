"""STL, binary or text, with any number of solids. Each triangle has three vertices of its own."""

import re
from pathlib import Path

import numpy as np

from ...geometry.mesh import Mesh
from .common import MeshFile, check_size, tidy_text, without_commas

_HEADER = 84  # bytes, of which the last four count the facets
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_TEXT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*solid[^\0]*?(?:facet|endsolid)", re.I)
_SOLID_NAME = re.compile(rb"solid[^\n]*")
_VERTEX = re.compile(rb"vertex\s+(\S+\s+\S+\s+\S+)")


def read_stl(path: Path) -> MeshFile:
    raw = path.read_bytes()
    count = int.from_bytes(raw[_HEADER - 4 : _HEADER], "little")
    is_plain_binary = len(raw) == _HEADER + _FACET.itemsize * count  # which may begin with "solid" too
    is_text = not is_plain_binary and _TEXT_START.match(raw)
    vertices = _parse_text(raw) if is_text else _parse_binary(path, raw, count)
    mesh = Mesh(vertices, np.arange(len(vertices)).reshape(-1, 3), str(path))
    return MeshFile(mesh, lambda: None if is_plain_binary else _as_binary(vertices))


def _parse_binary(path: Path, raw: bytes, count: int) -> np.ndarray:
    check_size(path, 3 * count, count)
    held = (len(raw) - _HEADER) // _FACET.itemsize
    if held < count:
        raise ValueError("it is cut off.")
    # A writer that streams its facets leaves the count at 0.
    return np.frombuffer(raw, _FACET, count or held, _HEADER)["corners"].reshape(-1, 3)


def _parse_text(raw: bytes) -> np.ndarray:
    text = tidy_text(raw).lower()
    if text.rfind(b"endsolid") < text.rfind(b"endfacet") or b"endsolid" not in text:
        raise ValueError("it is cut off before its endsolid.")
    text = _SOLID_NAME.sub(b"", text)
    rows = _VERTEX.findall(text)
    if len(rows) != 3 * text.count(b"endfacet"):
        raise ValueError("one of its facets does not have three vertices.")
    return np.array(without_commas(b" ".join(rows)).split(), float).reshape(len(rows), 3)


def _as_binary(vertices: np.ndarray) -> bytes:
    facets = np.zeros(len(vertices) // 3, _FACET)
    facets["corners"] = vertices.reshape(-1, 3, 3)
    return bytes(_HEADER - 4) + len(facets).to_bytes(4, "little") + facets.tobytes()
