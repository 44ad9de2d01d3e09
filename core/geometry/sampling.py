"""Any number of points spread evenly over a surface, each standing for a patch of about equal area."""

from dataclasses import dataclass

import numpy as np

from .clusters import Clusters, voronoi
from .mesh import Mesh
from .primitives import areas, best_by, mean_by
from .surface_points import SurfacePoints

NODES_EACH = 3  # the fewest patches of the skin to a sample, with which the samples still come out even
_LLOYD_ROUNDS = 4


@dataclass(frozen=True)
class Samples:
    patches: Clusters
    nodes: np.ndarray  # (samples,) the skin node that each is at
    sample_of: np.ndarray  # (skin nodes,)


def sampled(skin: Clusters, count: int, coarser: np.ndarray) -> Samples:
    """`coarser` labels the skin's nodes with a coarser division, each part of which gets its area's share."""
    order = coarser.argsort(kind="stable")
    total = np.minimum(skin.areas, 0.9 * skin.areas.sum() / count)[order].cumsum()
    picks = np.searchsorted(total, (np.arange(count) + 0.5) * total[-1] / count) - np.arange(count)
    nodes = order[np.minimum(np.maximum.accumulate(picks), len(order) - count) + np.arange(count)]  # all distinct
    paths = skin.paths()
    for _ in range(_LLOYD_ROUNDS):
        nodes = middles(skin, voronoi(paths, nodes))
    sample_of = voronoi(paths, nodes)
    return Samples(skin.merge(sample_of), nodes, sample_of)


def middles(skin: Clusters, labels: np.ndarray) -> np.ndarray:
    """The node nearest to the middle of each label's nodes."""
    places = seats(skin)
    offsets = places - mean_by(labels, places, skin.areas, labels.max() + 1)[labels]
    return best_by(labels, -np.linalg.norm(offsets, axis=1))


def seats(skin: Clusters) -> np.ndarray:
    """(nodes, 6). With the normal mixed in, the two faces of something thin each get samples."""
    return np.hstack([skin.points, 0.008 * skin.normals])


def even_samples(mesh: Mesh, count: int) -> SurfacePoints:
    """At random in proportion to the area, and the same on every run."""
    rng, weights = np.random.default_rng(0), areas(mesh.vertices, mesh.triangles)
    faces = rng.choice(len(weights), count, p=weights / weights.sum())
    return SurfacePoints(mesh.triangles, faces, rng.dirichlet(np.ones(3), count))
