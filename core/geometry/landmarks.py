"""Pairs of points that the user knows to correspond."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ..errors import MeshkinError
from .closest_points import at_vertices
from .mesh import Mesh
from .surface_points import SurfacePoint, SurfacePoints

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


_NOWHERE = SurfacePoints.between(np.zeros((0, 3), np.int64), np.zeros((0, 3)))
NO_LANDMARKS = Landmarks(_NOWHERE, _NOWHERE)


def check_landmarks(pairs: Pairs | None, source: Mesh, target: Mesh) -> Landmarks:
    """Without repeats. A target vertex stays that very vertex, even if it is in no face."""
    if not (isinstance(source, Mesh) and isinstance(target, Mesh)):
        raise MeshkinError("The source and the target must each be a meshkin.Mesh(vertices, triangles).")
    try:
        rows = [(first, second) for first, second in ([] if pairs is None else pairs)]
    except (TypeError, ValueError) as error:
        raise MeshkinError("Landmarks must have the shape (n, 2): a [source, target] pair for each.") from error
    if len(rows) > MOST_LANDMARKS:
        raise MeshkinError(f"There are {len(rows):,} landmarks, and the limit is {MOST_LANDMARKS:,}.")
    if not rows:
        return NO_LANDMARKS
    sources, targets = zip(*rows, strict=True)
    landmarks = Landmarks(_on_source(sources, source), _on_target(targets, target))
    return landmarks[_distinct(landmarks, source, target)]


def _on_source(points: Sequence[Any], mesh: Mesh) -> SurfacePoints:
    faces, corners, barycentric = _checked(points, mesh)
    given = SurfacePoints(mesh.triangles, faces, barycentric)
    return given.with_rows(faces < 0, at_vertices(mesh, corners[faces < 0, 0]))


def _on_target(points: Sequence[Any], mesh: Mesh) -> SurfacePoints:
    return SurfacePoints.between(*_checked(points, mesh)[1:])


def _checked(points: Sequence[Any], mesh: Mesh) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each one's triangle, which is -1 for a vertex; its corners; and their weights."""
    faces, corners = np.full(len(points), -1), np.zeros((len(points), 3), np.int64)
    barycentric = np.tile([1.0, 0, 0], (len(points), 1))
    for row, point in enumerate(points):
        if isinstance(point, SurfacePoint):
            faces[row] = _index(point.triangle, "triangle", len(mesh.triangles), mesh)
            corners[row], barycentric[row] = mesh.triangles[faces[row]], _weights(point, mesh)
        else:
            corners[row] = _index(point, "vertex", len(mesh.vertices), mesh)
    return faces, corners, barycentric


def _weights(point: SurfacePoint, mesh: Mesh) -> np.ndarray:
    try:
        weights = np.array(point.barycentric, float).reshape(3)
    except (TypeError, ValueError):
        weights = np.zeros(3)
    if not (weights.min() > -1e-3 and abs(weights.sum() - 1) < 1e-3):
        raise MeshkinError(
            f"A landmark is off triangle {point.triangle} of {mesh.name}: it needs three weights, none negative, "
            f"that sum to 1, and not {point.barycentric}."
        )
    return weights.clip(0) / weights.clip(0).sum()


def _index(value: Any, kind: str, count: int, mesh: Mesh) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise MeshkinError(f"A landmark must be a vertex's whole number or a meshkin.SurfacePoint, not {value!r}.")
    if not 0 <= int(value) < count:
        raise MeshkinError(f"A landmark names {kind} {value}, but those of {mesh.name} run from 0 to {count - 1}.")
    return int(value)


def _distinct(landmarks: Landmarks, source: Mesh, target: Mesh) -> np.ndarray:
    on_source, on_target = landmarks.source.interpolate(source.vertices), landmarks.target.interpolate(target.vertices)
    first, second = cKDTree(on_target).query_pairs(_SAME * target.size(), output_type="ndarray").T
    # Two vertices at one place may be two shells that touch, such as lips, and may then go to different places.
    vertices = landmarks.target.nearest_vertices()
    first, second = (rows[vertices[first] == vertices[second]] for rows in (first, second))
    if (apart := np.linalg.norm(on_source[first] - on_source[second], axis=1) > _SAME * source.size()).any():
        one, other = first[apart][0], second[apart][0]
        raise MeshkinError(
            f"Landmarks {one} and {other} (counting from 0) send one point of {target.name} to two places. Remove one."
        )
    return ~np.isin(np.arange(len(landmarks)), second)
