"""The kernels that a map is smoothed with. A `time` is the heat's, at unit area: the width is `sqrt(2 time)`."""

from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace
from scipy import sparse

from ...geometry.clusters import Clusters
from ...geometry.primitives import adjacency, unit
from ...geometry.spectrum import Spectrum
from ...runtime.backend import Array

RINGS = 3  # of neighbours that a local kernel reaches


class Kernel(NamedTuple):
    """The symmetric matrix `left @ right.T`, or `left` alone if there is no `right`."""

    left: Array
    right: Array | None = None


class Round(NamedTuple):
    """The settings of one `cosine_kernel`."""

    time: float
    power: float = 1  # 1 is the heat kernel. More keeps more of the modes under `1 / time`, and less of those over it.
    weight: float = 0.5  # of continuity, against the descriptors' 1


class ProductKernel(NamedTuple):
    """A kernel on the product of the two shapes."""

    source: Kernel
    target: Kernel
    weight: float = 1
    cosines: bool = False  # whether a smoothed plan is scaled to be 1 where a pair agrees with all its neighbours

    def smooth(self, plan: Array) -> Array:
        """`K_target plan K_source`"""
        left, right = self.factors(plan)
        return self.weight * (_unit_rows(left) @ _unit_rows(right).T if self.cosines else left @ right.T)

    def factors(self, plan: Array) -> tuple[Array, Array]:
        """`a` and `b` such that `a @ b.T` is `K_target plan K_source`. With spectral kernels they have k columns.

        With those, the plan may also be a tuple: the rows and the columns of its ones.
        """
        source, target = self.source, self.target
        if isinstance(plan, tuple) and source.right is not None and target.right is not None:
            return target.left @ (target.right[plan[0]].T @ source.right[plan[1]]), source.left
        plan = plan if target.right is None else target.right.T @ plan
        return target.left @ (plan if source.right is None else plan @ source.right), source.left


def cosine_kernel(source: Spectrum, target: Spectrum, settings: Round) -> ProductKernel:
    """Heat kernels in low rank, whose result is on the scale of the descriptors' cosines."""

    def windowed(spectrum: Spectrum) -> Kernel:
        decay = (settings.time * spectrum.eigenvalues + 1e-9) ** settings.power
        return Kernel(spectrum.basis * array_namespace(decay).exp(-decay), spectrum.basis)

    return ProductKernel(windowed(source), windowed(target), settings.weight, cosines=True)


def even_heat(spectrum: Spectrum, time: float) -> Kernel:
    """The heat kernel with an even diagonal, so that tips do not outshine the rest, and rows of about unit length."""
    xp = array_namespace(spectrum.basis)
    root = _unit_rows(spectrum.diffused(time / 2))
    root = root * (xp.sum((root.T @ root) ** 2) / root.shape[0]) ** -0.25
    return Kernel(root, root)


def gaussian(distances: Array, time: float) -> Kernel:
    """Of geodesic distances (n, n), with rows of about unit length."""
    xp = array_namespace(distances)
    values = xp.exp(-xp.clip(distances**2 / (4 * time), 0.0, 40.0))
    return Kernel(values * (xp.sum(values**2) / values.shape[0]) ** -0.5)


def local(clusters: Clusters, kind: str) -> Kernel:
    """Either kind as a sparse matrix, about as wide as a cluster, for more clusters than an eigenbasis can resolve."""
    near = adjacency(clusters.edges, len(clusters), clusters.conductances())
    near += sparse.diags_array(near.sum(axis=1) / 6)
    scale = sparse.diags_array(near.sum(axis=1) ** -0.5)
    heat = sparse.linalg.matrix_power((scale @ near @ scale).tocsr(), RINGS).tocoo()
    if kind == "gaussian":  # among near neighbours the chord is the geodesic
        squares = ((clusters.points[heat.row] - clusters.points[heat.col]) ** 2).sum(axis=1)
        heat.data = np.exp(-np.minimum(squares / (RINGS * clusters.areas.mean()), 20))
    heat.data = unit(heat.data) * len(clusters) ** 0.5
    return Kernel(heat.tocsr())


def _unit_rows(rows: Array) -> Array:
    xp = array_namespace(rows)
    return rows / xp.sqrt(xp.sum(rows**2, axis=1, keepdims=True) + 1e-30)
