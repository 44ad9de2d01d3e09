"""How a mesh hangs together: which of its vertices are one point, and which loose part each is in."""

from functools import cached_property

import numpy as np

from .closest_points import PartFinder
from .mesh import Mesh
from .primitives import components, half_edges, smoothstep, vertex_areas
from .welding import weld

# A small part, such as an eye, a row of teeth or a buckle, is under both of these.
SMALL_SHARE = 0.06  # of the mesh's area. A cartoon's eyes come near it, in a head with no body.
SMALL_RATIO = 0.2  # of the largest part's. In a robot of a hundred like parts, none is small.
_TINY_RATIO = 0.05  # under which a part is wholly small


class Parts:
    """Each fact is worked out when it is first asked for."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh

    @cached_property
    def size(self) -> float:
        return self.mesh.size()

    @cached_property
    def welded_index(self) -> np.ndarray:
        """(vertices,) the vertex that stands for each, where the mesh is split along seams."""
        return weld(self.mesh.vertices / self.size, self.mesh.triangles)

    @cached_property
    def welded_triangles(self) -> np.ndarray:
        return self.welded_index[self.mesh.triangles]

    @cached_property
    def of_vertex(self) -> np.ndarray:
        """(vertices,) the loose part that each is in. A vertex in no face is a part of its own."""
        labels = components(half_edges(self.welded_triangles), len(self.mesh.vertices))
        return np.unique(labels[self.welded_index], return_inverse=True)[1]

    @cached_property
    def of_triangle(self) -> np.ndarray:
        return self.of_vertex[self.mesh.triangles[:, 0]]

    @cached_property
    def vertex_shares(self) -> np.ndarray:
        """(vertices,) of the mesh's area."""
        return vertex_areas(self.mesh.vertices, self.mesh.triangles) / self.size**2

    @cached_property
    def shares(self) -> np.ndarray:
        """(parts,) of the mesh's area."""
        return np.bincount(self.of_vertex, self.vertex_shares)

    @cached_property
    def smallness(self) -> np.ndarray:
        """(parts,) up to 1 for a small part, and 0 for any other."""
        ratios = self.shares / self.shares.max()
        return (1 - smoothstep(ratios, _TINY_RATIO, SMALL_RATIO)) * (self.shares < SMALL_SHARE)

    @property
    def are_small(self) -> np.ndarray:
        return self.smallness > 0

    @cached_property
    def finder(self) -> PartFinder:
        return PartFinder(self.mesh.vertices, self.mesh.triangles, self.of_triangle)
