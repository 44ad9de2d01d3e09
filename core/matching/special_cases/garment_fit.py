"""Whether a garment fits the body that it is on. The nearest points are its own only if it does."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ...analysis.cache import ShapeCache
from ...analysis.descriptors import closeup_shares
from ...analysis.network.model import shipped_model
from ...analysis.shape import is_familiar
from ...analysis.surface import Surface, prepare_surface
from ...geometry.closest_points import Finder
from ...geometry.mesh import Mesh
from ...geometry.primitives import lengths, unit
from ...runtime.backend import Backend
from ..correspondence import Correspondence
from .garment import SNUG, SUNK, is_garment, is_within_reach, match_garment, oriented_samples, signed_distances

# Lengths are at the body's unit area.
FOLD = 0.01  # how much the gap under cloth varies where it fits
STRETCH = 0.3  # the most that registration may scale an axis by: a hat would shrink onto any flat spot
GAIN = 0.25  # the share of the cloth that registration must bring to lie evenly. Loose hair gains less where it fits.
SLIDE = 0.03  # cloth that must move this far along the body, on average, would bend in the wrong places
SLEEVE = 0.02, 0.12  # how wide one is. What is narrower is the cloth's own thickness, and what is wider a skirt.
EMPTY = 0.035  # the share of a suit in sleeves with no limb inside: 15 degrees of pose give more, and cuffs less
# The quality of a match by shape that can be trusted for a garment. A hat that is taken for a head has less.
SURE = 0.75
_SAMPLES, _ROUNDS = 400, 15
_STARTS = (0, 1), (0, 0.88), (0, 1.12), (-0.06, 1), (0.06, 1)  # a lift, and a scale about the body's feet
_DAMPING = np.diag([1e-4] * 3 + [1e-5] * 3)  # a tube says nothing about sliding along it
_MISPLACED = "the garment does not fit the source. Move and scale it until it lies on the body"
_POSED = "the garment seems to be made for another pose. Pose the source to fit it, and match it as posed (--posed)"


@dataclass(frozen=True)
class Fitting:
    mesh: Mesh  # the garment where it lies best
    cause: str  # why it does not fit where it stands; empty if it does


def match_as_worn(source: Mesh, target: Mesh, cache: ShapeCache) -> Correspondence:
    """The nearest points of the body, as the meshes stand."""
    body = prepare_surface(source)
    return match_garment(source, body, target).doubted(_check_fit(source, body, target, cache).cause)


def match_as_worn_or_by_shape(
    source: Mesh, target: Mesh, cache: ShapeCache, by_shape: Callable[[], Correspondence]
) -> Correspondence:
    """A garment that fits takes the points under it. One that does not is matched by its shape, like anything else.

    Where its shape says too little, as a vest's does, it takes the points that it would lie on, and is doubtful.
    """
    if is_garment(source, target):
        fitting = _check_fit(source, body := prepare_surface(source), target, cache)
        if fitting.cause and (found := by_shape()).quality > SURE:
            return found
    else:
        if (found := by_shape()).quality > SURE or not is_within_reach(source, target):
            return found
        fitting = Fitting(_register(body := prepare_surface(source), target)[0], _MISPLACED)
        if fitting.mesh is target or not is_garment(source, fitting.mesh):
            return found
    return match_garment(source, body, fitting.mesh).doubted(fitting.cause)


def _check_fit(source: Mesh, body: Surface, garment: Mesh, cache: ShapeCache) -> Fitting:
    mesh, slide = _register(body, garment)
    if slide > SLIDE:
        return Fitting(mesh, _MISPLACED)
    return Fitting(mesh, _POSED if _has_empty_sleeves(source, body, mesh, cache) else "")


def _register(body: Surface, garment: Mesh) -> tuple[Mesh, float]:
    """The garment, shifted and scaled along each axis if it then lies clearly better, and how far that slides it.

    This is point-to-plane ICP from several starts, as a sleeve holds on to its arm wherever it is.
    """
    points = body.normalised(oriented_samples(garment, _SAMPLES)[0])
    if (enough := _unevenness(body, points) - GAIN) < 0:
        return garment, 0
    middle, feet = points.mean(axis=0), np.array([0, 0, body.vertices[:, 2].min()])
    spokes = points - middle
    fits = [_run_icp(body, spokes, feet + scale * (middle - feet) + [0, 0, lift], scale) for lift, scale in _STARTS]
    centre, scales = min(fits, key=lambda fit: _unevenness(body, fit[0] + fit[1] * spokes))
    if _unevenness(body, moved := centre + scales * spokes) > enough:
        return garment, 0
    vertices = body.centre + body.size * (centre + scales * (body.normalised(garment.vertices) - middle))
    slide = lengths(body.finder.project(moved) - body.finder.project(points)).mean()
    return Mesh(vertices, garment.triangles, garment.name), float(slide)


def _run_icp(body: Surface, spokes: np.ndarray, centre: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the three scales that points `centre + scales * spokes` come to."""
    scales = np.full(3, scale, float)
    for _ in range(_ROUNDS):
        _, closest, _, gaps = signed_distances(body, points := centre + scales * spokes)
        normals, residuals = unit(points - closest) * np.sign(gaps)[:, None], _residuals(gaps)
        weights = np.where(gaps < 0, 1, (1 + (residuals / FOLD) ** 2) ** -2)  # cloth may hang free, but not sink in
        jacobian = np.hstack([normals, normals * spokes])
        weighted = jacobian.T * weights / len(spokes)
        step = np.linalg.solve(weighted @ jacobian + _DAMPING, weighted @ residuals)
        centre, scales = centre - step[:3], np.clip(scales - step[3:], 1 - STRETCH, 1 + STRETCH)
    return centre, scales


def _residuals(gaps: np.ndarray) -> np.ndarray:
    return gaps - np.clip(np.median(gaps), SUNK, SNUG)


def _unevenness(body: Surface, points: np.ndarray) -> float:
    """0 to 1: about the share of the cloth that is off its usual gap."""
    return float(np.minimum((_residuals(signed_distances(body, points)[3]) / FOLD) ** 2, 1).mean())


def _has_empty_sleeves(source: Mesh, body: Surface, garment: Mesh, cache: ShapeCache) -> bool:
    """Whether narrow tubes of cloth hold nothing, while the limbs that the network says they belong on are bare.

    A ponytail, a hood or a pouch is hollow too, but is no limb's.
    """
    cloth = Finder(body.normalised(garment.vertices), garment.triangles)
    samples, normals = oriented_samples(garment, 4 * _SAMPLES)
    points, sides = body.normalised(samples), (normals, -normals)
    to_body = np.minimum(*(body.finder.depths(points, side) for side in sides))
    across = SLEEVE[0] + np.minimum(*(cloth.depths(points + SLEEVE[0] * side, side) for side in sides))
    is_hollow = (across < np.minimum(SLEEVE[1], to_body)) & (signed_distances(body, points)[2] > SNUG / 2)
    if is_hollow.mean() < EMPTY or not is_familiar(shape := cache.analyse(garment, shipped_model(), Backend())):
        return False
    wearer = cache.analyse(source, shipped_model(), Backend())
    clusters, descriptors = wearer.proxy.coarse, wearer.descriptors
    is_bare = cloth.depths(clusters.points, unit(clusters.normals)) > SLEEVE[1]
    is_limb = is_bare & (closeup_shares(descriptors, wearer.model)[:, 0] < 0.5)  # and not the head
    coarse = cKDTree(shape.proxy.coarse.points).query(shape.surface.normalised(samples))[1]
    named = (shape.descriptors.values[coarse] @ descriptors.values.T).argmax(axis=1)
    return bool((is_hollow & is_limb[named]).mean() > EMPTY)
