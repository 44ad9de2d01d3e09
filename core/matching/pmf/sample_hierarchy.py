"""One mesh's samples for the filter, from coarse to fine."""

from functools import cached_property

import numpy as np
from scipy import sparse

from ...analysis.proxy import make_proxy, without_specks
from ...analysis.surface import FEWEST_CLUSTERS, prepare_surface
from ...geometry.heat_method import geodesic_distances
from ...geometry.mesh import Mesh
from ...geometry.primitives import selection_matrix, unit
from ...geometry.sampling import CLUSTERS_EACH, Samples, sample_evenly
from ...geometry.spectrum import Spectrum, eigenpairs
from ...geometry.surface_points import SurfacePoints
from ...runtime.backend import Backend
from .initial_plans import SampledMesh
from .kernels import Kernel, even_heat, gaussian

MODES = 150


class SampleHierarchy:
    def __init__(self, mesh: Mesh, counts: list[int], features: np.ndarray) -> None:
        self.mesh, self.values = mesh, features
        self.surface = prepare_surface(mesh, fewest=max(FEWEST_CLUSTERS, CLUSTERS_EACH * counts[-1]))
        proxy = make_proxy(self.surface.outer)
        coarser = proxy.coarsest_of[proxy.coarse_of] * len(proxy.coarse) + proxy.coarse_of
        self.levels: list[Samples] = [sample_evenly(proxy.outer, count, coarser) for count in counts]

    def points(self, level: int) -> SurfacePoints:
        return self.surface.at_fine(self.levels[level].fine, self.mesh)

    def features(self, level: int) -> np.ndarray:
        return (
            unit(self.points(level).interpolate(self.values)) if self.values.size else np.zeros((self.count(level), 0))
        )

    def count(self, level: int) -> int:
        return len(self.levels[level].fine)

    def sample_of_vertices(self, level: int) -> np.ndarray:
        return self.levels[level].sample_of[self.surface.outer_of_mesh]

    def samples_at(self, points: SurfacePoints) -> np.ndarray:
        return self.levels[0].sample_of[self.surface.fine_at(points, self.surface.normalised(self.mesh.vertices))]

    def parents(self, level: int) -> sparse.csr_array:
        """(samples, the level before's samples)"""
        return selection_matrix(self.levels[level - 1].sample_of[self.levels[level].fine], self.count(level - 1))

    def dense_kernel(self, kind: str, time: float, backend: Backend) -> Kernel:
        """At the coarsest level."""
        if kind == "gaussian":
            return gaussian(backend.put(self._distances), time)
        return even_heat(Spectrum(*map(backend.put, self._spectrum)), time)

    @cached_property
    def coarsest(self) -> SampledMesh:
        return SampledMesh(self.mesh, self.points(0), self.sample_of_vertices(0))

    @cached_property
    def _distances(self) -> np.ndarray:
        return geodesic_distances(self.levels[0].clusters)

    @cached_property
    def _spectrum(self) -> Spectrum:
        clusters = without_specks(self.levels[0].clusters)
        return Spectrum(clusters.areas, *eigenpairs(clusters, min(MODES, len(clusters) // 2)))
