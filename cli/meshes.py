"""Read mesh files without Blender, keeping their vertex order, with the axes that Blender's importers give them."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import MeshkinError
from ..core.mesh import Mesh

READABLE = (".obj", ".ply", ".stl", ".off", ".glb", ".gltf")
_Y_UP = (".obj", ".glb", ".gltf")
_TO_Z_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


def read_mesh(path: Path) -> Mesh:
    suffix = path.suffix.lower()
    try:
        vertices, triangles = {".obj": _read_obj, ".ply": _read_ply}.get(suffix, _read_other)(path)
    except Exception as error:  # the parsers raise whatever a damaged file happens to cause
        raise MeshkinError(f"Cannot read {path} as {suffix[1:].upper()}: {error}") from error
    mesh = Mesh(vertices, triangles, str(path))
    return Mesh(mesh.vertices @ _TO_Z_UP, mesh.triangles, mesh.name) if suffix in _Y_UP else mesh


def _read_obj(path: Path) -> tuple[np.ndarray, np.ndarray]:
    return parse_obj(path.read_text("utf-8-sig", errors="replace"))


def parse_obj(text: str) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and triangles. Parsed here: trimesh splits vertices at UV seams, and libigl cuts long faces short."""
    vertices: list[tuple[float, float, float]] = []
    faces = []
    for line in text.replace("\\\n", " ").split("\n"):
        try:
            match line.partition("#")[0].split():
                case ["v", *numbers]:
                    x, y, z = map(float, numbers[:3])
                    vertices.append((x, y, z))
                case ["f", *corners]:
                    indices = (int(corner.partition("/")[0]) for corner in corners)
                    faces.append([len(vertices) + index if index < 0 else index - 1 for index in indices])
        except ValueError as error:
            raise ValueError(f"the line {line[:60]!r} is malformed.") from error
    return np.array(vertices), _fans(faces)


def _read_ply(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """By plyfile, as the others cannot read a binary file that mixes triangles and quads, which Blender writes."""
    from plyfile import PlyData

    header, end, body = path.read_bytes().partition(b"end_header")
    # plyfile takes only tidy ASCII, and comments hold file names.
    header = re.sub(rb"[\x80-\xff]|[ \t]+(?=[\r\n])", b"", header)
    ply = PlyData.read(io.BytesIO(header + end + body), mmap=False)
    faces = (
        ply["face"][next(one.name for one in ply["face"].properties if "vertex_ind" in one.name)]
        if "face" in ply
        else []
    )
    return np.column_stack([ply["vertex"][axis] for axis in "xyz"]), _fans(faces)


def _fans(faces: Sequence[Sequence[int]]) -> np.ndarray:
    """Each polygon as triangles round its first corner."""
    return np.array([(face[0], face[k], face[k + 1]) for face in faces for k in range(1, len(face) - 1)], np.int64)


def _read_other(path: Path) -> tuple[np.ndarray, np.ndarray]:
    import trimesh

    scene: Any = trimesh.load_scene(path, process=False, skip_materials=True)
    whole = scene.to_mesh()
    return whole.vertices, whole.faces
