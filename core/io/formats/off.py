"""Text OFF. Parsed here, as trimesh triangulates the polygons that a transfer must keep, and takes a cut-off file."""

import re
from pathlib import Path

import numpy as np

from ...geometry.mesh import Mesh
from .common import MeshFile, check_size, tidy_text
from .ply import as_ply
from .triangles import triangulate_fans

_HEADER = re.compile(r"\s*(?:ST)?C?N?OFF\s*(\d+)\s+(\d+).*")


def read_off(path: Path) -> MeshFile:
    """Blender has no importer for it, and is given a PLY."""
    text = re.sub(r"#.*", "", tidy_text(path.read_bytes()).decode(errors="replace"))
    if not (header := _HEADER.match(text)):
        raise ValueError("it does not begin with OFF and its numbers of vertices and faces.")
    vertex_count, face_count = map(int, header.groups())
    check_size(path, vertex_count, face_count)
    lines = [line for line in text[header.end() :].splitlines() if line.strip()][: vertex_count + face_count]
    faces = [[int(word) for word in words[1 : int(words[0]) + 1]] for words in map(str.split, lines[vertex_count:])]
    if len(lines) < vertex_count + face_count or (faces and len(faces[-1]) < int(lines[-1].split()[0])):
        raise ValueError("it is cut off.")
    mesh = Mesh(np.loadtxt(lines[:vertex_count], usecols=(0, 1, 2), ndmin=2), triangulate_fans(faces), str(path))
    return MeshFile(mesh, lambda: as_ply(dict(zip("xyz", mesh.vertices.T, strict=True)), faces))
