"""Lips, lids and fingers are smaller than a cell. So heads, faces and hands are cut out and matched again, up close."""

import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ..analysis.descriptors import describe_shape
from ..analysis.network.model import HAND, HEAD, Model, closeup_model
from ..analysis.shape import Shape, prepare
from ..errors import MeshkinError
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..geometry.primitives import smoothstep, vertex_normals
from ..geometry.surface_points import SurfacePoints
from ..io.digest import digest
from ..runtime.threads import each, together
from .coarse import match_cells
from .projection.placement import Placement, placed
from .registration.nonrigid_icp import wrap
from .registration.piecewise_rigid_icp import locked
from .registration.schedule import CLOSE, CLOSEST

WHOLE = 0.5  # a region that is this much of a shape is not cut out: the shape is its own close-up
FINER = 2.0  # vertices for each node, on one mesh at least, without which there is nothing more to see
FEWEST_VERTICES = 40
CERTAIN = 0.9  # the close-up network is under this on mittens, helmets and muzzles
FARTHEST = 0.1  # at the close-up's unit area: a typical correction beyond this is a mistake
SETTLED = 0.001  # at unit area
FACE_DOWN = 0.05  # of a region's vertices
FADE = 0.12  # the width over which a close-up takes over from its cut


@dataclass(frozen=True)
class Region:
    vertices: np.ndarray  # a mask
    fineness: float  # vertices for each node
    whole: bool


@dataclass(frozen=True)
class CloseUp:
    shape: Shape
    vertices: np.ndarray  # of the mesh that it was cut from
    triangles: np.ndarray
    say: np.ndarray  # (vertices,) 0 at the cut, and 1 well inside
    latest: dict[tuple, Placement] = field(default_factory=dict)


def sharpened(source: Shape, target: Shape, placement: Placement, landmarks: Landmarks) -> Placement:
    def looked(wanted: tuple[int, Region, Region]) -> tuple[CloseUp, CloseUp, Placement] | None:
        number, here, there = wanted
        ours, theirs = together(lambda: _close_up(source, number, here), lambda: _close_up(target, number, there))
        if not (ours and theirs):
            return None
        return (
            ours,
            theirs,
            _matched(ours, theirs, _within(landmarks, ours, theirs), source.model.template == HEAD),
        )

    for ours, theirs, close in filter(None, each(looked, _wanted(source, target, placement))):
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


def _matched(source: CloseUp, target: CloseUp, landmarks: Landmarks, closest: bool) -> Placement:
    """It is kept, as a landmark that is added elsewhere makes no difference to it."""
    ours, theirs = source.shape, target.shape
    key = (
        weakref.ref(ours),
        digest(
            *(values for side in (landmarks.source, landmarks.target) for values in (side.corners, side.barycentric))
        ),
    )
    if key not in target.latest:
        wrapped = wrap(ours, theirs, match_cells(ours, theirs, landmarks), landmarks, CLOSEST if closest else CLOSE)
        target.latest.clear()
        target.latest[key] = sharpened(ours, theirs, placed(ours, theirs, locked(ours, theirs, wrapped)), landmarks)
    return target.latest[key]


def _wanted(source: Shape, target: Shape, placement: Placement) -> Iterator[tuple[int, Region, Region]]:
    for number, (ours, theirs) in enumerate(zip(_regions(source), _regions(target), strict=True)):
        whole, fineness = ours.whole or theirs.whole, max(ours.fineness, theirs.fineness)
        if min(ours.vertices.sum(), theirs.vertices.sum()) < FEWEST_VERTICES:
            continue
        if source.model.template == HEAD if whole else fineness < FINER:
            continue
        if _is_settled(source, target, placement, theirs.vertices, coarse=fineness < 2 * FINER and not whole):
            continue
        yield number, ours, theirs


def _regions(shape: Shape) -> Iterator[Region]:
    for share in shape.closeup_shares.T:
        vertices = shape.on_vertices(share) > 0.5
        fineness = len(np.unique(shape.surface.welded_index[vertices])) / max((share > 0.5).sum(), 1)
        yield Region(vertices, fineness, np.average(share, weights=shape.surface.skin.areas) > WHOLE)


def _is_settled(source: Shape, target: Shape, placement: Placement, region: np.ndarray, coarse: bool) -> bool:
    """Whether a closer look has nothing to add.

    So it is if the region is locked and lies on the source throughout, as it would not with another expression. So it
    is too if the meshes are coarse there and no finger lies face down: the gain would be less than an edge.
    """
    is_locked = placement.locked[region].mean() > 0.7
    if not (is_locked or coarse):
        return False
    region = region & (target.surface.welded_index == np.arange(len(region)))
    faces, feet = source.surface.finder.search(placement.points[region])
    if is_locked and np.quantile(np.linalg.norm(feet - placement.points[region], axis=1), 0.98) < SETTLED:
        return True
    normals = vertex_normals(placement.points, target.surface.faces)[region]
    return coarse and bool(((normals * source.surface.face_normals[faces]).sum(axis=1) < 0.3).mean() < FACE_DOWN)


def _close_up(shape: Shape, number: int, region: Region) -> CloseUp | None:
    """None if the close-up network does not know what it is looking at."""
    if number not in shape.closeups:
        model = closeup_model(HAND if number else HEAD)  # the first region is a head or a face
        close = _reread(shape, model) if region.whole else _cut_out(shape, region.vertices, model)
        shape.closeups[number] = close if close and close.shape.readings[0].certainty > CERTAIN else None
    return shape.closeups[number]


def _reread(shape: Shape, model: Model) -> CloseUp:
    readings, mesh = describe_shape(shape.proxy, model, shape.backend), shape.mesh
    shape = replace(shape, readings=readings, model=model, closeups={})
    return CloseUp(shape, np.arange(len(mesh.vertices)), np.arange(len(mesh.triangles)), np.ones(len(mesh.vertices)))


def _cut_out(shape: Shape, region: np.ndarray, model: Model) -> CloseUp | None:
    surface = shape.surface
    inside = region[surface.faces].sum(axis=1) >= 2
    vertices, corners = np.unique(surface.faces[inside], return_inverse=True)
    cut = np.isin(vertices, surface.faces[~inside]) | surface.cut[vertices]
    try:
        part = prepare(Mesh(shape.mesh.vertices[vertices], corners.reshape(-1, 3)), model, shape.backend, cut)
    except MeshkinError:  # only wires or specks
        return None
    skin, nodes = part.surface.skin, part.surface.host_of[part.surface.node_of_mesh[cut]]
    depth = dijkstra(skin.paths(), indices=nodes, min_only=True) if cut.any() else np.ones(len(skin))
    return CloseUp(part, vertices, surface.kept[inside], part.on_vertices(smoothstep(depth, 0, FADE)) * ~cut)


def _within(landmarks: Landmarks, source: CloseUp, target: CloseUp) -> Landmarks:
    sides = [(landmarks.source, source.vertices), (landmarks.target, target.vertices)]
    kept = np.all([np.isin(places.corners, vertices).all(axis=1) for places, vertices in sides], axis=0)
    ours, theirs = (
        SurfacePoints.between(np.searchsorted(vertices, places.corners), places.barycentric)
        for places, vertices in sides
    )
    return Landmarks(ours, theirs)[kept]
