"""A stand-in of fixed size for any surface: geodesic Voronoi cells with their spectrum."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..geometry.clusters import Clusters, voronoi
from ..geometry.heat_method import geodesics
from ..geometry.sampling import middles, seats
from ..geometry.spectrum import eigenpairs, gradients

# The network is trained at these sizes.
CELLS = 1024
REGIONS = 128
MODES = 64


@dataclass(frozen=True)
class Proxy:
    """Centred, and scaled to unit area."""

    skin: Clusters
    cells: Clusters
    cell_of: np.ndarray  # (skin nodes,)
    regions: np.ndarray  # (cells,) a coarser Voronoi division, which the network attends over
    eigenvalues: np.ndarray  # (modes,)
    basis: np.ndarray  # (cells, modes)
    gradients: np.ndarray  # (2, cells, modes)

    @cached_property
    def distances(self) -> np.ndarray:
        """(cells, cells) along the surface."""
        return geodesics(self.cells).astype(np.float32)


def make_proxy(skin: Clusters) -> Proxy:
    """`skin` must be connected, and have more patches than the proxy has cells."""
    area = skin.areas.sum()
    size = np.sqrt(area)
    points = (skin.points - skin.areas @ skin.points / area) / size
    skin = Clusters(points, skin.normals, skin.areas / area, skin.edges, skin.borders / size)
    paths = skin.paths()
    cell_of = voronoi(paths, farthest_points(seats(skin), CELLS))
    for _ in range(2):  # Lloyd's rounds, to even out the areas
        cell_of = voronoi(paths, middles(skin, cell_of))
    cells = without_specks(skin.merge(cell_of))
    eigenvalues, basis = eigenpairs(cells, MODES)
    # Any first few of a farthest-point sampling are themselves evenly spread.
    regions = voronoi(cells.paths(), np.arange(REGIONS))
    return Proxy(skin, cells, cell_of, regions, eigenvalues, basis, gradients(cells, basis))


def distortion(source: Proxy, target: Proxy, found: np.ndarray) -> float:
    """The mean change in the distance between two of the target's cells, when each goes to the source cell `found`."""
    return float(np.abs(source.distances[found][:, found] - target.distances).mean())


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


def without_specks(cells: Clusters) -> Clusters:
    """With a floor under their areas, as a speck would get an eigenfunction to itself."""
    areas = np.maximum(cells.areas, 0.05 * cells.areas.mean())
    return replace(cells, areas=areas / areas.sum())
