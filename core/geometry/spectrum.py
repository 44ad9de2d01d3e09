"""Laplace eigenfunctions on clusters, and their gradients."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace, device
from scipy import sparse
from scipy.sparse.linalg import eigsh

from ..runtime.backend import Array
from .clusters import Clusters
from .primitives import adjacency, laplacian, sum_by, unit


def eigenpairs(clusters: Clusters, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The lowest eigenvalues (count,), and eigenfunctions (n, count) that are orthonormal under the areas."""
    scale = sparse.diags_array(clusters.areas**-0.5)
    symmetric = scale @ laplacian(adjacency(clusters.edges, len(clusters), clusters.conductances())) @ scale
    start = np.random.default_rng(0).standard_normal(len(clusters))
    values, vectors = eigsh(symmetric.tocsc(), count, sigma=-1.0, v0=start, tol=1e-4)
    order = values.argsort()
    return np.maximum(values[order], 0), scale @ vectors[:, order]


def gradients(clusters: Clusters, functions: np.ndarray) -> np.ndarray:
    """(2, n, functions): least-squares gradients along two tangents that are right-handed with the normal."""
    normal = unit(clusters.normals + 1e-12)
    first = unit(np.cross(normal, np.eye(3)[np.abs(normal).argmin(axis=1)]))
    tangents = np.stack([first, np.cross(normal, first)], axis=1)
    here, there = np.vstack([clusters.edges, clusters.edges[:, ::-1]]).T
    steps = np.einsum("ekd,ed->ek", tangents[here], clusters.points[there] - clusters.points[here])
    spread = sum_by(here, (steps[:, :, None] * steps[:, None]).reshape(-1, 4), len(clusters)).reshape(-1, 2, 2)
    spread += 0.2 * clusters.areas.mean() * np.eye(2)  # along a thin limb all the neighbours lie in a line
    weights = np.einsum("ekl,el->ke", np.linalg.inv(spread)[here], steps)
    rises = functions[there] - functions[here]
    return np.stack([sum_by(here, weight[:, None] * rises, len(clusters)) for weight in weights])


class Spectrum(NamedTuple):
    """A shape of unit area, as the dense stages see it."""

    areas: Array  # (n,)
    eigenvalues: Array  # (k,)
    basis: Array  # (n, k)

    def diffused(self, time: float) -> Array:
        """(n, k): the basis after heat has flowed for a time. Times the basis transposed, it is the heat kernel."""
        return self.basis * array_namespace(self.basis).exp(-time * self.eigenvalues)


def heat_signatures(eigenvalues: Array, basis: Array, times: Sequence[float]) -> Array:
    """(..., n, times): the log of the heat that stays at each cluster. It is high at tips, whatever the pose."""
    xp = array_namespace(basis)
    decay = xp.exp(-eigenvalues[..., None] * xp.asarray(times, dtype=basis.dtype, device=device(basis)))
    return xp.log(basis**2 @ (decay / xp.sum(decay, axis=-2, keepdims=True)))
