"""Where a mesh might come apart, by its geometry alone. This is quick, and proposes more than is true."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ..geometry.closest_points import Finder
from ..geometry.mesh import Mesh
from ..geometry.primitives import area_vectors, mean_by, sum_by
from ..geometry.sampling import even_samples

# Against the height of what stands on a base:
TALLEST_BASE = 2.0
SMALLEST_PLAN = 0.025  # squared. It is more than a pair of shoes, and less than a coin that both feet fit on.
SOLE = 0.03  # the lowest slice, which must be over the base
STEP = 0.12  # how far the soles may be sunk into a rock, or hover above a plinth
OVER = 0.8  # the share of the soles that is over a base: one shoe has half
_LEVEL = 1e-4  # of the mesh's height: a face that rises less than this is horizontal
_DOWN = np.array([1.3e-5, 7e-6, -1])  # askew, as a ray in a plane of symmetry would slip through the edges there

REACH = 0.03  # at unit area: how near two pieces must be to count as in contact
# The share of a piece's contacts that may be with the other. More finds closer pairs, and slows ordinary characters.
APART = 0.008
ABREAST = 0.3  # for two that stand on one floor, as a head and its body do not
SHORTEST = 0.16  # of the taller one's height: what touches it and is lower is a boot
SMALLEST_PIECE = 0.04  # a character a fifth as tall as its companion
_SAMPLES = 1000
_TURNS = np.arange(4) * np.pi / 4
_SWEEPS = np.vstack([np.column_stack([np.cos(_TURNS), np.sin(_TURNS), 0 * _TURNS]), [0, 0, 1]])


class Half(NamedTuple):
    faces: np.ndarray  # (triangles,) whether each is in it
    is_clear: bool  # of the other half, and not merely next to it


def possible_base(mesh: Mesh, parts: np.ndarray) -> np.ndarray | None:
    """(triangles,) the lowest part that all the rest stands on, along Z, with whatever is no higher than it."""
    heights = mesh.vertices[:, 2][mesh.triangles]
    lows, highs = heights.min(axis=1), heights.max(axis=1)
    plans = np.abs(area_vectors(mesh.vertices, mesh.triangles)[:, 2])
    parts = np.unique(2 * parts + _under_tread(parts, lows, highs, plans), return_inverse=True)[1]
    bottoms, tops = np.full((2, parts.max() + 1), [[np.inf], [-np.inf]])
    np.minimum.at(bottoms, parts, lows)
    np.maximum.at(tops, parts, highs)
    headroom = tops.max() - tops
    candidates = np.flatnonzero(_could_bear(np.bincount(parts, plans), tops - bottoms.min(), headroom))
    for part in candidates[tops[candidates].argsort()]:
        above, step = tops > tops[part], STEP * headroom[part]
        if abs((floor := bottoms[above].min()) - tops[part]) < step:
            standing = mesh.vertices[np.unique(mesh.triangles[above[parts]])]
            soles = standing[standing[:, 2] < floor + SOLE * headroom[part]]
            tread = mesh.triangles[(parts == part) & (highs > floor - step)]
            under = Finder(mesh.vertices, tread).hits(soles - 2 * step * _DOWN, np.tile(_DOWN, (len(soles), 1))).faces
            if (under >= 0).mean() > OVER:
                return ~above[parts]
    return None


def _could_bear(plan: np.ndarray, height: np.ndarray, headroom: np.ndarray) -> np.ndarray:
    return (plan > SMALLEST_PLAN * headroom**2) & (height < TALLEST_BASE * headroom)


def _under_tread(parts: np.ndarray, lows: np.ndarray, highs: np.ndarray, plans: np.ndarray) -> np.ndarray:
    """(triangles,) the faces up to the highest wide horizontal surface: a base that is one piece with the feet."""
    bottom, top = lows.min(), highs.max()
    step = _LEVEL * (top - bottom)
    flat = np.flatnonzero(highs - lows < step)
    levels, level = np.unique(np.round((highs[flat] - bottom) / step), return_inverse=True)
    treads = np.flatnonzero(_could_bear(np.bincount(level, plans[flat]), levels * step, top - bottom - levels * step))
    if not len(treads):
        return np.zeros(len(parts), bool)
    tread = flat[level == treads[-1]]
    return np.isin(parts, parts[tread]) & (highs < highs[tread].max() + step)


def possible_half(mesh: Mesh, parts: np.ndarray) -> Half | None:
    """The smaller of two groups of loose parts that stand side by side: a sweep cut of low conductance."""
    samples = even_samples(mesh, _SAMPLES)
    sampled, part = np.unique(parts[samples.faces], return_inverse=True)
    points = samples.interpolate(mesh.vertices) / (size := mesh.size())
    # A long tail, so that among cuts that touch nothing the widest gap wins.
    near = 1 / (1 + cdist(points, points, "sqeuclidean") / REACH**2) ** 2
    contacts = sum_by(part, sum_by(part, near, len(sampled)).T, len(sampled))
    middles, cuts = mean_by(part, points, np.ones(_SAMPLES), len(sampled)), []
    for direction in _SWEEPS:
        order = np.argsort(middles @ direction)
        within = contacts[np.ix_(order, order)].cumsum(axis=0).cumsum(axis=1)
        volume, ranks = within[:-1, -1], order.argsort()[part]
        conductance = (volume - within.diagonal()[:-1]) / np.minimum(volume, within[-1, -1] - volume)
        for cut in np.flatnonzero(conductance < ABREAST):
            if _stand_apart(points, ranks <= cut, direction, conductance[cut]):
                cuts.append((conductance[cut], ranks <= cut))
    if not cuts:
        return None
    least, side = min(cuts, key=lambda cut: cut[0])
    # A part too small to have a sample goes with the sample that is nearest to it.
    numbers, first, number = np.unique(parts, return_index=True, return_inverse=True)
    sample = cKDTree(points).query(mesh.vertices[mesh.triangles[first, 0]] / size)[1]
    sample[np.searchsorted(numbers, parts[samples.faces])] = np.arange(_SAMPLES)
    return Half((side == (side.mean() < 0.5))[sample][number], least < APART)


def _stand_apart(points: np.ndarray, side: np.ndarray, direction: np.ndarray, conductance: float) -> bool:
    """Whether both sides are large, and are clear of each other or else next to each other on one floor."""
    if not SMALLEST_PIECE < side.mean() < 1 - SMALLEST_PIECE:
        return False
    first, second = points[side], points[~side]
    gap = (second.mean(axis=0) - first.mean(axis=0)) @ direction
    is_beside = gap > (first @ direction).std() + (second @ direction).std()  # and not one over the other, as clothes
    shorter, taller = sorted([np.ptp(first[:, 2]), np.ptp(second[:, 2])])
    is_level = abs(first[:, 2].min() - second[:, 2].min()) < STEP * shorter and shorter > SHORTEST * taller
    return bool(conductance < APART or (is_beside and is_level))
