"""Landmarks on a character's objects, as points of its one mesh."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...core.geometry.surface_points import SurfacePoint, SurfacePoints
from .arrays import transform_points
from .character import Character, Part, rest_matrix
from .names import natural_order
from .stored import check_version, landmarks_of, topology_digest, writable_store

MIRRORED = "m"  # ends the name of a landmark's mirror image
_SYMMETRIC = 0.01  # at unit area: a mirror image this near to the surface is on it


def read_landmarks(character: Character) -> dict[str, SurfacePoint]:
    """A landmark rides on its vertices while they move. Once faces change, it goes to the nearest point."""
    points = {}
    for part in character:
        check_version(part.object)
        landmarks = landmarks_of(part.object)
        now = topology_digest(part.data) if landmarks else ""
        for landmark in landmarks:
            points[landmark.name] = _locate(character, part, landmark, has_same_faces=landmark.topology == now)
    return dict(sorted(points.items(), key=lambda entry: natural_order(entry[0])))


def _locate(character: Character, part: Part, landmark: Any, has_same_faces: bool) -> SurfacePoint:
    if not has_same_faces:
        return nearest_point(character, transform_points(rest_matrix(part.object), np.array([landmark.position]))[0])
    corners = np.array([landmark.vertices]) + part.vertices.start
    triangles = character.mesh.triangles[part.spans["TRIANGLE"]]
    rows = np.flatnonzero(triangles[:, 0] == corners[0, 0])
    rows = rows[(triangles[rows] == corners).all(axis=1)]
    if len(rows):
        return SurfacePoint(int(part.spans["TRIANGLE"].start + rows[0]), tuple(landmark.weights))
    # A quad that has been bent may now be split the other way.
    point = SurfacePoints.between(corners, np.array([landmark.weights]))
    return nearest_point(character, point.interpolate(character.mesh.vertices)[0])


def paired_landmarks(source: Character, target: Character) -> tuple[tuple[SurfacePoint, SurfacePoint], ...]:
    on_source, on_target = read_landmarks(source), read_landmarks(target)
    return tuple((on_source[name], on_target[name]) for name in on_source if name in on_target)


def nearest_point(character: Character, position: np.ndarray) -> SurfacePoint:
    (point,) = character.polygons.finder.locate(np.array([position]))
    return point


def as_surface_points(character: Character, point: SurfacePoint) -> SurfacePoints:
    return SurfacePoints(character.mesh.triangles, np.array([point.triangle]), np.array([point.barycentric]))


def place(character: Character, name: str, point: SurfacePoint, mirrored: bool = False) -> None:
    """Put a landmark there. With `mirrored`, another goes on the other side, if the character has such a place."""
    part = next(part for part in character if point.triangle < part.spans["TRIANGLE"].stop)
    store = writable_store(part.object)
    position = as_surface_points(character, point).interpolate(character.mesh.vertices)
    remove([part.object for part in character], name)
    landmark = store.landmarks.add()
    landmark.name, landmark.weights, landmark.topology = name, point.barycentric, topology_digest(part.data)
    landmark.vertices = (character.mesh.triangles[point.triangle] - part.vertices.start).tolist()
    landmark.position = transform_points(rest_matrix(part.object).inverted_safe(), position)[0]
    if mirrored:
        image = _mirror_image(character, position[0])
        tolerance = _SYMMETRIC * character.polygons.size
        opposite = nearest_point(character, image)
        gap = np.linalg.norm(as_surface_points(character, opposite).interpolate(character.mesh.vertices) - image)
        if gap < tolerance < np.linalg.norm(image - position):
            is_mirror_image = re.fullmatch(rf"\d+{MIRRORED}", name)
            place(character, name.removesuffix(MIRRORED) if is_mirror_image else name + MIRRORED, opposite)


def remove(objects: Iterable[Any], name: str) -> None:
    for item in objects:
        if any(landmark.name == name for landmark in landmarks_of(item)):
            landmarks = writable_store(item).landmarks
            landmarks.remove(landmarks.find(name))


def _mirror_image(character: Character, position: np.ndarray) -> np.ndarray:
    """Across the middle of the character, along its largest object's own X."""
    sideways = character.largest().linear()[:, 0]
    sideways = sideways / np.linalg.norm(sideways)
    across = character.mesh.vertices[character.largest().vertices] @ sideways
    return position - sideways * (2 * position @ sideways - across.min() - across.max())
