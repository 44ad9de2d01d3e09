"""Any number of points spread evenly over a surface, each standing for a cluster of about equal area."""

from dataclasses import dataclass

import numpy as np

from .clusters import Clusters, lloyd_clustering
from .mesh import Mesh
from .primitives import areas
from .surface_points import SurfacePoints

CLUSTERS_EACH = 3  # the fewest fine clusters to a sample, with which the samples still come out even
_LLOYD_ROUNDS = 4


@dataclass(frozen=True)
class Samples:
    clusters: Clusters
    fine: np.ndarray  # (samples,) the fine cluster that each is at
    sample_of: np.ndarray  # (fine clusters,)


def sample_evenly(outer: Clusters, count: int, coarser: np.ndarray) -> Samples:
    """`coarser` labels the fine clusters with a coarser division, each part of which gets its area's share."""
    order = coarser.argsort(kind="stable")
    total = np.minimum(outer.areas, 0.9 * outer.areas.sum() / count)[order].cumsum()
    picks = np.searchsorted(total, (np.arange(count) + 0.5) * total[-1] / count) - np.arange(count)
    fine = order[np.minimum(np.maximum.accumulate(picks), len(order) - count) + np.arange(count)]  # all distinct
    fine, sample_of = lloyd_clustering(outer, fine, _LLOYD_ROUNDS)
    return Samples(outer.merge(sample_of), fine, sample_of)


def even_samples(mesh: Mesh, count: int) -> SurfacePoints:
    """At random in proportion to the area, and the same on every run."""
    rng, weights = np.random.default_rng(0), areas(mesh.vertices, mesh.triangles)
    faces = rng.choice(len(weights), count, p=weights / weights.sum())
    return SurfacePoints(mesh.triangles, faces, rng.dirichlet(np.ones(3), count))
