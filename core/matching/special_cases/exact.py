"""Where the answer is known outright, from a shared topology or a landmark, it replaces what was found."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ...geometry.closest_points import at_vertices
from ...geometry.isomorphism import find_isomorphism, have_same_order
from ...geometry.landmarks import Landmarks
from ...geometry.mesh import Mesh
from ...geometry.primitives import area_vectors
from ...geometry.surface_points import at_corners
from ...geometry.welding import weld
from ..correspondence import Correspondence

# At unit area. A click this near to where a shared topology puts it agrees with that topology.
_CLICK = 0.02
_SOLID = 0.002  # at unit area, the least volume that has an inside. A person has about 0.03


def same_order_copy(source: Mesh, target: Mesh, landmarks: Landmarks) -> Correspondence | None:
    """Vertex for vertex, if the triangles are the same and no landmark says otherwise."""
    if not have_same_order(source, target):
        return None
    count = len(source.vertices)
    copy = Correspondence.at(at_vertices(source, np.arange(count)), source, np.ones(count), quality=1.0, exact=True)
    copy = replace(copy, mirrored=_handedness(source) * _handedness(target) < 0)
    return copy if _agrees(copy, source, landmarks) else None


def renumbered_copy(found: Correspondence, source: Mesh, target: Mesh, landmarks: Landmarks) -> Correspondence | None:
    """Likewise, if the target has the source's triangles in another order."""
    if found.mirrored or source.triangles.shape != target.triangles.shape:
        return None
    if (same := find_isomorphism(source, target, found.carry(source.vertices))) is None:
        return None
    copy = replace(found, quality=1.0, exact=True, weakest=-1)
    corner = np.full(len(target.vertices), -1)
    corner[target.triangles.ravel()] = same
    used = np.flatnonzero(corner >= 0)
    copy = copy.with_known(used, at_corners(source.triangles, corner[used]))
    return copy if _agrees(copy, source, landmarks) else None


def pin_landmarks(found: Correspondence, target: Mesh, landmarks: Landmarks) -> Correspondence:
    """Exactly through the landmarks that are on the target's vertices, and through the vertices welded to those."""
    if not len(landmarks):
        return found
    exact, size = np.flatnonzero(landmarks.target.are_vertices()), target.size()
    clicked = landmarks.target.nearest_vertices()[exact]
    is_near = cKDTree(target.vertices[clicked]).query(target.vertices, distance_upper_bound=1e-4 * size)[0] < np.inf
    welded_index = weld(target.vertices / size, target.triangles[is_near[target.triangles].any(axis=1)])
    row = np.full(len(welded_index), -1)
    row[welded_index[clicked]] = exact
    row = row[welded_index]
    row[clicked] = exact
    vertices = np.flatnonzero(row >= 0)
    return found.with_known(vertices, landmarks.source[row[vertices]])


def _handedness(mesh: Mesh) -> int:
    """The sign of its volume, which a mirror image with the same triangles has the other way. 0 for a sheet."""
    centred = mesh.vertices - mesh.vertices.mean(axis=0)
    volume = np.einsum("nk,nk", centred[mesh.triangles[:, 0]], area_vectors(centred, mesh.triangles)) / 3
    return int(np.sign(volume)) * bool(abs(volume) > _SOLID * mesh.size() ** 3)


def _agrees(copy: Correspondence, source: Mesh, landmarks: Landmarks) -> bool:
    found = landmarks.target.interpolate(copy.carry(source.vertices))
    residuals = found - landmarks.source.interpolate(source.vertices)
    return bool((np.linalg.norm(residuals, axis=1) < _CLICK * source.size()).all())
