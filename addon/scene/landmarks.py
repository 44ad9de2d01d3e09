"""Landmarks on a character's objects, as points of its one mesh."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...core.geometry.surface_points import SurfacePoint, SurfacePoints
from .arrays import transformed
from .character import Character, rest_matrix
from .names import natural_order
from .stored import check_version, landmarks_of, topology, writable

MIRRORED = "m"  # ends the name of a landmark's mirror image
_SYMMETRIC = 0.01  # at unit area: a mirror image this near to the surface is on it


def read_landmarks(character: Character) -> dict[str, SurfacePoint]:
    """A landmark rides on its vertices while they move. Once faces change, it goes to the nearest point."""
    points, mesh = {}, character.mesh
    for part in character:
        own, first = mesh.triangles[part.spans["TRIANGLE"]], part.spans["TRIANGLE"].start
        check_version(part.object)
        now = topology(part.data) if (landmarks := landmarks_of(part.object)) else ""
        for landmark in landmarks:
            place = SurfacePoints.between(
                np.array([landmark.vertices]) + part.vertices.start, np.array([landmark.weights])
            )
            if landmark.topology != now:
                position = transformed(rest_matrix(part.object), np.array([landmark.position]))[0]
            elif (
                len(rows := np.flatnonzero(own[:, 0] == place.corners[0, 0]))
                and (same := (own[rows] == place.corners).all(axis=1)).any()
            ):
                points[landmark.name] = SurfacePoint(int(first + rows[same][0]), tuple(landmark.weights))
                continue
            else:  # a quad that has been bent may now be split the other way
                position = place.interpolate(mesh.vertices)[0]
            points[landmark.name] = nearest_point(character, position)
    return dict(sorted(points.items(), key=lambda entry: natural_order(entry[0])))


def paired_landmarks(source: Character, target: Character) -> tuple[tuple[SurfacePoint, SurfacePoint], ...]:
    ours, theirs = read_landmarks(source), read_landmarks(target)
    return tuple((ours[name], theirs[name]) for name in ours if name in theirs)


def nearest_point(character: Character, position: np.ndarray) -> SurfacePoint:
    (point,) = character.polygons.finder.locate(np.array([position]))
    return point


def as_place(character: Character, point: SurfacePoint) -> SurfacePoints:
    return SurfacePoints(character.mesh.triangles, np.array([point.triangle]), np.array([point.barycentric]))


def place(character: Character, name: str, point: SurfacePoint, mirrored: bool = False) -> None:
    """Put a landmark there. With `mirrored`, its twin goes on the other side, if the character has such a place."""
    part = next(part for part in character if point.triangle < part.spans["TRIANGLE"].stop)
    store, position = writable(part.object), as_place(character, point).interpolate(character.mesh.vertices)
    remove([part.object for part in character], name)
    landmark = store.landmarks.add()
    landmark.name, landmark.weights, landmark.topology = name, point.barycentric, topology(part.data)
    landmark.vertices = (character.mesh.triangles[point.triangle] - part.vertices.start).tolist()
    landmark.position = transformed(rest_matrix(part.object).inverted_safe(), position)[0]
    if mirrored:
        image, tolerance = _image(character, position[0]), _SYMMETRIC * character.polygons.size
        twin = nearest_point(character, image)
        gap = np.linalg.norm(as_place(character, twin).interpolate(character.mesh.vertices) - image)
        if gap < tolerance < np.linalg.norm(image - position):
            place(
                character,
                name.removesuffix(MIRRORED) if re.fullmatch(rf"\d+{MIRRORED}", name) else name + MIRRORED,
                twin,
            )


def remove(objects: Iterable[Any], name: str) -> None:
    for item in objects:
        if any(landmark.name == name for landmark in landmarks_of(item)):
            landmarks = writable(item).landmarks
            landmarks.remove(landmarks.find(name))


def _image(character: Character, position: np.ndarray) -> np.ndarray:
    """Across the middle of the character, along its largest object's own X."""
    sideways = character.largest().linear()[:, 0]
    sideways = sideways / np.linalg.norm(sideways)
    across = character.mesh.vertices[character.largest().vertices] @ sideways
    return position - sideways * (2 * position @ sideways - across.min() - across.max())
