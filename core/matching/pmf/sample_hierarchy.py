"""One mesh's samples for the filter, from coarse to fine."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from ...analysis.proxy import make_proxy, without_specks
from ...analysis.surface import FEWEST_NODES, prepare_surface
from ...geometry.heat_method import geodesics
from ...geometry.mesh import Mesh
from ...geometry.primitives import blend_matrix, unit
from ...geometry.sampling import NODES_EACH, Samples, sampled
from ...geometry.spectrum import Spectrum, eigenpairs
from ...geometry.surface_points import SurfacePoints
from ...runtime.backend import Backend
from . import initial_plans as starts
from . import kernels

MODES = 150


class SampleHierarchy:
    def __init__(self, mesh: Mesh, counts: list[int], features: np.ndarray) -> None:
        self.mesh, self.values = mesh, features
        self.surface = prepare_surface(mesh, fewest=max(FEWEST_NODES, NODES_EACH * counts[-1]))
        self.node_of = self.surface.host_of[self.surface.node_of_mesh]
        proxy = make_proxy(self.surface.skin)
        coarser = proxy.regions[proxy.cell_of] * len(proxy.cells) + proxy.cell_of
        self.levels: list[Samples] = [sampled(proxy.skin, count, coarser) for count in counts]

    def points(self, level: int) -> SurfacePoints:
        return self.surface.at_nodes(self.levels[level].nodes, self.mesh)

    def features(self, level: int) -> np.ndarray:
        count = len(self.levels[level].nodes)
        return unit(self.points(level).interpolate(self.values)) if self.values.size else np.zeros((count, 0))

    def samples_at(self, places: SurfacePoints) -> np.ndarray:
        return self.levels[0].sample_of[self.surface.nodes_at(places, self.surface.normalised(self.mesh.vertices))]

    def parents(self, level: int) -> sparse.csr_array:
        """(samples, the level before's samples)"""
        fine, coarse = self.levels[level], self.levels[level - 1]
        return blend_matrix(coarse.sample_of[fine.nodes, None], np.ones((len(fine.nodes), 1)), len(coarse.nodes))

    def kernels(self, kind: str, backend: Backend) -> Callable[[float], kernels.Kernel]:
        """At the coarsest level, by time."""
        if kind == "gaussian":
            return lambda time: kernels.gaussian(backend.put(self._distances), time)
        return lambda time: kernels.even_heat(Spectrum(*map(backend.put, self._spectrum)), time)

    @cached_property
    def side(self) -> starts.Side:
        return starts.Side(self.mesh, self.points(0), self.levels[0].sample_of[self.node_of])

    @cached_property
    def _distances(self) -> np.ndarray:
        return geodesics(self.levels[0].patches)

    @cached_property
    def _spectrum(self) -> Spectrum:
        patches = without_specks(self.levels[0].patches)
        return Spectrum(patches.areas, *eigenpairs(patches, min(MODES, len(patches) // 2)))
