"""A mesh, analysed for matching. That does not depend on what it will be matched with."""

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
from .proxy import COARSE_CLUSTERS, Proxy, make_proxy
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
    orientations: list[Descriptors]  # the likeliest first
    model: Model
    backend: Backend
    closeups: dict = field(default_factory=dict)  # those that have been analysed so far, by number

    @property
    def descriptors(self) -> Descriptors:
        """For its likeliest orientation."""
        return self.orientations[0]

    def on_coarse(self, values: np.ndarray) -> np.ndarray:
        """Each coarse cluster's mean of values on the outer surface."""
        return mean_by(self.proxy.coarse_of, values, self.surface.outer.areas, COARSE_CLUSTERS)

    def on_fine(self, values: np.ndarray) -> np.ndarray:
        """Values on the coarse clusters, spread smoothly over the outer surface."""
        return self.surface.outer.blur(values[self.proxy.coarse_of], 2)

    def on_vertices(self, values: np.ndarray) -> np.ndarray:
        """Values (outer clusters, ...), spread smoothly over the mesh's vertices."""
        return self._blend @ values[self.surface.outer_of]

    def fine_at(self, points: SurfacePoints) -> np.ndarray:
        """The outer cluster that each point is on, or follows."""
        return self.surface.fine_at(points, self.points)

    def distances_from(self, points: SurfacePoints) -> np.ndarray:
        """(coarse clusters, points) along the surface, at unit area."""
        return dijkstra(self.proxy.coarse.paths(), indices=self.proxy.coarse_of[self.fine_at(points)]).T

    def without(self, faces: np.ndarray) -> "Shape":
        """Analysed again with the same vertices, but not the triangles where the mask holds."""
        if not faces.any():
            return self
        cut = self.surface.cut.copy()
        cut[self.mesh.triangles[faces]] = True
        return analyse(
            Mesh(self.mesh.vertices, self.mesh.triangles[~faces], self.mesh.name), self.model, self.backend, cut
        )

    @cached_property
    def points(self) -> np.ndarray:
        """The mesh's vertices in the surface's space."""
        return self.surface.normalised(self.mesh.vertices)

    @cached_property
    def closeup_shares(self) -> np.ndarray:
        """(outer clusters, close-ups)"""
        return self.on_fine(self.backend.run(closeup_shares, self.descriptors, self.model))

    @cached_property
    def mirror_image(self) -> "Shape":
        """With the vertices in the same order."""
        mesh = Mesh(self.mesh.vertices * [-1, 1, 1], self.mesh.triangles[:, ::-1], self.mesh.name)
        return analyse(mesh, self.model, self.backend, self.surface.cut)

    @cached_property
    def mirror(self) -> Mirror | None:
        return find_mirror(self.surface, self.descriptors.rotation[0])

    @cached_property
    def _blend(self) -> sparse.csr_array:
        """(vertices, fine clusters): each vertex as a blend of its own cluster and its neighbours."""
        fine = self.surface.fine
        blend = (adjacency(fine.edges, len(fine)) + sparse.eye_array(len(fine))).tocsr()[self.surface.fine_of_mesh]
        rows = np.repeat(np.arange(len(self.points)), np.diff(blend.indptr))
        squares = sum((self.points[rows, axis] - fine.points[blend.indices, axis]) ** 2 for axis in range(3))
        # A rational fall-off, as a loose vertex may be any distance from its cluster.
        blend.data = (1 + squares / fine.areas.mean()) ** -4
        return sparse.diags_array(1 / blend.sum(axis=1)) @ blend


def analyse(mesh: Mesh, model: Model, backend: Backend, cut: np.ndarray | None = None) -> Shape:
    """`cut` marks the vertices where a border is not the mesh's own, but where it was cut from a larger one."""
    surface = prepare_surface(mesh, cut)
    proxy = make_proxy(surface.outer)
    spectrum = Spectrum(
        *(backend.run(backend.put, part) for part in (proxy.coarse.areas, proxy.eigenvalues, proxy.basis))
    )
    return Shape(mesh, surface, proxy, spectrum, describe_shape(proxy, model, backend), model, backend)


def is_familiar(shape: Shape) -> bool:
    return shape.descriptors.certainty >= FAMILIAR
