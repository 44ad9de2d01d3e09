"""Carry a wrap from the nodes to every vertex of the target, and find each one's point on the source."""

import numpy as np
from scipy import sparse

from ..geometry import adjacency, applied, barycentric, inside
from ..shape import Shape
from ..surface.closest import closest_points
from .wrap import Wrap


def vertex_blend(target: Shape) -> sparse.csr_array:
    """(vertices, nodes): each vertex as a smooth blend of its own node and that node's neighbours."""
    surface = target.surface
    nodes, points = surface.nodes, surface.normalised(target.mesh.vertices)
    blend = (adjacency(nodes.edges, len(nodes)) + sparse.eye_array(len(nodes))).tocsr()[surface.node_of_mesh]
    rows = np.repeat(np.arange(len(points)), np.diff(blend.indptr))
    squares = sum((points[rows, axis] - nodes.points[blend.indices, axis]) ** 2 for axis in range(3))
    # A rational fall-off, as a loose vertex may be any distance from its node.
    blend.data = (1 + squares / nodes.areas.mean()) ** -4
    return sparse.diags_array(1 / blend.sum(axis=1)) @ blend


def wrapped_vertices(target: Shape, wrap: Wrap, blend: sparse.csr_array) -> np.ndarray:
    """(vertices, 3) in the source surface's space."""
    surface = target.surface
    shifts = wrap.positions - applied(wrap.linear, surface.skin.points)
    points = surface.normalised(target.mesh.vertices)
    moved = blend @ shifts[surface.host_of]
    for axis in range(3):
        moved += (blend @ wrap.linear[surface.host_of, :, axis]) * points[:, axis, None]
    return moved


def project(source: Shape, points: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's triangle of the source mesh, and its weights there. What is `visible` lands on what is visible."""
    surface = source.surface
    seen = surface.visible[surface.node_of[surface.triangles]].any(axis=1)
    faces, weights = np.zeros(len(points), np.int64), np.zeros((len(points), 3))
    for chosen, allowed in ((visible, np.flatnonzero(seen)), (~visible, np.arange(len(seen)))):
        if chosen.any():
            found, weights[chosen] = closest_points(points[chosen], surface.vertices, surface.triangles[allowed])
            faces[chosen] = allowed[found]
    corners = surface.triangles[faces]
    feet = np.einsum("nk,nkd->nd", weights, surface.vertices[corners])
    parents = surface.parents[faces]
    whole = surface.normalised(source.mesh.vertices)[source.mesh.triangles[parents]]
    return parents, inside(barycentric(feet, whole))
