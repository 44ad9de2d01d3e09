"""Close the seams of a triangle soup and wind each sheet one way."""

import igl
import numpy as np
from scipy.spatial import cKDTree

from .boundaries import boundary_vertices
from .primitives import areas, components

# At unit area. Wide enough for float32 round trips through object transforms, far below any modelled gap.
TOLERANCE = 2e-6


def weld(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """For each vertex of a mesh of unit area, the first vertex that is the same point of the same surface.

    Only vertices on open borders are joined, so closed shells that merely touch stay apart.
    """
    return weld_boundary(vertices, boundary_vertices(triangles))


def weld_boundary(vertices: np.ndarray, border: np.ndarray) -> np.ndarray:
    """The same, given the vertices that are on open borders."""
    # Exact duplicates go first: the pair search is quadratic in the number of vertices at one place.
    places, place = np.unique(vertices[border], axis=0, return_inverse=True)
    group = components(cKDTree(places).query_pairs(TOLERANCE, output_type="ndarray"), len(places))[place.ravel()]
    first = np.arange(len(vertices))
    first[border] = border[np.unique(group, return_index=True)[1]][group]
    return first


def sound_faces(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """The indices of the triangles that have three distinct corners, some area, and no earlier double."""
    corners = np.sort(triangles, axis=1)
    order = np.lexsort(corners.T)
    fresh = np.ones(len(triangles), bool)
    fresh[order[1:]] = np.diff(corners[order], axis=0).any(axis=1)
    return np.flatnonzero(fresh & (areas(vertices, triangles) > 1e-18))


def orient_sheets(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The triangles with each sheet wound as most of it was, and the sheet of each triangle."""
    oriented, sheet = igl.bfs_orient(triangles)
    flipped = np.bincount(sheet, (oriented != triangles).any(axis=1)) > np.bincount(sheet) / 2
    return np.where(flipped[sheet, None], oriented[:, ::-1], oriented), sheet
