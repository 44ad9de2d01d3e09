"""Maps and landmarks name vertices by number, and Blender numbers a file's vertices in a way of its own."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..core.errors import MeshkinError
from ..core.geometry.mesh import Mesh
from ..core.io.formats.common import MeshFile
from ..core.io.landmark_files import Named, Paired, paired, read_pairs
from ..core.matching.correspondence import Correspondence
from ..core.matching.reindexing import laid_over, with_source, with_target
from .meshes import read_mesh_file
from .paths import MESHES

_SAME = 1e-3  # at unit area


@dataclass(frozen=True)
class NumberedMesh:
    """The source or the target, with both Blender's vertex numbers and its file's."""

    path: Path
    names: tuple[str, ...]
    mesh: Mesh  # as Blender has it

    @cached_property
    def file(self) -> MeshFile | None:
        """As `meshkin match` reads it, if that can."""
        with suppress(MeshkinError):
            return read_mesh_file(self.path, self.names) if self.path.suffix.lower() in MESHES else None
        return None

    def as_in_file(self) -> Mesh:
        """With the file's own numbers, standing where Blender puts it."""
        return laid_over(self.file.mesh, self.file.pieces, self.mesh) if self.file else self.mesh


def load_map(path: Path, source: NumberedMesh, target: NumberedMesh) -> Correspondence:
    """A stored map, for the meshes as Blender has them."""
    found = Correspondence.load(path)
    if not (found.source_fingerprint and found.target_fingerprint):
        raise MeshkinError(f"{path} does not say which meshes it is for, so it may be stale. Match them again.")
    source_mesh = _find_numbering(path, found.source_fingerprint, source, "source")
    target_mesh = _find_numbering(path, found.target_fingerprint, target, "target")
    if (len(source_mesh.vertices), len(target_mesh.vertices)) != (found.source_vertex_count, len(found.corners)):
        raise MeshkinError(f"{path} is damaged: its size is not that of its meshes.")
    if source_mesh is not source.mesh or not _has_own_triangles(found, source_mesh):
        found = with_source(found, source_mesh, source.mesh)
    return found if target_mesh is target.mesh else with_target(found, target_mesh, target.mesh)


def _find_numbering(path: Path, fingerprint: str, numbered: NumberedMesh, role: str) -> Mesh:
    if fingerprint == numbered.mesh.fingerprint():
        return numbered.mesh
    if numbered.file and fingerprint in numbered.file.fingerprints():
        return numbered.as_in_file()
    raise MeshkinError(f"{path} is stale: {numbered.path} is not the {role} that it was made for. Match them again.")


def _has_own_triangles(found: Correspondence, source: Mesh) -> bool:
    is_inside = ((found.faces >= 0) & (found.faces < len(source.triangles))).all()
    return bool(is_inside) and np.array_equal(source.triangles[found.faces], found.corners)


def load_landmarks(path: Path, source: NumberedMesh, target: NumberedMesh) -> Paired:
    """The panel writes landmark files with Blender's numbers, and `meshkin match` takes them with the files' own.

    The vertex counts in a landmark file tell the two apart. Where both fit and disagree, only the panel's way of
    writing it, with both counts, settles it.
    """
    readings, errors = [], []
    for read in (lambda numbered: numbered.mesh, NumberedMesh.as_in_file):
        try:
            readings.append(read_pairs(path, read(source), read(target)))
        except MeshkinError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    if not {"source_vertex_count", "target_vertex_count"} <= json.loads(path.read_bytes()).keys():
        for numbered, first, last in zip((source, target), readings[0], readings[-1], strict=True):
            if _differ(first, last, numbered.mesh):
                assert numbered.file
                raise MeshkinError(
                    f"{path} is ambiguous: Blender numbers the vertices of {numbered.path} differently from the file. "
                    "Give it the vertex counts that it was made with "
                    f"(the file's is {len(numbered.file.mesh.vertices)}, Blender's {len(numbered.mesh.vertices)}), "
                    "or pass it to meshkin match and use --map."
                )
    return paired(path, source.mesh, target.mesh, *readings[0])


def _differ(first: Named, second: Named, mesh: Mesh) -> bool:
    tolerance = _SAME * mesh.size()
    return any(np.linalg.norm(point - second[name]) > tolerance for name, point in first.items())
