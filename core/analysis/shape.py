"""A mesh made ready for matching. Preparing one does not depend on what it will be matched with."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from ..geometry.mesh import Mesh
from ..geometry.primitives import adjacency, mean_by
from ..geometry.spectrum import Spectrum
from ..geometry.surface_points import SurfacePoints
from ..runtime.backend import Backend
from .descriptors import Descriptors, closeup_shares, describe_shape
from .network.model import Model
from .proxy import CELLS, Proxy, make_proxy
from .surface import Surface, prepare_surface
from .symmetry import Mirror, find_mirror

# The network's certainty is usually over this on the kinds of shape that it learned, and under 0.85 on others.
FAMILIAR = 0.9


@dataclass(frozen=True, eq=False)
class Shape:
    mesh: Mesh
    surface: Surface
    proxy: Proxy
    spectrum: Spectrum  # the proxy's, on the backend
    readings: list[Descriptors]
    model: Model
    backend: Backend
    closeups: dict = field(default_factory=dict)  # those that have been prepared so far, by number

    def on_cells(self, values: np.ndarray) -> np.ndarray:
        """Each cell's mean of values on the skin's nodes."""
        return mean_by(self.proxy.cell_of, values, self.surface.skin.areas, CELLS)

    def on_nodes(self, values: np.ndarray) -> np.ndarray:
        """Values on cells, spread smoothly over the skin's nodes."""
        return self.surface.skin.blur(values[self.proxy.cell_of], 2)

    def on_vertices(self, values: np.ndarray) -> np.ndarray:
        """Values (nodes, ...) on the skin's nodes, spread smoothly over the mesh's vertices."""
        return self._blend @ values[self.surface.host_of]

    def nodes_at(self, places: SurfacePoints) -> np.ndarray:
        """The skin node that each place is on, or follows."""
        return self.surface.nodes_at(places, self.points)

    def distances_from(self, places: SurfacePoints) -> np.ndarray:
        """(cells, places) along the surface, at unit area."""
        return dijkstra(self.proxy.cells.paths(), indices=self.proxy.cell_of[self.nodes_at(places)]).T

    def without(self, faces: np.ndarray) -> "Shape":
        """Prepared again with the same vertices, but not the triangles where the mask holds."""
        if not faces.any():
            return self
        cut = self.surface.cut.copy()
        cut[self.mesh.triangles[faces]] = True
        return prepare(
            Mesh(self.mesh.vertices, self.mesh.triangles[~faces], self.mesh.name), self.model, self.backend, cut
        )

    @cached_property
    def points(self) -> np.ndarray:
        """The mesh's vertices in the surface's space."""
        return self.surface.normalised(self.mesh.vertices)

    @cached_property
    def closeup_shares(self) -> np.ndarray:
        """(skin nodes, close-ups)"""
        return self.on_nodes(self.backend.run(closeup_shares, self.readings[0], self.model))

    @cached_property
    def image(self) -> "Shape":
        """Its mirror image, with the same vertices."""
        mesh = Mesh(self.mesh.vertices * [-1, 1, 1], self.mesh.triangles[:, ::-1], self.mesh.name)
        return prepare(mesh, self.model, self.backend, self.surface.cut)

    @cached_property
    def mirror(self) -> Mirror | None:
        return find_mirror(self.surface, self.readings[0].turn[0])

    @cached_property
    def _blend(self) -> sparse.csr_array:
        """(vertices, nodes): each vertex as a blend of its own node and that node's neighbours."""
        nodes = self.surface.nodes
        blend = (adjacency(nodes.edges, len(nodes)) + sparse.eye_array(len(nodes))).tocsr()[self.surface.node_of_mesh]
        rows = np.repeat(np.arange(len(self.points)), np.diff(blend.indptr))
        squares = sum((self.points[rows, axis] - nodes.points[blend.indices, axis]) ** 2 for axis in range(3))
        # A rational fall-off, as a loose vertex may be any distance from its node.
        blend.data = (1 + squares / nodes.areas.mean()) ** -4
        return sparse.diags_array(1 / blend.sum(axis=1)) @ blend


def prepare(mesh: Mesh, model: Model, backend: Backend, cut: np.ndarray | None = None) -> Shape:
    """`cut` marks the vertices where a border is not the mesh's own, but where it was cut from a larger one."""
    surface = prepare_surface(mesh, cut)
    proxy = make_proxy(surface.skin)
    spectrum = Spectrum(
        *(backend.run(backend.put, part) for part in (proxy.cells.areas, proxy.eigenvalues, proxy.basis))
    )
    return Shape(mesh, surface, proxy, spectrum, describe_shape(proxy, model, backend), model, backend)


def is_familiar(shape: Shape) -> bool:
    return shape.readings[0].certainty >= FAMILIAR
