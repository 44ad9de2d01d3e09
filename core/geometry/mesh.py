"""The meshes that users hand in, checked at the door."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import MeshkinError
from .primitives import areas, in_chunks

MOST_VERTICES = MOST_TRIANGLES = 20_000_000
_GRID = 2**22  # steps across a mesh, in its fingerprint: about what single precision resolves


@dataclass(frozen=True, init=False, eq=False)
class Mesh:
    """Triangles in any units, Z up by preference. `name` is what error messages call the mesh."""

    vertices: np.ndarray  # (vertices, 3) float64
    triangles: np.ndarray  # (triangles, 3) int64
    name: str

    def __init__(self, vertices: ArrayLike, triangles: ArrayLike, name: str = "the mesh") -> None:
        try:
            points, corners = np.array(vertices, dtype=float, order="C"), np.asarray(triangles)
        except (TypeError, ValueError) as error:
            raise MeshkinError(f"{name} must be given as two rectangular arrays of numbers: {error}") from error
        if problem := _problem(points, corners):
            raise MeshkinError(f"{name} {problem}")
        object.__setattr__(self, "vertices", points)
        object.__setattr__(self, "triangles", np.array(corners, dtype=np.int64, order="C"))
        object.__setattr__(self, "name", name)

    def size(self) -> float:
        """The square root of the area: the length that all tolerances and errors are measured in."""
        return float(np.sqrt(areas(self.vertices, self.triangles).sum()))

    def fingerprint(self) -> str:
        """Changes when a vertex moves or is renumbered, or a triangle changes. The triangles' order does not count."""
        exponent = int(np.frexp(np.abs(self.vertices).max() * np.pi)[1])
        # Rounded off centre, so that no round coordinate sits where two machines' last bits could disagree.
        steps = np.floor(np.ldexp(self.vertices, -exponent) * _GRID + 1 / np.pi).astype("<i4")
        keys = np.sort(triangle_keys(self.triangles)).astype("<u8")
        return hashlib.blake2b(b"%d %b%b" % (exponent, steps.tobytes(), keys.tobytes()), digest_size=16).hexdigest()


def triangle_keys(triangles: np.ndarray) -> np.ndarray:
    """(triangles,) a hash of each one's three vertices, in whatever order they come."""
    mixers = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 1], np.uint64)

    def of(rows: np.ndarray) -> np.ndarray:
        a, b, c = rows.T.astype(np.uint64)
        low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        return low * mixers[0] + (a + b + c - low - high) * mixers[1] + high * mixers[2]

    return in_chunks(of, triangles)


def past_limits(vertices: int, faces: int) -> str | None:
    """What is wrong with a mesh of this size, if anything."""
    for count, most, what in ((vertices, MOST_VERTICES, "vertices"), (faces, MOST_TRIANGLES, "triangles")):
        if count > most:
            return f"has {count:,} {what}, and the limit is {most:,}. Decimate it."
    return None


def _problem(vertices: np.ndarray, triangles: np.ndarray) -> str | None:
    if triangles.size == 0:
        return "has no faces. Matching needs a surface, not only points or edges."
    if vertices.ndim != 2 or vertices.shape[1] != 3:
        return f"needs vertices of shape (n, 3), not {vertices.shape}."
    if triangles.ndim != 2 or triangles.shape[1] != 3:
        return f"needs triangles of shape (n, 3), not {triangles.shape}. Triangulate its faces."
    if triangles.dtype.kind not in "iu":
        return f"needs whole numbers for its triangles' corners, not {triangles.dtype}."
    if excess := past_limits(len(vertices), len(triangles)):
        return excess
    if len(broken := np.flatnonzero(~np.isfinite(vertices).all(axis=1))):
        return f"has a coordinate that is not a finite number, at vertex {broken[0]}."
    if len(stray := triangles[(triangles < 0) | (triangles >= len(vertices))]):
        return f"has a triangle that names vertex {stray[0]}, but its vertices run from 0 to {len(vertices) - 1}."
    if not areas(vertices, triangles).sum() > 1e-12 * np.ptp(vertices[triangles[:, 0]], axis=0).max() ** 2:
        return "has no area: every face is collapsed to a line or a point. Check its scale."
    return None
