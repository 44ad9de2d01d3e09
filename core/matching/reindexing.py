"""Re-indexing: move a match from one import of two files to another.

Importers order, split, merge and triangulate the same file each in its own way. What they agree on is where its
vertices are.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ..errors import MeshkinError
from ..geometry.closest_points import at_vertices
from ..geometry.mesh import Mesh, triangle_keys
from ..geometry.parts import Parts
from ..geometry.primitives import mean_by
from ..geometry.surface_points import SurfacePoints
from .correspondence import Correspondence

_SAME = 1e-3  # at unit area: rounding in an importer's matrices stays well under this
_AFFINE = 0.02  # of a piece's size: how far from its shape a bind pose may have bent it


def laid_over(mesh: Mesh, pieces: Sequence[slice], other: Mesh) -> Mesh:
    """The mesh, standing where another import of it does.

    Blender puts a skinned glTF mesh in a bind pose of its own guessing. It keeps the order of the vertices within
    each primitive, which is how the `pieces` are found again.
    """
    used = np.unique(mesh.triangles)
    if _gap(mesh.vertices[used], other) < _SAME:
        return mesh
    waiting = [used[(used >= piece.start) & (used < piece.stop)] for piece in pieces]
    vertices, start = mesh.vertices.copy(), 0
    while waiting := [rows for rows in waiting if start + len(rows) <= len(other.vertices)]:
        fits = [_misfit(mesh.vertices[rows], other.vertices[start : start + len(rows)]) for rows in waiting]
        if min(fits)[0] > _AFFINE:
            break
        rows = waiting.pop(fits.index(min(fits)))
        vertices[rows] = other.vertices[start : start + len(rows)]
        start += len(rows)
    if _gap(vertices[used], other) < _SAME:
        return Mesh(vertices, mesh.triangles, mesh.name)
    raise MeshkinError(f"Blender reads another shape from {mesh.name} than its numbers were counted on.")


def _gap(points: np.ndarray, mesh: Mesh) -> float:
    """How far a vertex of the mesh's faces can be from all of the points, at unit area and past single precision."""
    distances = cKDTree(points).query(mesh.vertices[np.unique(mesh.triangles)])[0]
    return float(distances.max() - 1e-6 * np.abs(points).max()) / mesh.size()


def _misfit(points: np.ndarray, others: np.ndarray) -> tuple[float, float]:
    """How far the others are from being the points moved as a whole, and, to tell like pieces apart, how far away."""
    basis = np.column_stack([points - points.mean(axis=0), np.ones(len(points))])
    rest = others - basis @ np.linalg.lstsq(basis, others, rcond=None)[0]
    bend = np.abs(rest).max() / (np.ptp(others, axis=0).max() + 1e-30)
    return round(float(bend), 3), float(np.linalg.norm(others - points, axis=1).mean())


def same_vertices(mesh: Mesh, other: Mesh) -> np.ndarray:
    """For each vertex of a mesh, that of the other import. Among several at one place, their faces decide."""

    def keys(one: Mesh) -> np.ndarray:
        corners, count = one.triangles.ravel(), len(one.vertices)
        spokes = np.repeat(one.vertices[one.triangles].mean(axis=1), 3, axis=0) - one.vertices[corners]
        is_used = np.bincount(corners, minlength=count)[:, None] > 0
        around = np.column_stack([mean_by(corners, spokes, np.ones(len(corners)), count), mesh.size() * is_used])
        return np.column_stack([one.vertices, 1e-4 * around])

    return cKDTree(keys(other)).query(keys(mesh))[1]


def with_target(found: Correspondence, matched: Mesh, target: Mesh) -> Correspondence:
    """The match of the target as it was `matched`, for another import of it that stands in the same place."""
    return found.of_vertices(same_vertices(target, matched))


def with_source(found: Correspondence, matched: Mesh, source: Mesh) -> Correspondence:
    """Likewise for the source. Only the match's vertices and weights are used, and not its triangles."""
    points = SurfacePoints.between(same_vertices(matched, source)[found.corners], found.barycentric)
    known, wanted = triangle_keys(source.triangles), triangle_keys(points.corners)
    order = known.argsort()
    faces = order[np.searchsorted(known, wanted, sorter=order).clip(max=len(order) - 1)]
    is_same_corner = source.triangles[faces][:, :, None] == points.corners[:, None, :]
    moved = SurfacePoints(source.triangles, faces, np.einsum("nij,nj->ni", is_same_corner, points.barycentric))
    lost = (known[faces] != wanted) | (np.abs(moved.barycentric.sum(axis=1) - 1) > 1e-3)
    if (on_vertex := lost & (points.barycentric.max(axis=1) == 1)).any():
        moved = moved.with_rows(on_vertex, at_vertices(source, points[on_vertex].nearest_vertices()))
    if (rest := lost & ~on_vertex).any():  # in a polygon that is split another way
        parts = Parts(source)
        own_parts = parts.of_vertex[points[rest].nearest_vertices()]
        moved = moved.with_rows(rest, parts.finder.locate(found.carry(matched.vertices)[rest], own_parts))
    return replace(found.moved_to(moved, source), source_fingerprint="")
