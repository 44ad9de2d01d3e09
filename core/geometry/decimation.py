"""A dense mesh is matched through a lighter copy, and the match is then carried to its own vertices and triangles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from .boundaries import boundary_vertices
from .closest_points import Finder, at_vertices, closest_points
from .clusters import grid_clustering, grid_coordinates
from .mesh import Mesh, triangle_keys
from .primitives import (
    adjacency,
    areas,
    best_by,
    half_edges,
    in_chunks,
    lengths,
    mean_by,
    selection_matrix,
    vertex_areas,
)
from .surface_points import SurfacePoints
from .welding import weld_boundary

DENSE = 60_000  # vertices: past this a mesh is decimated
ENOUGH = 30_000  # vertices to keep, with which eyelids, lips and fingers keep their shape
# At unit area, space is cut into blocks, and each of those into as many boxes as its share of the vertices deserves.
BLOCK, FEWEST_BOXES = 1 / 40, 3
_DISTRICTS = 16


@dataclass(frozen=True, eq=False)
class Decimated:
    """For a mesh that is light already, `mesh` is `full`."""

    full: Mesh
    mesh: Mesh
    cluster_of: np.ndarray  # (full's vertices,) the vertex of `mesh` that each went into

    def light_mask(self, mask: np.ndarray) -> np.ndarray:
        """(light vertices,) whether any of the full mesh's that went into each is in the mask."""
        return np.bincount(self.cluster_of[mask], minlength=len(self.mesh.vertices)) > 0

    def on_light(self, points: SurfacePoints) -> SurfacePoints:
        if self.mesh is self.full:
            return points
        return self._locate(points.interpolate(self.full.vertices), self.cluster_of[points.nearest_vertices()])

    @cached_property
    def vertices(self) -> SurfacePoints:
        """Where each of the full mesh's is on the light one."""
        return self._locate(self.full.vertices, self.cluster_of)

    def on_full(self, points: np.ndarray, clusters: np.ndarray) -> SurfacePoints:
        """Points of the light mesh, each of which is beside a known cluster, on the full one."""
        if self.mesh is self.full:
            return self._finder.locate(points)
        # Many small trees are built in a fraction of the time and memory of one large one.
        faces, barycentric = np.zeros(len(points), np.int64), np.zeros((len(points), 3))
        districts = _rows_by(self._districts[clusters], self._districts.max() + 1)
        for rows in filter(len, np.split(districts.indices, districts.indptr[1:-1])):
            near = self._faces[np.unique(self._near[np.unique(clusters[rows])].indices)].indices
            closest = closest_points(points[rows], self.full.vertices, self.full.triangles[near])
            faces[rows], barycentric[rows] = near[closest.faces], closest.barycentric
        found = SurfacePoints(self.full.triangles, faces, barycentric)
        strayed = self._on_other_sheet(self.cluster_of[self.full.triangles[faces, 0]], clusters)
        # Where the map stretches, the nearest place is rightly some edges away.
        own = self.members[clusters[strayed]]
        is_near = lengths(self.full.vertices[own] - points[strayed]) < self._reach[clusters[strayed]]
        return found.with_rows(strayed[is_near], at_vertices(self.full, own[is_near])) if is_near.any() else found

    def _locate(self, points: np.ndarray, clusters: np.ndarray) -> SurfacePoints:
        closest = self._finder.locate(points)
        corners, barycentric = closest.corners, closest.barycentric
        strayed = self._on_other_sheet(corners[:, 0], clusters)
        corners[strayed], barycentric[strayed] = clusters[strayed, None], [1, 0, 0]
        return SurfacePoints.between(corners, barycentric)

    def _on_other_sheet(self, found: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """The rows that are not within two edges: they are on another sheet that touches, such as the other lip."""
        rows = np.flatnonzero(found != expected)
        return rows[self._near[found[rows], expected[rows]] == 0] if len(rows) else rows

    @cached_property
    def _near(self) -> sparse.csr_array:
        count = len(self.mesh.vertices)
        ring = adjacency(half_edges(self.mesh.triangles), count) + sparse.eye_array(count, format="csr")
        return (ring @ ring).sorted_indices()

    @cached_property
    def members(self) -> np.ndarray:
        """The full mesh's vertex in the middle of each cluster."""
        return best_by(self.cluster_of, -lengths(self.full.vertices - self.mesh.vertices[self.cluster_of]))

    @cached_property
    def _reach(self) -> np.ndarray:
        """(vertices,) about the width of each one's ring of triangles."""
        return 3 * np.sqrt(vertex_areas(self.mesh.vertices, self.mesh.triangles))

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.mesh.vertices, self.mesh.triangles)

    @cached_property
    def _districts(self) -> np.ndarray:
        """(vertices,) compact groups, as a k-d tree's order keeps neighbours together."""
        return cKDTree(self.mesh.vertices).indices.argsort() * _DISTRICTS // len(self.mesh.vertices)

    @cached_property
    def _faces(self) -> sparse.csr_array:
        """(vertices, full's triangles): those that start in each cluster."""
        return _rows_by(self.cluster_of[self.full.triangles[:, 0]], len(self.mesh.vertices))


def decimate(full: Mesh) -> Decimated:
    """Merge the vertices that are connected within a box. The boxes are smaller where the artist put more vertices."""
    count, triangles = len(full.vertices), full.triangles
    if count <= DENSE:
        return Decimated(full, full, np.arange(count))
    weights = vertex_areas(full.vertices, triangles)
    size = np.sqrt(weights.sum())
    points = (full.vertices - weights @ full.vertices / size**2) / size
    border = np.zeros(count, bool)
    border[boundary_vertices(triangles)] = True
    welded_index = weld_boundary(points, np.flatnonzero(border))
    if (welded_index != np.arange(count)).any():
        triangles, weights = welded_index[triangles], np.bincount(welded_index, weights, count)
        border = np.zeros(count, bool)
        border[boundary_vertices(triangles)] = True
    labels = grid_clustering(triangles, _adaptive_boxes(points, weights / size**2))
    cluster_of = (np.cumsum(np.bincount(labels[welded_index]) > 0) - 1)[labels[welded_index]]

    def not_collapsed(rows: np.ndarray) -> np.ndarray:
        a, b, c = (corners := cluster_of[rows]).T
        return corners[(a != b) & (b != c) & (c != a)]

    # Open borders stay where they are, as they are matched with each other.
    weight = (weights + 1e-30 * size**2) * np.where(border, 1e6, 1)
    vertices = mean_by(cluster_of, full.vertices, weight, cluster_of.max() + 1)
    corners = in_chunks(not_collapsed, triangles)
    # Where a cluster is hemmed in by two others, two triangles lie back to back. They would make a false boundary.
    _, first, copies = np.unique(triangle_keys(corners), return_index=True, return_counts=True)
    corners = corners[np.sort(first[copies != 2 * np.median(copies)])]
    if areas(vertices, corners).sum() < 0.5 * size**2:  # it is mostly specks or wires, which merging would wipe out
        return Decimated(full, full, np.arange(count))
    used, corners = np.unique(corners, return_inverse=True)
    into = cKDTree(vertices[used]).query(vertices)[1]  # for the clusters that are in no triangle
    into[used] = np.arange(len(used))
    return Decimated(full, Mesh(vertices[used], corners.reshape(-1, 3), full.name), into[cluster_of])


def _rows_by(labels: np.ndarray, count: int) -> sparse.csr_array:
    return selection_matrix(labels, count).T.tocsr()


def _adaptive_boxes(points: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """A number for each point's box."""
    coordinates = grid_coordinates(points.clip(-100, 100), BLOCK)
    blocks = np.floor(coordinates)
    block = np.unique((blocks + 4096) @ [1, 2**13, 2**26], return_inverse=True)[1]
    density = np.bincount(block, areas > 0) / (np.bincount(block, areas) + 1e-30) / np.count_nonzero(areas)
    # A surface passes through one and a half times as many boxes as would lie flat on it.
    across = np.clip(np.round(BLOCK * np.sqrt(density * ENOUGH / 1.5)), FEWEST_BOXES, 64)
    return block * 2**18 + (np.floor((coordinates - blocks) * across[block, None]) @ [1, 2**6, 2**12]).astype(np.int64)
