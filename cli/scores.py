"""Score map files against the `.vts` truth of a benchmark."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..core.checks.geodesic_error import geodesic_errors
from ..core.errors import MeshkinError
from ..core.geometry.mesh import Mesh
from ..core.io.index_lists import read_indices
from ..core.matching.correspondence import Correspondence
from .console import one_line
from .meshes import read_mesh_file
from .paths import MAP, MESHES

_WITHIN = 5  # an error that still counts as near


@dataclass(frozen=True)
class Score:
    map: str
    source: str
    target: str
    points: int
    error: float
    median: float
    within_5: float  # a share


@dataclass(frozen=True)
class Benchmark:
    meshes: Path | None
    source: Path | None
    target: Path | None
    truth: Path | None
    first: int  # the first vertex's number in an index list

    def score(self, path: Path) -> Score:
        found = Correspondence.load(path) if path.suffix.lower() == MAP else None
        source_path, source = self._mesh(path, self.source, found.source_fingerprint if found else "", "source")
        target_path, target = self._mesh(path, self.target, found.target_fingerprint if found else "", "target")
        nearest = found.nearest_vertices() if found else read_indices(path, source, self.first)
        if len(nearest) != len(target.vertices) or (found and found.source_vertex_count != len(source.vertices)):
            raise MeshkinError(
                f"{path} does not fit {source_path} and {target_path}: it is for other numbers of vertices."
            )
        files = self._truth(source_path), self._truth(target_path)
        true, probes = read_indices(files[0], source, 1), read_indices(files[1], target, 1)
        if len(true) != len(probes):
            raise MeshkinError(
                f"{files[0]} has {len(true):,} points and {files[1]} has {len(probes):,}. They must pair."
            )
        errors = geodesic_errors(source, nearest[probes], true)
        figures = float(errors.mean()), float(np.median(errors)), float((errors <= _WITHIN).mean())
        return Score(str(path), source_path.stem, target_path.stem, len(true), *figures)

    def _mesh(self, path: Path, named: Path | None, fingerprint: str, role: str) -> tuple[Path, Mesh]:
        if not (named or fingerprint):
            raise MeshkinError(f"{path} does not say which meshes it is for. Give --source and --target.")
        candidates = [named] if named else self._by_fingerprint.get(fingerprint, [])
        if len({one.stem for one in candidates}) > 1:
            raise MeshkinError(f"{candidates[0]} and {candidates[1]} are the same mesh. Name one with --{role}.")
        if not candidates:
            raise MeshkinError(f"The {role} of {path} is not in {self.meshes}.")
        file = read_mesh_file(candidates[0])
        if fingerprint and fingerprint not in file.fingerprints():
            raise MeshkinError(f"{path} is stale: {named} is not the {role} that it was made for.")
        return candidates[0], file.mesh

    @cached_property
    def _by_fingerprint(self) -> dict[str, list[Path]]:
        assert self.meshes
        found: dict[str, list[Path]] = {}
        for path in sorted(one for one in self.meshes.iterdir() if one.suffix.lower() in MESHES):
            for fingerprint in read_mesh_file(path).fingerprints():
                found.setdefault(fingerprint, []).append(path)
        return found

    def _truth(self, mesh: Path) -> Path:
        path = (self.truth or mesh.parent) / f"{mesh.stem}.vts"
        return next((one for one in (path, path.with_suffix(".VTS")) if one.exists()), path)


def format_scores(scores: list[Score], as_json: bool) -> str:
    mean = float(np.mean([score.error for score in scores]))
    if as_json:
        content = {"format": "meshkin scores", "version": 1, "error": mean, "maps": list(map(asdict, scores))}
        return json.dumps(content, indent=1)
    rows = [
        f"{one.error:7.2f} {one.median:7.2f} {one.within_5:9.1%}  {one_line(one.source)} -> {one_line(one.target)}"
        for one in scores
    ]
    return "\n".join(["  error  median  within 5", *rows, f"{mean:7.2f}  mean of {len(scores)}"])
