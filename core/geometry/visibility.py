"""Which side of a surface, if any, can be seen from outside."""

import numpy as np

from .closest_points import Finder
from .primitives import area_vectors, unit

# Rays as (along the normal, along an edge, across it): six at 35 degrees from the normal and six at 70.
_TURNS = np.arange(12) * np.pi / 6
_TILTS = np.radians(np.tile([35, 70], 6))
_SLANTED = np.column_stack([np.cos(_TILTS), np.sin(_TILTS) * np.cos(_TURNS), np.sin(_TILTS) * np.sin(_TURNS)])
_SKEW = np.array([0, 1.3e-5, 7e-6])  # a ray in a plane of symmetry would slip through the edges there
_CLEARANCE = 1e-5  # at unit area: a ray starts this far off its own triangle


def open_sides(finder: Finder, probes: np.ndarray) -> np.ndarray:
    """(probes, 2): whether a ray escapes from the front, and from the back, of each of the triangles `probes`."""
    vertices, triangles = finder.vertices, finder.triangles
    corners = vertices[triangles[probes]]
    normal = unit(area_vectors(vertices, triangles[probes]))
    along = unit(corners[:, 1] - corners[:, 0])
    frames = np.stack([normal, along, np.cross(normal, along)], axis=1)
    centres = corners.mean(axis=1)
    escaped = np.zeros((len(probes), 2), bool)
    for ray in np.vstack([[1, 0, 0], _SLANTED]) + _SKEW:
        unsettled = np.flatnonzero(~escaped.any(axis=1))
        if not len(unsettled):
            break
        for side, sign in enumerate((1, -1)):
            directions = sign * ray @ frames[unsettled]
            origins = centres[unsettled] + _CLEARANCE * directions
            escaped[unsettled, side] = finder.hits(origins, directions).faces < 0
    return escaped
