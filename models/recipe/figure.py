"""A skinned mesh whose every vertex knows its place on a template."""

from dataclasses import dataclass, replace

import igl
import numpy as np
from scipy import sparse

from ...core.analysis.surface import Surface
from ...core.geometry.primitives import adjacency, areas, barycentric, blend_matrix, half_edges, vertex_areas
from .skeleton import ROLES, Skeleton


@dataclass(frozen=True)
class Figure:
    vertices: np.ndarray  # (v, 3)
    triangles: np.ndarray  # (t, 3)
    weights: np.ndarray  # (v, bones), each row summing to 1
    labels: np.ndarray  # (v, 6): the position on the template, and the normal there
    skeleton: Skeleton

    def size(self) -> float:
        return float(np.sqrt(areas(self.vertices, self.triangles).sum()))

    def vertex_areas(self) -> np.ndarray:
        return vertex_areas(self.vertices, self.triangles)

    def on(self, bones: list[int]) -> np.ndarray:
        """(v,) the share of each vertex that these bones move."""
        return self.weights[:, bones].sum(axis=1)

    def blended(self, blend: sparse.sparray, triangles: np.ndarray) -> "Figure":
        """The figure on new vertices, each a blend of the old."""
        return Figure(blend @ self.vertices, triangles, blend @ self.weights, blend @ self.labels, self.skeleton)

    def on_surface(self, surface: Surface) -> "Figure":
        """The figure on the vertices of its own prepared surface, each a blend of the triangle that it lies in."""
        parent = np.zeros(len(surface.vertices), np.int64)
        parent[surface.triangles] = surface.parents[:, None]
        corners = self.triangles[parent]
        shares = barycentric(surface.vertices * surface.size + surface.centre, self.vertices[corners])
        return self.blended(blend_matrix(corners, shares, len(self.vertices)), surface.triangles)

    def subdivided(self) -> "Figure":
        """Smoothly, by Loop's rule."""
        blend, triangles = igl.loop_matrix(self.triangles, len(self.vertices))
        return self.blended(sparse.csr_array(blend), triangles)

    def only(self, faces: np.ndarray) -> "Figure":
        """The faces where the mask holds."""
        used, corners = np.unique(self.triangles[faces], return_inverse=True)
        return Figure(self.vertices[used], corners.reshape(-1, 3), self.weights[used], self.labels[used], self.skeleton)

    def __add__(self, other: "Figure") -> "Figure":
        return replace(
            self,
            vertices=np.vstack([self.vertices, other.vertices]),
            triangles=np.vstack([self.triangles, other.triangles + len(self.vertices)]),
            weights=np.vstack([self.weights, other.weights]),
            labels=np.vstack([self.labels, other.labels]),
        )


def unlabelled(vertices: np.ndarray, triangles: np.ndarray, weights: np.ndarray, skeleton: Skeleton) -> Figure:
    assert weights.shape == (len(vertices), len(ROLES))
    weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
    return Figure(vertices, triangles, weights, np.zeros((len(vertices), 6)), skeleton)


def smoothed(values: np.ndarray, triangles: np.ndarray, rounds: int) -> np.ndarray:
    """Values on vertices, averaged with their neighbours'."""
    near = adjacency(half_edges(triangles), len(values)) + 4 * sparse.eye_array(len(values))
    near = sparse.diags_array(1 / near.sum(axis=1)) @ near
    for _ in range(rounds):
        values = near @ values
    return values
