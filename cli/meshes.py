"""Read mesh files without Blender, keeping their vertex order, with the axes that Blender's importers give them."""

import tempfile
from pathlib import Path
from typing import Any

import igl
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
    """By libigl, as trimesh splits vertices at UV seams. It is handed plain text under a plain name."""
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder) / "mesh.obj"
        plain.write_text(path.read_text("utf-8-sig", errors="replace"), "utf-8")
        try:
            vertices, triangles = igl.read_triangle_mesh(plain)
        except RuntimeError as error:
            raise ValueError("a line is malformed.") from error
    return vertices[:, :3], triangles


def _read_ply(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """By plyfile, as the others cannot read a binary file that mixes triangles and quads, which Blender writes."""
    from plyfile import PlyData

    ply = PlyData.read(str(path), mmap=False)
    vertices = np.column_stack([ply["vertex"][axis] for axis in "xyz"])
    if "face" not in ply or not ply["face"].count:
        return vertices, np.zeros((0, 3), np.int64)
    faces = ply["face"][next(one.name for one in ply["face"].properties if one.name.startswith("vertex_ind"))]
    starts = np.cumsum([0, *map(len, faces)])
    return vertices, igl.polygons_to_triangles(np.concatenate(faces).astype(np.int64), starts)[0]


def _read_other(path: Path) -> tuple[np.ndarray, np.ndarray]:
    import trimesh

    scene: Any = trimesh.load_scene(path, process=False, skip_materials=True)
    whole = scene.to_mesh()
    return whole.vertices, whole.faces
