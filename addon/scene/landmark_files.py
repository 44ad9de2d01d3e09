"""Landmarks between files and objects."""

from pathlib import Path

import numpy as np

from ...core.errors import MeshkinError
from ...core.io import landmark_files as files
from .character import Character, read_character, rest_matrix
from .landmarks import as_surface_points, nearest_point, place, read_landmarks
from .stored import writable_store
from .subjects import Subjects


def import_landmarks(path: Path, subjects: Subjects, side: str) -> int:
    """`side` is BOTH for Meshkin's own file, and SOURCE or TARGET for a file of one mesh."""
    if side == "BOTH":
        on_source, on_target = files.read_pairs(path, subjects.source.mesh, subjects.seen.mesh)
        sides = [(subjects.source, on_source), (subjects.seen, on_target)]
    else:
        character, own = _character(subjects, side)
        is_picked = path.suffix.lower() == ".pp"
        points = files.read_picked(path, own.mesh, _to_world(own)) if is_picked else files.read_wrap(path, own.polygons)
        sides = [(character, points)]
    for part in (part for character, points in sides if points for part in character):
        writable_store(part.object)  # refuse before any is written
    for character, points in sides:
        for name, position in points.items():
            place(character, name, nearest_point(character, position))
    return len({name for _, points in sides for name in points})


def export_landmarks(path: Path, subjects: Subjects, side: str) -> None:
    is_picked = path.suffix.lower() == ".pp"
    if side == "BOTH":
        if is_picked:
            raise MeshkinError("A MeshLab file is for one mesh. Choose the source or the target.")
        on_source, on_target = (
            {name: as_surface_points(one, point) for name, point in read_landmarks(one).items()}
            for one in (subjects.source, subjects.seen)
        )
        files.write_pairs(path, subjects.source.mesh, subjects.seen.mesh, on_source, on_target)
        return
    character, own = _character(subjects, side)
    points = {
        name: as_surface_points(character, one).interpolate(character.mesh.vertices)[0]
        for name, one in read_landmarks(character).items()
    }
    if is_picked:
        files.write_picked(path, points, _to_world(own))
    else:
        files.write_wrap(path, own.polygons, points)


def _character(subjects: Subjects, side: str) -> tuple[Character, Character]:
    """As it is seen, and as its own meshes are, which is what other programs have been given."""
    character = subjects.source if side == "SOURCE" else subjects.seen
    return character, read_character((part.object for part in character), built=side != "SOURCE")


def _to_world(character: Character) -> np.ndarray:
    return np.array(rest_matrix(character.largest().object))
