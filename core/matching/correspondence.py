"""The result of a match, and the file that it is kept in."""

import os
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..errors import MeshkinError
from ..geometry.mesh import Mesh
from ..geometry.surface_points import SurfacePoints
from ..io.archive import pack_archive, read_archive, write_archive
from ..runtime.threads import each

FORMAT = "meshkin map"
VERSION = 3
DOUBTFUL_BELOW = 0.5  # good matches between very unlike builds come down to about this
_DOUBTED = 0.25  # the most quality that a match keeps once it is known to have a fault


@dataclass(frozen=True, eq=False)
class Correspondence:
    """Where each target vertex lies on the source."""

    faces: np.ndarray  # (target vertices,) index into the source's triangles
    barycentric: np.ndarray  # (target vertices, 3) weights of that triangle's corners
    confidence: np.ndarray  # (target vertices,) 0 to 1
    corners: np.ndarray  # (target vertices, 3) the source vertices at those corners
    source_vertex_count: int
    quality: float  # 0 to 1: the confidence averaged over the target's visible area
    next_landmark: int = -1  # the target vertex where a landmark would help most, or -1 if none is needed
    mirrored: bool = False  # whether the target's left is matched with the source's right
    garment: bool = False  # whether the target was taken for something worn over the source
    adapted: bool = False  # whether adapting to the pair gave a better match, which this then is
    source_fingerprint: str = ""  # of the meshes that were matched; empty where they are not known
    target_fingerprint: str = ""
    weakest: int = -1  # the target vertex where a landmark would help most, even if none is needed; -1 if none could
    cause: str = ""  # why it is doubtful and what to do, where that is known
    exact: bool = False  # whether the target has the source's own triangles, so that each vertex is at a vertex

    @classmethod
    def at(cls, points: SurfacePoints, source: Mesh, confidence: np.ndarray, **rest: Any) -> "Correspondence":
        return cls(points.faces, points.barycentric, confidence, points.corners, len(source.vertices), **rest)

    @property
    def points(self) -> SurfacePoints:
        """A map does not hold the source's triangles, so these have the corners and weights alone."""
        return SurfacePoints.between(self.corners, self.barycentric)

    def moved_to(self, points: SurfacePoints, source: Mesh) -> "Correspondence":
        """The same verdict, with other points, which may be on another form of the source."""
        arrays: dict[str, Any] = {"faces": points.faces, "barycentric": points.barycentric, "corners": points.corners}
        return replace(self, **arrays, source_vertex_count=len(source.vertices))

    def with_known(self, vertices: np.ndarray, points: SurfacePoints) -> "Correspondence":
        """With these target vertices sent, for certain, to these points of the source."""
        known = {"faces": points.faces, "barycentric": points.barycentric, "corners": points.corners, "confidence": 1}
        arrays = {name: getattr(self, name).copy() for name in known}
        for name, values in known.items():
            arrays[name][vertices] = values
        return replace(self, **arrays)

    @property
    def doubtful(self) -> bool:
        """Whether somebody should look at this match before it is used."""
        return self.quality < DOUBTFUL_BELOW

    def doubted(self, cause: str) -> "Correspondence":
        """The same match, but doubtful if there is a cause, however well the surfaces agree."""
        return replace(self, quality=min(self.quality, _DOUBTED), cause=cause) if cause else self

    def verdict(self) -> str:
        if self.cause:
            return f"Doubtful match: {self.cause}"
        if self.garment and not self.doubtful:
            return "Garment: it follows the skin under it"
        words = "Doubtful match: check it" if self.doubtful else "Good match"
        return f"{words} ({self.quality:.0%}{', adapted' * self.adapted})"

    def carry(self, values: ArrayLike) -> np.ndarray:
        """Interpolate (source vertices, ...) values at the target's vertices."""
        values = np.asarray(values)
        if values.shape[:1] != (self.source_vertex_count,):
            raise MeshkinError(
                f"Values of shape {values.shape} do not fit the source's {self.source_vertex_count:,} vertices."
            )
        return (self.blend() @ values.reshape(len(values), -1)).reshape(len(self.faces), *values.shape[1:])

    def blend(self) -> sparse.csr_array:
        """(target vertices, source vertices): the interpolation as a matrix."""
        return self.points.blend(self.source_vertex_count)

    def of_vertices(self, rows: np.ndarray) -> "Correspondence":
        """The match of these target vertices alone."""
        per_vertex = ("faces", "barycentric", "confidence", "corners")
        picked = {name: getattr(self, name)[rows] for name in per_vertex}
        return replace(self, next_landmark=-1, weakest=-1, target_fingerprint="", **picked)

    def between(self, source: Mesh, target: Mesh) -> "Correspondence":
        """The same match, marked as that of these two meshes."""
        fingerprints = each(Mesh.fingerprint, (source, target))
        return replace(self, source_fingerprint=fingerprints[0], target_fingerprint=fingerprints[1])

    def nearest_vertices(self) -> np.ndarray:
        """(target vertices,) the source vertex with the largest weight."""
        return self.points.nearest_vertices()

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    def save(self, path: str | os.PathLike[str]) -> None:
        write_archive(Path(path), FORMAT, VERSION, self.arrays())

    def to_bytes(self) -> bytes:
        """The content of its file."""
        return pack_archive(FORMAT, VERSION, self.arrays())

    @classmethod
    def load(cls, path: str | os.PathLike[str] | bytes) -> "Correspondence":
        arrays = read_archive(path if isinstance(path, bytes) else Path(path), FORMAT, VERSION)
        # These arrays are optional. Where `exact` is absent, a quality of 1 marks a copy.
        optional = {"weakest": -1, "cause": "", "exact": np.array_equal(arrays.get("quality", 0), 1)}
        arrays = {name: np.array(value) for name, value in optional.items()} | arrays
        if damage := _damage(arrays):
            raise MeshkinError(f"{'The stored map' if isinstance(path, bytes) else path} is damaged: {damage}.")
        values: dict[str, Any] = {name: one if one.ndim else one.item() for name, one in arrays.items()}
        return cls(**{one.name: values[one.name] for one in fields(cls)})


def _damage(arrays: dict[str, np.ndarray]) -> str | None:
    names = [field.name for field in fields(Correspondence)]
    if missing := [name for name in names if name not in arrays]:
        return f"it has no {missing[0]}"
    count = arrays["faces"].size
    shapes = {"faces": (count,), "barycentric": (count, 3), "confidence": (count,), "corners": (count, 3)}
    for name in names:
        values = arrays[name]
        kinds = "U" if name.endswith(("fingerprint", "cause")) else "iu" if name in ("faces", "corners") else "biuf"
        if values.shape != shapes.get(name, ()) or values.dtype.kind not in kinds:
            return f"its {name} has the wrong shape or type"
    if ((arrays["corners"] < 0) | (arrays["corners"] >= arrays["source_vertex_count"])).any():
        return "it names a vertex that its source lacks"
    if not (np.abs(arrays["barycentric"].sum(axis=1) - 1) < 1e-3).all():
        return "some of its weights do not sum to 1"
    return None
