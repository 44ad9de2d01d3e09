"""Lips, lids and fingers are smaller than a cell. So heads, faces and hands are cut out and matched again, up close."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ..coarse import match_cells
from ..errors import MeshkinError
from ..fmnet.model import closeup_model
from ..fmnet.readings import closeup_shares, read_shape
from ..geometry import smoothstep
from ..landmarks import Landmarks
from ..mesh import Mesh
from ..places import Places
from ..shape import Shape, prepare
from .locking import locked
from .placement import Placement, placed
from .wrap import CLOSE, wrap

WHOLE = 0.5  # a region that is this much of a shape is not cut out: the shape is its own close-up
FINER = 2.0  # vertices for each node, on one mesh at least, without which there is nothing more to see
FEWEST_VERTICES = 40
CERTAIN = 0.85  # the close-up network is under this on mittens, helmets and muzzles
FARTHEST = 0.1  # at the close-up's unit area: a typical correction beyond this is a mistake
SETTLED = 0.001  # at unit area
FADE = 0.12  # the width over which a close-up takes over from its cut


@dataclass(frozen=True)
class CloseUp:
    shape: Shape
    vertices: np.ndarray  # of the mesh that it was cut from
    triangles: np.ndarray
    say: np.ndarray  # (vertices,) 0 at the cut, and 1 well inside


def sharpened(source: Shape, target: Shape, placement: Placement, landmarks: Landmarks) -> Placement:
    for ours, theirs in _pairs(source, target, placement):
        within = _within(landmarks, ours, theirs)
        cells = match_cells(ours.shape, theirs.shape, within)
        wrapped = wrap(ours.shape, theirs.shape, cells, within, CLOSE)
        close = placed(ours.shape, theirs.shape, locked(ours.shape, theirs.shape, wrapped))
        close = sharpened(ours.shape, theirs.shape, close, within)
        surface = ours.shape.surface
        moves = source.surface.normalised(close.points * surface.size + surface.centre)
        moves -= placement.points[theirs.vertices]
        if np.median(np.linalg.norm(moves, axis=1)) * source.surface.size < FARTHEST * surface.size:
            points, fitted, landing = placement.points.copy(), placement.fitted.copy(), placement.landing.copy()
            points[theirs.vertices] += theirs.say[:, None] * moves
            # What a cut lays open, such as the inside of the lips, has now been fitted too.
            fitted[theirs.vertices] |= close.fitted
            landing[ours.triangles] |= close.landing
            placement = replace(placement, points=points, fitted=fitted, landing=landing)
    return placement


def _pairs(source: Shape, target: Shape, placement: Placement) -> Iterator[tuple[CloseUp, CloseUp]]:
    shapes = source, target
    shares = [shape.on_nodes(closeup_shares(shape.readings[0], shape.model)) for shape in shapes]
    for number in range(shares[0].shape[1]):
        on_nodes = [share[:, number] for share in shares]
        regions = [shape.on_vertices(share) > 0.5 for shape, share in zip(shapes, on_nodes, strict=True)]
        fineness = [
            len(np.unique(shape.surface.twin[region])) / max((share > 0.5).sum(), 1)
            for shape, region, share in zip(shapes, regions, on_nodes, strict=True)
        ]
        wholes = [
            np.average(s, weights=shape.surface.skin.areas) > WHOLE for shape, s in zip(shapes, on_nodes, strict=True)
        ]
        if all(wholes) and source.model is closeup_model():
            continue
        if min(region.sum() for region in regions) < FEWEST_VERTICES or not (max(fineness) > FINER or any(wholes)):
            continue
        if _is_settled(source, placement, regions[1]):
            continue
        if (ours := _close_up(source, number, regions[0], wholes[0])) and (
            theirs := _close_up(target, number, regions[1], wholes[1])
        ):
            yield ours, theirs


def _is_settled(source: Shape, placement: Placement, region: np.ndarray) -> bool:
    """Whether the region is locked and lies on the source throughout, as it would not with another expression."""
    if placement.locked[region].mean() < 0.7:
        return False
    points = placement.points[region]
    gaps = np.linalg.norm(source.surface.finder.feet(points) - points, axis=1)
    return bool(np.quantile(gaps, 0.98) < SETTLED)


def _close_up(shape: Shape, number: int, region: np.ndarray, whole: bool) -> CloseUp | None:
    """None if the close-up network does not know what it is looking at."""
    if number not in shape.closeups:
        close = _reread(shape) if whole else _cut_out(shape, region)
        shape.closeups[number] = close if close and close.shape.readings[0].certainty > CERTAIN else None
    return shape.closeups[number]


def _reread(shape: Shape) -> CloseUp:
    readings, mesh = read_shape(shape.proxy, closeup_model(), shape.backend), shape.mesh
    shape = replace(shape, readings=readings, model=closeup_model(), closeups={})
    return CloseUp(shape, np.arange(len(mesh.vertices)), np.arange(len(mesh.triangles)), np.ones(len(mesh.vertices)))


def _cut_out(shape: Shape, region: np.ndarray) -> CloseUp | None:
    surface = shape.surface
    inside = region[surface.faces].sum(axis=1) >= 2
    vertices, corners = np.unique(surface.faces[inside], return_inverse=True)
    cut = np.isin(vertices, surface.faces[~inside]) | surface.cut[vertices]
    try:
        part = prepare(Mesh(shape.mesh.vertices[vertices], corners.reshape(-1, 3)), closeup_model(), shape.backend, cut)
    except MeshkinError:  # only wires or specks
        return None
    skin, nodes = part.surface.skin, part.surface.host_of[part.surface.node_of_mesh[cut]]
    depth = dijkstra(skin.paths(), indices=nodes, min_only=True) if cut.any() else np.ones(len(skin))
    return CloseUp(part, vertices, surface.kept[inside], part.on_vertices(smoothstep(depth, 0, FADE)) * ~cut)


def _within(landmarks: Landmarks, source: CloseUp, target: CloseUp) -> Landmarks:
    sides = [(landmarks.source, source.vertices), (landmarks.target, target.vertices)]
    kept = np.all([np.isin(places.corners, vertices).all(axis=1) for places, vertices in sides], axis=0)
    ours, theirs = (Places(np.searchsorted(vertices, places.corners), places.weights) for places, vertices in sides)
    return Landmarks(ours, theirs)[kept]
