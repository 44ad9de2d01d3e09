"""The whole match, from two meshes to a point on the source for each target vertex."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import cKDTree

from ..analysis.cache import ShapeCache
from ..analysis.characters import label_characters
from ..analysis.network.model import Model, chosen_model
from ..analysis.shape import Shape
from ..geometry.landmarks import Landmarks, Pairs, checked_landmarks
from ..geometry.mesh import Mesh
from ..geometry.welding import weld
from ..runtime.backend import Backend, check_device, need_torch, on_device
from ..runtime.progress import Progress, silent, within
from ..runtime.threads import all_cores, each, together
from .closeups import sharpened
from .confidence import next_landmark, node_confidence, weakest_vertex
from .correspondence import Correspondence
from .exclusion import excluded_vertices, included
from .hypotheses import adapted, first_attempt, torn
from .projection.placement import placed
from .projection.vertex_map import Landing
from .registration.piecewise_rigid_icp import locked
from .special_cases.dense import carried
from .special_cases.exact import renumbered_copy, same_order_copy
from .special_cases.flat import flat_match, is_flat_against
from .special_cases.garment_fit import as_worn, worn_or_by_shape
from .special_cases.several_characters import Contents, focused


@all_cores()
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
    cache: ShapeCache | None = None,
) -> Correspondence:
    """Find, for each target vertex, its point on the source.

    `landmarks` are [source, target] pairs of vertices or `SurfacePoint`s. The
    vertices to exclude are given as a mask or as indices. `mirrored` matches left with right, and a `garment` is
    matched with the skin that it sits over; with None, Meshkin decides. `model` is a file from `train`, and
    `adapt` trains on this pair first. A `cache` keeps prepared shapes between calls.
    """
    known = checked_landmarks(landmarks, source, target)
    unused = excluded_vertices(source, exclude_source, known.source)
    unmatched = excluded_vertices(target, exclude_target, known.target)
    network, cache = chosen_model(model), cache or ShapeCache()
    check_device(device)
    if adapt:
        need_torch("Adapting to a pair")
    fit = partial(match_shapes, symmetry=symmetry, mirrored=mirrored, adapt=adapt)

    def match_without(unused: np.ndarray, unmatched: np.ndarray) -> Correspondence:
        (ours, faces), (theirs, _) = included(source, unused), included(target, unmatched)
        light = each(cache.reduce, (ours, theirs))

        def by_shape() -> Correspondence:
            cuts = light[0].marked(_beside(source, unused)), light[1].marked(_beside(target, unmatched))
            pairs = Landmarks(light[0].places(known.source), light[1].places(known.target))
            work = partial(_match_meshes, light[0].mesh, light[1].mesh, pairs, cuts, network, cache, fit)
            return on_device(device, progress, work, lasting=adapt)

        if garment:
            found = as_worn(light[0].mesh, light[1].mesh, cache)
        elif garment is None and not (len(known) or mirrored):
            found = worn_or_by_shape(light[0].mesh, light[1].mesh, cache, by_shape)
        else:
            found = by_shape()
        found = carried(found, *light)
        found = replace(found, faces=faces[found.faces])
        if copy := None if found.garment or unused.any() else renumbered_copy(found, source, target, known):
            found = copy
        elif len(known) and not found.garment:
            found = _through(found, source, theirs, known)
        return replace(found, confidence=found.confidence * ~unmatched)

    if not (garment or mirrored or unused.any()) and (found := same_order_copy(source, target, known)):
        return replace(found, confidence=found.confidence * ~unmatched).between(source, target)
    progress(0, "Reading the meshes")
    if garment:
        found = match_without(unused, unmatched)
    else:
        labels = together(
            lambda: label_characters(source, target, cache), lambda: label_characters(target, source, cache)
        )
        found = focused(
            Contents(source, labels[0], unused, known.source.nearest_vertices()),
            Contents(target, labels[1], unmatched, known.target.nearest_vertices()),
            match_without,
        )
    return replace(found, next_landmark=next_landmark(found)).between(source, target)


def _match_meshes(
    source: Mesh,
    target: Mesh,
    landmarks: Landmarks,
    cuts: tuple[np.ndarray, np.ndarray],
    model: Model,
    cache: ShapeCache,
    fit: Callable[..., Correspondence],
    backend: Backend,
    progress: Progress,
) -> Correspondence:
    ready, fit = partial(cache.prepare, model=model, backend=backend), partial(fit, progress=progress)
    if is_flat_against(source, target) or is_flat_against(target, source):
        return flat_match(source, target, landmarks, ready, fit)
    ours, theirs = together(lambda: ready(source, cut=cuts[0]), lambda: ready(target, cut=cuts[1]))
    return fit(ours, theirs, landmarks)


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
    best = torn(first_attempt(source, target, landmarks, mirrored))
    if adapt:
        best = adapted(best, within(progress, 0.35, 0.5))
    source, target = best.source, best.target
    wrapped = locked(source, target, best.wrap)
    progress(0.5, "Looking closer")
    placement = sharpened(source, target, placed(source, target, wrapped), landmarks)
    progress(0.9, "Finishing")
    landing = Landing(source, target, placement)
    landing.gather()
    landing.unfold()
    if symmetry:
        landing.symmetrise(landmarks)
    landing.pin(landmarks)
    points = landing.on_mesh()
    trust = node_confidence(source, target, best.cells, wrapped, landmarks)
    progress(1, "Matched")
    return Correspondence(
        best.faces[points.faces],
        points.barycentric,
        np.clip(target.on_vertices(trust), 0, 1)[target.surface.welded_index],
        points.corners,
        len(source.mesh.vertices),
        float(np.average(trust, weights=target.surface.skin.areas)),
        mirrored=best.mirrored,
        weakest=weakest_vertex(target, trust, wrapped.presence, landmarks),
        adapted=best.adapted,
    )


def _beside(mesh: Mesh, excluded: np.ndarray) -> np.ndarray:
    """The vertices of the faces that go with the excluded ones."""
    beside = np.zeros(len(excluded), bool)
    if excluded.any():
        beside[mesh.triangles[excluded[mesh.triangles].any(axis=1)]] = True
    return beside


def _through(found: Correspondence, source: Mesh, target: Mesh, landmarks: Landmarks) -> Correspondence:
    """Exactly through the landmarks that are on the target's vertices, and through those vertices' twins."""
    exact, size = np.flatnonzero(landmarks.target.are_vertices()), target.size()
    clicked = landmarks.target.nearest_vertices()[exact]
    is_near = cKDTree(target.vertices[clicked]).query(target.vertices, distance_upper_bound=1e-4 * size)[0] < np.inf
    welded_index = weld(target.vertices / size, target.triangles[is_near[target.triangles].any(axis=1)])
    row = np.full(len(welded_index), -1)
    row[welded_index[clicked]] = exact
    row = row[welded_index]
    row[clicked] = exact
    vertices = np.flatnonzero(row >= 0)
    return found.with_known(vertices, landmarks.source[row[vertices]])
