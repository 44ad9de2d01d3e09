"""FMNet's own network, as a baseline: residual layers on each point's SHOT descriptor (Tombari et al. 2010)."""

from itertools import product

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.clusters import central_members
from ..geometry.primitives import matvec, sum_by, unit
from ..runtime.backend import Array
from .network.layers import Weights, linear, normalised, relu
from .proxy import Proxy

RADIUS = 0.1  # at unit area
BINS = (8, 2, 2, 11)  # azimuth, elevation, distance, and the cosine between normals
WIDTH = int(np.prod(BINS))
DEPTH = 7
LAYERS = [f"shot.{index}.{role}" for index in range(DEPTH) for role in ("hidden", "out")]
SHAPES = {name + part: shape for name in LAYERS for part, shape in (("", (WIDTH, WIDTH)), (".bias", (WIDTH,)))}


def is_baseline(weights: Weights) -> bool:
    return "shot.0.hidden" in weights


def describe_shot(weights: Weights, histograms: Array) -> Array:
    """(..., n, WIDTH) of unit length, from as many."""
    values = normalised(histograms)
    for layer in range(DEPTH):
        hidden = relu(linear(weights, f"shot.{layer}.hidden", normalised(values)))
        values = values + linear(weights, f"shot.{layer}.out", hidden)
    return normalised(values) / WIDTH**0.5


def shot(proxy: Proxy) -> np.ndarray:
    """(clusters, WIDTH): how the normals lie in each sector of a ball, in a frame that turns with the surface."""
    outer, centres = proxy.outer, central_members(proxy.outer, proxy.coarse_of)
    near = cKDTree(outer.points[centres]).sparse_distance_matrix(cKDTree(outer.points), RADIUS, output_type="ndarray")
    centre, neighbour, distance, count = near["i"], near["j"], near["v"], len(centres)
    offsets, areas = outer.points[neighbour] - outer.points[centres[centre]], outer.areas[neighbour]

    moments = ((RADIUS - distance) * areas)[:, None, None] * offsets[:, :, None] * offsets[:, None]
    axes = np.linalg.eigh(sum_by(centre, moments.reshape(-1, 9), count).reshape(-1, 3, 3))[1].swapaxes(1, 2)
    votes = sum_by(centre, np.sign(matvec(axes[centre], offsets)) * areas[:, None], count)
    up, _, along = (axes * np.where(votes < 0, -1, 1)[..., None]).swapaxes(0, 1)
    x, y, z = matvec(np.stack([along, np.cross(up, along), up], axis=1)[centre], offsets).T

    cosine = (unit(outer.normals)[neighbour] * up[centre]).sum(axis=1)
    shares = np.arctan2(y, x) / (2 * np.pi), np.arctan2(z, np.hypot(x, y)) / np.pi + 0.5, distance / RADIUS
    coordinates = np.array([*shares, cosine / 2 + 0.5]) * np.array(BINS)[:, None] - 0.5
    lows, histograms = np.floor(coordinates).astype(np.int64), np.zeros(count * WIDTH)
    for corner in product((0, 1), repeat=4):  # each neighbour is shared among the 16 bins round it
        bins = lows + np.array(corner)[:, None]
        index = np.ravel_multi_index((centre, *bins), (count, *BINS), ("raise", "wrap", "clip", "clip", "clip"))
        histograms += np.bincount(index, areas * (1 - np.abs(coordinates - bins)).prod(axis=0), len(histograms))
    return unit(histograms.reshape(count, WIDTH))
