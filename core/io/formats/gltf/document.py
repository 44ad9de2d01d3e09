"""The container of a glTF file, and its JSON."""

import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

Json = dict[str, Any]

TRIANGLES, STRIP, FAN = 4, 5, 6  # the modes of a primitive, after those of points and lines
_MAGIC = b"glTF"
_HEADER = struct.Struct("<4sII")  # magic, version and length
_CHUNK = struct.Struct("<I4s")  # length and type


@dataclass(frozen=True)
class Container:
    document: Json
    binary: slice  # where the file has its own buffer
    is_exact: bool  # whether it has no byte order mark, and no bytes to spare, either of which Blender refuses


def read_container(path: Path) -> Container:
    """Without reading any buffer."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(_HEADER.size + _CHUNK.size)
        if head.startswith(_MAGIC):
            length, text_length = _HEADER.unpack_from(head)[2], _CHUNK.unpack_from(head, _HEADER.size)[0]
            if max(length, len(head) + text_length) > size:
                raise ValueError("it is cut off.")
            text, binary = file.read(text_length), slice(file.tell() + _CHUNK.size, length)
        elif path.suffix.lower() == ".gltf":
            text, binary, length = head + file.read(), slice(0), size
        else:
            raise ValueError("it does not begin as a GLB file does.")
    document = json.loads(text.rstrip(b"\0"))
    if not str(version := document.get("asset", {}).get("version", 2)).startswith("2"):
        raise ValueError(f"it is glTF {version}, and only 2.0 is read. Export it again.")
    return Container(document, binary, length == size and text.lstrip()[:1] == b"{" and text[-1:] != b"\0")


def as_glb(document: Json, binary: bytes) -> bytes:
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = [_CHUNK.pack(len(text), b"JSON"), text, _CHUNK.pack(len(binary), b"BIN"), binary]
    return b"".join([_HEADER.pack(_MAGIC, 2, _HEADER.size + sum(map(len, chunks))), *chunks])


def linked_file(path: Path, entry: Json) -> Path | None:
    """The file of a buffer or an image, if it has one."""
    uri = entry.get("uri", "data:")
    return None if uri.startswith("data:") else path.parent / unquote(uri).replace("\\", "/")


def linked_files(path: Path) -> list[Path]:
    document = read_container(path).document
    entries = [*document.get("buffers", []), *document.get("images", [])]
    return [file for entry in entries if (file := linked_file(path, entry))]


def extension(entry: Json, *names: str) -> Json:
    """The first of these that it has, or an empty one."""
    return next((entry["extensions"][name] for name in names if name in entry.get("extensions", {})), {})


def mesh_nodes(document: Json) -> Iterator[tuple[int, Json]]:
    return ((index, node) for index, node in enumerate(document.get("nodes", [])) if "mesh" in node)


def primitives(document: Json, node: Json) -> list[Json]:
    """Those of its mesh that have positions."""
    return [one for one in document["meshes"][node["mesh"]]["primitives"] if "POSITION" in one["attributes"]]


def instance_attributes(node: Json) -> dict[str, int]:
    """The accessors that place copies of its mesh, by the names of a node's own properties."""
    given = extension(node, "EXT_mesh_gpu_instancing").get("attributes", {})
    return {name.lower(): given[name] for name in ("TRANSLATION", "ROTATION", "SCALE") if name in given}
