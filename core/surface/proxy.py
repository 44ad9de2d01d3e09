"""A stand-in of fixed size for any surface: geodesic Voronoi cells with their spectrum."""

from dataclasses import dataclass

import numpy as np

from ..geometry import best_by, mean_by
from .patches import Patches, voronoi
from .spectrum import eigenpairs, gradients

# The network is trained at these sizes.
CELLS = 1024
REGIONS = 128
MODES = 64


@dataclass(frozen=True)
class Proxy:
    """Centred, and scaled to unit area."""

    cells: Patches
    cell_of: np.ndarray  # (skin nodes,)
    regions: np.ndarray  # (cells,) a coarser Voronoi division, which the network attends over
    eigenvalues: np.ndarray  # (modes,)
    basis: np.ndarray  # (cells, modes)
    gradients: np.ndarray  # (2, cells, modes)


def make_proxy(skin: Patches) -> Proxy:
    """`skin` must be connected, and have more patches than the proxy has cells."""
    area = skin.areas.sum()
    size = np.sqrt(area)
    points = (skin.points - skin.areas @ skin.points / area) / size
    skin = Patches(points, skin.normals, skin.areas / area, skin.edges, skin.borders / size)
    # With the normal mixed in, the two faces of something thin each get seeds.
    places = np.hstack([skin.points, 0.008 * skin.normals])
    paths = skin.paths()
    cell_of = voronoi(paths, farthest_points(places, CELLS))
    for _ in range(2):  # Lloyd's rounds, to even out the areas
        offsets = places - mean_by(cell_of, places, skin.areas, CELLS)[cell_of]
        cell_of = voronoi(paths, best_by(cell_of, -np.linalg.norm(offsets, axis=1)))
    cells = skin.merged(cell_of)
    # A speck of a cell would get an eigenfunction to itself.
    cells = Patches(cells.points, cells.normals, _floored(cells.areas), cells.edges, cells.borders)
    eigenvalues, basis = eigenpairs(cells, MODES)
    # Any first few of a farthest-point sampling are themselves evenly spread.
    regions = voronoi(cells.paths(), np.arange(REGIONS))
    return Proxy(cells, cell_of, regions, eigenvalues, basis, gradients(cells, basis))


def farthest_points(places: np.ndarray, count: int) -> np.ndarray:
    """The indices of `count` distinct rows, each as far as can be from those before it."""
    columns = np.ascontiguousarray(places.T, np.float32)
    squares = np.square(columns).sum(axis=0)
    distance = np.full(len(places), np.inf, np.float32)
    chosen = [squares.argmax()]
    while len(chosen) < count:
        last = chosen[-1]
        np.minimum(distance, squares + (squares[last] - 2 * columns[:, last] @ columns), out=distance)
        distance[last] = -np.inf
        chosen.append(distance.argmax())
    return np.array(chosen)


def _floored(areas: np.ndarray) -> np.ndarray:
    areas = np.maximum(areas, 0.05 * areas.mean())
    return areas / areas.sum()
