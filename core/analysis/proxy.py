"""A proxy of fixed size for any surface: its coarse clusters, with their spectrum."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..geometry.clusters import Clusters, lloyd_clustering, sampling_coordinates, voronoi
from ..geometry.heat_method import geodesic_distances
from ..geometry.spectrum import eigenpairs, gradients

# The network is trained at these sizes.
COARSE_CLUSTERS = 1024
COARSEST_CLUSTERS = 128
MODES = 64
LLOYD_ROUNDS = 2


@dataclass(frozen=True)
class Proxy:
    """Centred, and scaled to unit area."""

    outer: Clusters
    coarse: Clusters
    coarse_of: np.ndarray  # (outer clusters,)
    coarsest_of: np.ndarray  # (coarse,) the coarsest clusters, which the network attends over
    eigenvalues: np.ndarray  # (modes,)
    basis: np.ndarray  # (coarse, modes)
    gradients: np.ndarray  # (2, coarse, modes)

    @cached_property
    def distances(self) -> np.ndarray:
        """(coarse, coarse) along the surface."""
        return geodesic_distances(self.coarse).astype(np.float32)


def make_proxy(outer: Clusters) -> Proxy:
    """`outer` must be connected, and have more than `COARSE_CLUSTERS`."""
    area = outer.areas.sum()
    size = np.sqrt(area)
    points = (outer.points - outer.areas @ outer.points / area) / size
    outer = Clusters(points, outer.normals, outer.areas / area, outer.edges, outer.borders / size)
    _, coarse_of = lloyd_clustering(outer, farthest_points(sampling_coordinates(outer), COARSE_CLUSTERS), LLOYD_ROUNDS)
    coarse = without_specks(outer.merge(coarse_of))
    eigenvalues, basis = eigenpairs(coarse, MODES)
    # Any first few of a farthest-point sampling are themselves evenly spread.
    coarsest_of = voronoi(coarse.paths(), np.arange(COARSEST_CLUSTERS))
    return Proxy(outer, coarse, coarse_of, coarsest_of, eigenvalues, basis, gradients(coarse, basis))


def distortion(source: Proxy, target: Proxy, found: np.ndarray) -> float:
    """The mean change in the distance between two of the target's clusters, when each goes to the source's `found`."""
    return float(np.abs(source.distances[found][:, found] - target.distances).mean())


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """The indices of `count` distinct rows, each as far as can be from those before it."""
    columns = np.ascontiguousarray(points.T, np.float32)
    squares = np.square(columns).sum(axis=0)
    distance = np.full(len(points), np.inf, np.float32)
    chosen = [squares.argmax()]
    while len(chosen) < count:
        last = chosen[-1]
        np.minimum(distance, squares + (squares[last] - 2 * columns[:, last] @ columns), out=distance)
        distance[last] = -np.inf
        chosen.append(distance.argmax())
    return np.array(chosen)


def without_specks(coarse: Clusters) -> Clusters:
    """With a floor under their areas, as a speck would get an eigenfunction to itself."""
    areas = np.maximum(coarse.areas, 0.05 * coarse.areas.mean())
    return replace(coarse, areas=areas / areas.sum())
