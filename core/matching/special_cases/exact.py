"""Where the answer is known outright, from a shared topology or a landmark, it replaces what was found."""

from dataclasses import replace

import numpy as np

from ...geometry.isomorphism import renumbering, same_order
from ...geometry.landmarks import Landmarks
from ...geometry.mesh import Mesh
from ...geometry.primitives import area_vectors
from ...geometry.surface_points import at_vertices
from ..correspondence import Correspondence

# At unit area. A click this near to where a shared topology puts it agrees with that topology.
_CLICK = 0.02
_SOLID = 0.002  # at unit area, the least volume that has an inside. A person has about 0.03


def same_order_copy(source: Mesh, target: Mesh, landmarks: Landmarks) -> Correspondence | None:
    """Vertex for vertex, if the triangles are the same and no landmark says otherwise."""
    if not same_order(source, target):
        return None
    count = len(source.vertices)
    faces, weights = at_vertices(source, np.arange(count))
    copy = Correspondence(faces, weights, np.ones(count), source.triangles[faces], count, quality=1.0)
    copy = replace(copy, mirrored=_handedness(source) * _handedness(target) < 0)
    return copy if _agrees(copy, source, landmarks) else None


def renumbered_copy(found: Correspondence, source: Mesh, target: Mesh, landmarks: Landmarks) -> Correspondence | None:
    """Likewise, if the target has the source's triangles in another order."""
    if found.mirrored or source.triangles.shape != target.triangles.shape:
        return None
    if (same := renumbering(source, target, found.carry(source.vertices))) is None:
        return None
    copy = replace(found, quality=1.0, weakest=-1)
    corner = np.full(len(target.vertices), -1)
    corner[target.triangles.ravel()] = same
    used = np.flatnonzero(corner >= 0)
    copy = with_points(copy, source, used, corner[used] // 3, np.eye(3)[corner[used] % 3])
    return copy if _agrees(copy, source, landmarks) else None


def with_points(
    found: Correspondence, source: Mesh, vertices: np.ndarray, faces: np.ndarray, weights: np.ndarray
) -> Correspondence:
    """The match with these target vertices sent, for certain, to these points."""
    new = replace(
        found, faces=found.faces.copy(), barycentric=found.barycentric.copy(), confidence=found.confidence.copy()
    )
    new.faces[vertices], new.barycentric[vertices], new.confidence[vertices] = faces, weights, 1
    return replace(new, corners=source.triangles[new.faces])


def _handedness(mesh: Mesh) -> int:
    """The sign of its volume, which a mirror image with the same triangles has the other way. 0 for a sheet."""
    centred = mesh.vertices - mesh.vertices.mean(axis=0)
    volume = np.einsum("nk,nk", centred[mesh.triangles[:, 0]], area_vectors(centred, mesh.triangles)) / 3
    return int(np.sign(volume)) * bool(abs(volume) > _SOLID * mesh.size() ** 3)


def _agrees(copy: Correspondence, source: Mesh, landmarks: Landmarks) -> bool:
    misses = landmarks.target.of(copy.carry(source.vertices)) - landmarks.source.of(source.vertices)
    return bool((np.linalg.norm(misses, axis=1) < _CLICK * source.size()).all())
