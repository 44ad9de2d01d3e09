"""Pairs of points that the user knows to correspond."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ..errors import MeshkinError
from .mesh import Mesh
from .surface_points import SurfacePoint, SurfacePoints, at_vertices

MOST_LANDMARKS = 2000
_SAME = 1e-6  # at unit area

Pairs = Iterable[Sequence[int | SurfacePoint]] | np.ndarray


@dataclass(frozen=True)
class Landmarks:
    source: SurfacePoints
    target: SurfacePoints

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: np.ndarray) -> "Landmarks":
        return Landmarks(self.source[rows], self.target[rows])


_NOWHERE = SurfacePoints(np.zeros((0, 3), np.int64), np.zeros((0, 3)))
NO_LANDMARKS = Landmarks(_NOWHERE, _NOWHERE)


def checked_landmarks(pairs: Pairs | None, source: Mesh, target: Mesh) -> tuple[Landmarks, np.ndarray]:
    """The landmarks without repeats, and the source triangle of each."""
    if not (isinstance(source, Mesh) and isinstance(target, Mesh)):
        raise MeshkinError("The source and the target must each be a meshkin.Mesh(vertices, triangles).")
    try:
        rows = [(first, second) for first, second in ([] if pairs is None else pairs)]
    except (TypeError, ValueError) as error:
        raise MeshkinError("Landmarks must have the shape (n, 2): a [source, target] pair for each.") from error
    if len(rows) > MOST_LANDMARKS:
        raise MeshkinError(f"There are {len(rows):,} landmarks, and the limit is {MOST_LANDMARKS:,}.")
    (faces, ours), (_, theirs) = (_places([row[k] for row in rows], mesh) for k, mesh in enumerate((source, target)))
    if (vertices := np.flatnonzero(faces < 0)).size:
        faces[vertices], ours.weights[vertices] = at_vertices(source, ours.corners[vertices, 0])
    landmarks = Landmarks(SurfacePoints(source.triangles[faces], ours.weights), theirs)
    distinct = _distinct(landmarks, source, target) if rows else np.zeros(0, bool)
    return landmarks[distinct], faces[distinct]


def _places(points: list[Any], mesh: Mesh) -> tuple[np.ndarray, SurfacePoints]:
    """Each one's triangle, which is -1 for a vertex, and its place."""
    faces, corners = np.full(len(points), -1), np.zeros((len(points), 3), np.int64)
    weights = np.tile([1.0, 0, 0], (len(points), 1))
    for row, point in enumerate(points):
        if not isinstance(point, SurfacePoint):
            corners[row] = _index(point, "vertex", len(mesh.vertices), mesh)
            continue
        faces[row] = _index(point.triangle, "triangle", len(mesh.triangles), mesh)
        try:
            shares = np.array(point.barycentric, float).reshape(3)
        except (TypeError, ValueError):
            shares = np.zeros(3)
        if not (shares.min() > -1e-3 and abs(shares.sum() - 1) < 1e-3):
            raise MeshkinError(
                f"A landmark is off triangle {faces[row]} of {mesh.name}: it needs three weights, none negative, "
                f"that sum to 1, and not {point.barycentric}."
            )
        corners[row], weights[row] = mesh.triangles[faces[row]], shares.clip(0) / shares.clip(0).sum()
    return faces, SurfacePoints(corners, weights)


def _index(value: Any, kind: str, count: int, mesh: Mesh) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise MeshkinError(f"A landmark must be a vertex's whole number or a meshkin.SurfacePoint, not {value!r}.")
    if not 0 <= int(value) < count:
        raise MeshkinError(f"A landmark names {kind} {value}, but those of {mesh.name} run from 0 to {count - 1}.")
    return int(value)


def _distinct(landmarks: Landmarks, source: Mesh, target: Mesh) -> np.ndarray:
    ours, theirs = landmarks.source.of(source.vertices), landmarks.target.of(target.vertices)
    first, second = cKDTree(theirs).query_pairs(_SAME * target.size(), output_type="ndarray").T
    # Two vertices at one place may be two shells that touch, such as lips, and may then go to different places.
    vertices = landmarks.target.nearest_vertices()
    first, second = (rows[vertices[first] == vertices[second]] for rows in (first, second))
    if (apart := np.linalg.norm(ours[first] - ours[second], axis=1) > _SAME * source.size()).any():
        one, other = first[apart][0], second[apart][0]
        raise MeshkinError(
            f"Landmarks {one} and {other} (counting from 0) send one point of {target.name} to two places. Remove one."
        )
    return ~np.isin(np.arange(len(landmarks)), second)
