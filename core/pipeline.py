"""The whole match, from two meshes to a point on the source for each target vertex."""

import os
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .backend import choose_backend, need_torch
from .coarse import CellMatch, match_cells
from .correspondence import Correspondence
from .exact import renumbered_copy, same_order_copy, with_points
from .exclusion import excluded_vertices, included
from .fit.closeups import sharpened
from .fit.confidence import misfit, next_landmark, node_confidence
from .fit.landing import Landing
from .fit.locking import locked
from .fit.placement import placed
from .fit.wrap import wrap
from .flat import flat_match, is_flat_against
from .fmnet.model import chosen_model
from .garment import garment_match, is_garment
from .joins import joins
from .landmarks import Landmarks, Pairs, checked_landmarks
from .mesh import Mesh
from .progress import Progress, silent, within
from .shape import Shape
from .shelf import Shelf
from .surface.weld import twins

WORTH_KEEPING = 0.97  # of the misfit, which adapting must get under
TEARING = 0.002  # how much better the pair must score when cut open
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
    model: str | os.PathLike[str] | None = None,
    adapt: bool = False,
    shelf: Shelf | None = None,
) -> Correspondence:
    """Find, for each target vertex, its point on the source.

    `landmarks` are [source, target] pairs of vertices or `SurfacePoint`s. `device` is "auto", "cpu" or "cuda". The
    vertices to exclude are given as a mask or as indices. `mirrored` matches left with right, and a `garment` is
    matched with the skin that it sits over; with None, Meshkin decides. `model` is a file from `train`, and
    `adapt` trains on this pair first. A `shelf` keeps prepared shapes between calls.
    """
    known, known_faces = checked_landmarks(landmarks, source, target)
    unused = excluded_vertices(source, exclude_source, known.source)
    unmatched = excluded_vertices(target, exclude_target, known.target)
    (ours, faces), (theirs, _) = included(source, unused), included(target, unmatched)
    backend, network, shelf = choose_backend(device), chosen_model(model), shelf or Shelf()
    if adapt:
        need_torch("Adapting to a pair")

    found = None if unused.any() or mirrored else same_order_copy(source, target, known)
    if garment or (garment is None and found is None and not (len(known) or mirrored) and is_garment(ours, theirs)):
        found = garment_match(ours, theirs)
        found = replace(found, faces=faces[found.faces])
    elif found is None:
        ready = partial(shelf.prepare, model=network, backend=backend)
        matched = partial(match_shapes, symmetry=symmetry, mirrored=mirrored, progress=progress, adapt=adapt)
        progress(0, "Reading the meshes")
        if is_flat_against(ours, theirs) or is_flat_against(theirs, ours):
            found = flat_match(ours, theirs, known, ready, matched)
        else:
            found = matched(
                ready(ours, cut=_beside(source, unused)), ready(theirs, cut=_beside(target, unmatched)), known
            )
        found = replace(found, faces=faces[found.faces])
        if copy := None if unused.any() else renumbered_copy(found, source, target, known):
            found = copy
        elif len(known):
            found = _through(found, source, theirs, known, known_faces)
    return replace(found, confidence=found.confidence * ~unmatched).between(source, target)


def match_shapes(
    source: Shape,
    target: Shape,
    landmarks: Landmarks,
    symmetry: bool = True,
    mirrored: bool | None = None,
    progress: Progress = silent,
    adapt: bool = False,
) -> Correspondence:
    progress(0.3, "Matching")
    target, cells, mirrored = _either_hand(source, target, landmarks, mirrored)
    source, target, cells, faces = _torn(source, target, cells, landmarks)
    progress(0.4, "Fitting")
    wrapped = wrap(source, target, cells, landmarks)
    if is_adapted := adapt:
        from .learning.adaptation import adapted_guess

        guess = adapted_guess(source, target, cells, landmarks, within(progress, 0.4, 0.5))
        other = wrap(source, target, new := match_cells(source, target, landmarks, guess), landmarks)
        if is_adapted := misfit(source, target, other) < WORTH_KEEPING * misfit(source, target, wrapped):
            cells, wrapped = new, other
    wrapped = locked(source, target, wrapped)
    progress(0.5, "Looking closer")
    placement = sharpened(source, target, placed(source, target, wrapped), landmarks)
    progress(0.9, "Finishing")
    landing = Landing(source, target, placement)
    landing.gather()
    landing.unfold()
    if symmetry:
        landing.symmetrise(landmarks)
    landing.pin(landmarks)
    landed, weights = landing.on_mesh()
    trust = node_confidence(source, target, cells, wrapped, landmarks)
    progress(1, "Matched")
    return Correspondence(
        faces[landed],
        weights,
        np.clip(target.on_vertices(trust), 0, 1)[target.surface.twin],
        source.mesh.triangles[landed],
        len(source.mesh.vertices),
        float(np.average(trust, weights=target.surface.skin.areas)),
        next_landmark(target, trust, wrapped.presence, landmarks),
        mirrored,
        adapted=is_adapted,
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


def _torn(
    source: Shape, target: Shape, cells: CellMatch, landmarks: Landmarks
) -> tuple[Shape, Shape, CellMatch, np.ndarray]:
    """The shapes cut open at their joins, if they then match better; that match; and the source's remaining faces."""
    ours, theirs = joins(source, target, cells.plan.T), joins(target, source, cells.plan)
    if ours.any() or theirs.any():
        opened = source.without(ours), target.without(theirs)
        if (other := match_cells(*opened, landmarks)).score > cells.score + TEARING:
            return *opened, other, np.flatnonzero(~ours)
    return source, target, cells, np.arange(len(ours))


def _beside(mesh: Mesh, excluded: np.ndarray) -> np.ndarray:
    """The vertices of the faces that go with the excluded ones."""
    beside = np.zeros(len(excluded), bool)
    beside[mesh.triangles[excluded[mesh.triangles].any(axis=1)]] = True
    return beside


def _through(
    found: Correspondence, source: Mesh, target: Mesh, landmarks: Landmarks, faces: np.ndarray
) -> Correspondence:
    """Exactly through the landmarks that are on the target's vertices, and through those vertices' twins."""
    twin = twins(target.vertices / target.size(), target.triangles)
    row, exact = np.full(len(twin), -1), np.flatnonzero(landmarks.target.on_vertices())
    clicked = landmarks.target.nearest_vertices()[exact]
    row[twin[clicked]] = exact
    row = row[twin]
    row[clicked] = exact
    vertices = np.flatnonzero(row >= 0)
    return with_points(found, source, vertices, faces[row[vertices]], landmarks.source.weights[row[vertices]])
