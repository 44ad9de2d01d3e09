"""The whole match, from two meshes to a point on the source for each target vertex."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .backend import choose_backend
from .coarse import CellMatch, match_cells
from .correspondence import Correspondence
from .errors import MeshkinError
from .exact import renumbered_copy, same_order_copy, with_points
from .exclusion import excluded_vertices, included
from .fit.closeups import sharpened
from .fit.confidence import next_landmark, node_confidence
from .fit.landing import Landing
from .fit.locking import locked
from .fit.placement import placed
from .fit.wrap import wrap
from .fmnet.model import shipped_model
from .garment import garment_match, is_garment
from .landmarks import Landmarks, Pairs, checked_landmarks
from .mesh import Mesh
from .progress import Progress, silent
from .shape import Shape
from .shelf import Shelf

MIRRORING = 0.08  # how much better landmarks must suit the target's mirror image, for left and right to be swapped


def match(
    source: Mesh,
    target: Mesh,
    landmarks: Pairs | None = None,
    device: str = "auto",
    progress: Progress = silent,
    *,
    exclude_source: ArrayLike | None = None,
    exclude_target: ArrayLike | None = None,
    symmetry: bool = True,
    mirrored: bool | None = None,
    garment: bool | None = False,
    shelf: Shelf | None = None,
) -> Correspondence:
    """Find, for each target vertex, its point on the source.

    `landmarks` are [source, target] pairs of vertices or `SurfacePoint`s. `device` is "auto", "cpu" or "cuda". The
    vertices to exclude are given as a mask or as indices. `mirrored` matches left with right, and a `garment` is
    matched with the skin that it sits over; with None, Meshkin decides. A `shelf` keeps prepared shapes between calls.
    """
    if not (isinstance(source, Mesh) and isinstance(target, Mesh)):
        raise MeshkinError("The source and the target must each be a meshkin.Mesh(vertices, triangles).")
    known, known_faces = checked_landmarks(landmarks, source, target)
    unused = excluded_vertices(source, exclude_source, known.source)
    unmatched = excluded_vertices(target, exclude_target, known.target)
    (ours, faces), (theirs, _) = included(source, unused), included(target, unmatched)
    backend, model, shelf = choose_backend(device), shipped_model(), shelf or Shelf()

    found = None if unused.any() or mirrored else same_order_copy(source, target, known)
    if garment or (garment is None and found is None and not (len(known) or mirrored) and is_garment(ours, theirs)):
        found = garment_match(ours, theirs)
        found = replace(found, faces=faces[found.faces])
    elif found is None:
        progress(0, "Reading the source")
        source_shape = shelf.prepare(ours, model, backend, _beside(source, unused))
        progress(0.15, "Reading the target")
        target_shape = shelf.prepare(theirs, model, backend, _beside(target, unmatched))
        found = match_shapes(source_shape, target_shape, known, symmetry, mirrored, progress)
        found = replace(found, faces=faces[found.faces])
        if copy := None if unused.any() else renumbered_copy(found, source, target, known):
            found = copy
        else:
            found = _through(found, source, target_shape.surface.twin, known, known_faces)
    return replace(found, confidence=found.confidence * ~unmatched).between(source, target)


def match_shapes(
    source: Shape,
    target: Shape,
    landmarks: Landmarks,
    symmetry: bool = True,
    mirrored: bool | None = None,
    progress: Progress = silent,
) -> Correspondence:
    progress(0.3, "Matching")
    target, cells, mirrored = _either_hand(source, target, landmarks, mirrored)
    progress(0.4, "Fitting")
    wrapped = locked(source, target, wrap(source, target, cells, landmarks))
    progress(0.5, "Looking closer")
    placement = sharpened(source, target, placed(source, target, wrapped), landmarks)
    progress(0.9, "Finishing")
    landing = Landing(source, target, placement)
    landing.gather()
    landing.unfold()
    if symmetry:
        landing.symmetrise(landmarks)
    landing.pin(landmarks)
    faces, weights = landing.on_mesh()
    trust = node_confidence(source, target, cells, wrapped, landmarks)
    progress(1, "Matched")
    return Correspondence(
        faces,
        weights,
        np.clip(target.on_vertices(trust), 0, 1)[target.surface.twin],
        source.mesh.triangles[faces],
        len(source.mesh.vertices),
        float(np.average(trust, weights=target.surface.skin.areas)),
        next_landmark(target, trust, wrapped.presence, landmarks),
        mirrored,
    )


def _either_hand(
    source: Shape, target: Shape, landmarks: Landmarks, mirrored: bool | None
) -> tuple[Shape, CellMatch, bool]:
    """The target, or its mirror image if landmarks join left to right; its cells' match; and which it is."""
    if mirrored:
        return target.image, match_cells(source, target.image, landmarks), True
    cells = match_cells(source, target, landmarks)
    if mirrored is None and cells.contradicted:
        other = match_cells(source, target.image, landmarks)
        if other.score > cells.score + MIRRORING:
            return target.image, other, True
    return target, cells, False


def _beside(mesh: Mesh, excluded: np.ndarray) -> np.ndarray:
    """The vertices of the faces that go with the excluded ones."""
    return np.isin(np.arange(len(excluded)), mesh.triangles[excluded[mesh.triangles].any(axis=1)])


def _through(
    found: Correspondence, source: Mesh, twin: np.ndarray, landmarks: Landmarks, faces: np.ndarray
) -> Correspondence:
    """Exactly through the landmarks that are on the target's vertices, and through those vertices' twins."""
    row, exact = np.full(len(twin), -1), np.flatnonzero(landmarks.target.on_vertices())
    clicked = landmarks.target.nearest_vertices()[exact]
    row[twin[clicked]] = exact
    row = row[twin]
    row[clicked] = exact
    vertices = np.flatnonzero(row >= 0)
    return with_points(found, source, vertices, faces[row[vertices]], landmarks.source.weights[row[vertices]])
