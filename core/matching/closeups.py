"""Lips, eyelids and fingers are smaller than a coarse cluster, so heads, faces and hands are aligned again up close."""

import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ..analysis.closeups import CloseUp, Region, close_up, find_regions
from ..analysis.network.model import HEAD
from ..geometry.landmarks import Landmarks
from ..geometry.primitives import lengths, vertex_normals
from ..io.digest import digest
from ..runtime.threads import each, together
from .projection.placement import Placement
from .registration.schedule import FACE, HEAD_OR_HAND
from .shape_pair import ShapePair

FINER = 2.0  # vertices for each fine cluster, on one mesh at least, without which there is nothing more to see
FEWEST_VERTICES = 40
FARTHEST = 0.1  # at the close-up's unit area: a typical correction beyond this is a mistake
MOSTLY_RIGID = 0.7  # the share of a region that piecewise-rigid ICP has placed
SETTLED = 0.001  # at unit area
FACE_DOWN = 0.05  # of a region's vertices

Align = Callable[[ShapePair], Placement]


def refine_details(pair: ShapePair, placement: Placement, align: Align) -> Placement:
    """`align` is the pipeline, which each pair of close-ups goes through."""
    if not pair.config.closeups:
        return placement

    def look_closer(regions: tuple[Region, Region]) -> tuple[CloseUp, CloseUp, Placement] | None:
        source, target = together(lambda: close_up(pair.source, regions[0]), lambda: close_up(pair.target, regions[1]))
        return (source, target, _align_once(pair, source, target, align)) if source and target else None

    for source, target, detail in filter(None, each(look_closer, _regions_to_refine(pair, placement))):
        placement = _blend_in(pair, placement, source, target, detail)
    return placement


def _align_once(whole: ShapePair, source: CloseUp, target: CloseUp, align: Align) -> Placement:
    """The last result is kept, as a landmark that is added elsewhere makes no difference to it."""
    schedule = FACE if whole.source.model.template == HEAD else HEAD_OR_HAND
    config = replace(whole.config, registration=schedule, mirrored=False, tearing=False, adapt=None)
    landmarks = _landmarks_within(whole.landmarks, source, target)
    arrays = [array for side in (landmarks.source, landmarks.target) for array in (side.corners, side.barycentric)]
    key = weakref.ref(source.shape), digest(*arrays), config
    if key not in target.latest:
        target.latest.clear()
        target.latest[key] = align(ShapePair(source.shape, target.shape, landmarks, config))
    return target.latest[key]


def _blend_in(whole: ShapePair, placement: Placement, source: CloseUp, target: CloseUp, detail: Placement) -> Placement:
    surface, close_surface = whole.source.surface, source.shape.surface
    moves = surface.normalised(detail.points * close_surface.size + close_surface.centre)
    moves -= placement.points[target.vertices]
    if np.median(lengths(moves)) * surface.size >= FARTHEST * close_surface.size:
        return placement
    points, registered, covered = placement.points.copy(), placement.registered.copy(), placement.covered.copy()
    points[target.vertices] += target.weights[:, None] * moves
    # What a cut lays open, such as the inside of the lips, has now been registered too.
    registered[target.vertices] |= detail.registered
    covered[source.triangles] |= detail.covered
    return replace(placement, points=points, registered=registered, covered=covered)


def _regions_to_refine(pair: ShapePair, placement: Placement) -> Iterator[tuple[Region, Region]]:
    for source, target in zip(find_regions(pair.source), find_regions(pair.target), strict=True):
        is_whole, fineness = source.is_whole or target.is_whole, max(source.fineness, target.fineness)
        if min(source.vertices.sum(), target.vertices.sum()) < FEWEST_VERTICES:
            continue
        has_more_to_see = pair.source.model.template != HEAD if is_whole else fineness >= FINER
        is_low_poly = fineness < 2 * FINER and not is_whole
        if has_more_to_see and not _is_settled(pair, placement, target.vertices, is_low_poly):
            yield source, target


def _is_settled(pair: ShapePair, placement: Placement, region: np.ndarray, is_low_poly: bool) -> bool:
    """Whether a closer look has nothing to add.

    So it is if the region moves rigidly and lies on the source throughout, as it would not with another expression. So
    it is too if the meshes have few vertices there and no finger lies face down: the gain would be less than an edge.
    """
    source, target = pair.source.surface, pair.target.surface
    is_rigid = placement.rigid[region].mean() > MOSTLY_RIGID
    if not (is_rigid or is_low_poly):
        return False
    region = region & (target.welded_index == np.arange(len(region)))
    faces, closest = source.finder.search(placement.points[region])
    if is_rigid and np.quantile(lengths(closest - placement.points[region]), 0.98) < SETTLED:
        return True
    facing = (vertex_normals(placement.points, target.faces)[region] * source.face_normals[faces]).sum(axis=1)
    return is_low_poly and bool((facing < 0.3).mean() < FACE_DOWN)


def _landmarks_within(landmarks: Landmarks, source: CloseUp, target: CloseUp) -> Landmarks:
    inside = Landmarks(landmarks.source.renumbered(source.index_of), landmarks.target.renumbered(target.index_of))
    return inside[(inside.source.corners >= 0).all(axis=1) & (inside.target.corners >= 0).all(axis=1)]
