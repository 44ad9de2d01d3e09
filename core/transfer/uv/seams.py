"""Where the source's UV seams cross the target's edges, so that its faces can be cut there."""

from dataclasses import dataclass

import numpy as np

from ...geometry.surface_points import SurfacePoints
from ..pair import MatchedPair
from .corners import UvMap

_NEAR = 0.03  # a crossing this near to an edge's end is at that vertex
_BISECTIONS = 12  # each halves the error, for one more projection


@dataclass(frozen=True)
class Crossings:
    edges: np.ndarray  # (n,) of the target
    along: np.ndarray  # (n,) from each edge's first vertex
    on_source: SurfacePoints
    vertices: np.ndarray  # those of the target that a seam passes through


def find_crossings(pair: MatchedPair, layout: UvMap) -> Crossings:
    """By bisection along each edge whose ends are on two sides of a seam."""
    match = pair.match
    first, second = pair.target.edges.T
    edges = np.flatnonzero(layout.is_across_seam(match.faces[first], match.faces[second], match.barycentric[second]))
    first, second = first[edges], second[edges]
    along = np.full(len(edges), 0.5)
    for step in 0.5 ** np.arange(2, 2 + _BISECTIONS):
        points = pair.points[first] + along[:, None] * (pair.points[second] - pair.points[first])
        on_source = pair.project(points, np.where(along < 0.5, first, second))
        is_past = layout.is_across_seam(match.faces[first], on_source.faces, on_source.barycentric)
        along += np.where(is_past, -step, step)
    inner = (along > _NEAR) & (along < 1 - _NEAR)
    at_ends = np.unique(np.where(along < 0.5, first, second)[~inner])
    return Crossings(edges[inner], along[inner], on_source[inner], at_ends)
