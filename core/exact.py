"""Where the answer is known outright, from a shared topology or a landmark, it replaces what was found."""

from dataclasses import replace

import numpy as np

from .correspondence import Correspondence
from .landmarks import Landmarks
from .mesh import Mesh
from .surface.closest import closest_points
from .topology import renumbering, same_order


def same_order_copy(source: Mesh, target: Mesh, landmarks: Landmarks) -> Correspondence | None:
    """Vertex for vertex, if the triangles are the same and no landmark says otherwise."""
    if not (same_order(source, target) and np.array_equal(landmarks.source, landmarks.target)):
        return None
    count = len(source.vertices)
    faces, weights = _at_vertices(source, np.arange(count))
    return Correspondence(faces, weights, np.ones(count), source.triangles[faces], count, quality=1.0)


def made_exact(found: Correspondence, source: Mesh, target: Mesh, landmarks: Landmarks) -> Correspondence:
    if (same := renumbering(source, target, found.carry(source.vertices))) is not None:
        copy = _with(replace(found, quality=1.0), source, target.triangles.ravel(), same // 3, np.eye(3)[same % 3])
        if np.allclose(copy.carry(source.vertices)[landmarks.target], source.vertices[landmarks.source]):
            found = copy
    return _with(found, source, landmarks.target, *_at_vertices(source, landmarks.source))


def _at_vertices(mesh: Mesh, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A triangle and weights for each vertex. One in no face gets the nearest point that is."""
    corner = np.full(len(mesh.vertices), -1)
    corner[mesh.triangles.ravel()] = np.arange(mesh.triangles.size)
    faces, weights = corner[vertices] // 3, np.eye(3)[corner[vertices] % 3]
    if (loose := faces < 0).any():
        faces[loose], weights[loose] = closest_points(mesh.vertices[vertices[loose]], mesh.vertices, mesh.triangles)
    return faces, weights


def _with(
    found: Correspondence, source: Mesh, vertices: np.ndarray, faces: np.ndarray, weights: np.ndarray
) -> Correspondence:
    new = replace(
        found, faces=found.faces.copy(), barycentric=found.barycentric.copy(), confidence=found.confidence.copy()
    )
    new.faces[vertices], new.barycentric[vertices], new.confidence[vertices] = faces, weights, 1
    return replace(new, corners=source.triangles[new.faces])
