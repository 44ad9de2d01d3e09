"""Read the meshes of a glTF file, by trimesh."""

import json
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

_COMPRESSIONS = ("KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression")


def read_document(path: Path) -> dict[str, Any]:
    """The JSON part, without the buffers."""
    if path.suffix.lower() == ".gltf":
        return json.loads(path.read_bytes())
    with path.open("rb") as file:
        magic, _, whole, length, _ = struct.unpack("<4sIII4s", file.read(20).ljust(20, b"\xff"))
        if magic != b"glTF":
            raise ValueError("it does not begin as a GLB file does.")
        if whole > path.stat().st_size:
            raise ValueError("it is cut off.")
        return json.loads(file.read(min(length, whole)))


def claimed_size(document: dict[str, Any]) -> tuple[int, int]:
    """The vertices and triangles that the file says it has."""
    counts = [accessor["count"] for accessor in document.get("accessors", [])]
    meshes = (document["meshes"][node["mesh"]] for node in document.get("nodes", []) if "mesh" in node)
    used = [(one["attributes"]["POSITION"], one.get("indices")) for mesh in meshes for one in mesh["primitives"]]
    triangles = sum(counts[points if corners is None else corners] for points, corners in used) // 3
    return sum(counts[points] for points, _ in used), triangles


def compression(path: Path) -> str | None:
    return next((name for name in read_document(path).get("extensionsRequired", []) if name in _COMPRESSIONS), None)


def linked_files(path: Path) -> list[Path]:
    document = read_document(path)
    uris = [one.get("uri", "data:") for kind in ("buffers", "images") for one in document.get(kind, [])]
    return [path.parent / unquote(uri) for uri in uris if not uri.startswith("data:")]


def read_primitives(path: Path, names: Sequence[str]) -> tuple[list[tuple[np.ndarray, np.ndarray]], set[str]]:
    """Vertices and triangles in the file's order, each where its node puts it, and the names of the mesh nodes.

    With `names`, only those nodes' primitives.
    """
    import trimesh
    from trimesh.resolvers import FilePathResolver

    class Resolver(FilePathResolver):
        def get(self, name: str) -> bytes:
            return (path.parent / unquote(name)).read_bytes()

    scene: Any = trimesh.load_scene(path, resolver=Resolver(str(path)), process=False, skip_materials=True)
    order = {name: rank for rank, name in enumerate(scene.geometry)}
    primitives, known = [], set()
    for frame in sorted(scene.graph.nodes_geometry, key=lambda frame: (order[scene.graph[frame][1]], frame)):
        matrix, name = scene.graph[frame]
        if not isinstance(one := scene.geometry[name], trimesh.Trimesh):
            continue
        known.add(node := scene.graph.transforms.parents[frame] if one.metadata["from_gltf_primitive"] else frame)
        if node in names or not names:
            if not 0 <= one.faces.min() <= one.faces.max() < len(one.vertices):
                raise ValueError(f"{node} names vertex {one.faces.max()}, and has only {len(one.vertices)}.")
            triangles = one.faces[:, ::-1] if np.linalg.det(matrix) < 0 else one.faces
            primitives.append((one.vertices @ matrix[:3, :3].T + matrix[:3, 3], triangles))
    return primitives, known
