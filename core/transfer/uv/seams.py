"""Where the source's UV seams cross the target's edges, so that its faces can be cut there."""

from dataclasses import dataclass

import numpy as np

from ...geometry.surface_points import SurfacePoints
from ..pair import Pair
from .corners import UvMap

_NEAR = 0.03  # a crossing this near to an edge's end is at that vertex


@dataclass(frozen=True)
class Crossings:
    edges: np.ndarray  # (n,) of the target
    along: np.ndarray  # (n,) from each edge's first vertex
    on_source: SurfacePoints
    vertices: np.ndarray  # those of the target that a seam passes through


def crossings(pair: Pair, layout: UvMap) -> Crossings:
    found, (first, second) = pair.found, pair.target.edges.T
    edges = np.flatnonzero(layout.beyond(found.faces[first], found.faces[second], found.barycentric[second]))
    first, second, along = first[edges], second[edges], np.full(len(edges), 0.5)
    for step in 0.5 ** np.arange(2, 14):
        points = pair.points[first] + along[:, None] * (pair.points[second] - pair.points[first])
        on_source = pair.landed(points, np.where(along < 0.5, first, second))
        along += np.where(layout.beyond(found.faces[first], on_source.faces, on_source.barycentric), -step, step)
    inner = (along > _NEAR) & (along < 1 - _NEAR)
    at_ends = np.unique(np.where(along < 0.5, first, second)[~inner])
    return Crossings(edges[inner], along[inner], on_source[inner], at_ends)
