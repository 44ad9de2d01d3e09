"""What the filter can start from, checked at the door and turned into a plan between samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ...errors import MeshkinError
from ...geometry.mesh import Mesh
from ...geometry.primitives import blend_matrix, vertex_areas
from ...geometry.spectrum import Spectrum
from ...geometry.surface_points import SurfacePoints
from ..correspondence import Correspondence
from ..fmnet.functional_map import soft_correspondence


@dataclass(frozen=True)
class SampledMesh:
    """A mesh and its coarsest samples."""

    mesh: Mesh
    points: SurfacePoints  # of the samples
    sample_of: np.ndarray  # (vertices,)

    def members(self, weights: np.ndarray | None = None) -> sparse.csr_array:
        """(vertices, samples)"""
        weights = np.ones(len(self.sample_of)) if weights is None else weights
        return blend_matrix(self.sample_of[:, None], weights[:, None], len(self.points))


def from_point_map(source: SampledMesh, target: SampledMesh, given: Any) -> np.ndarray:
    """From a `Correspondence`, or a source vertex for each target vertex, with -1 where it is not known."""
    source_count, target_count = len(source.sample_of), len(target.sample_of)
    if isinstance(given, Correspondence):
        marks = zip((given.source_fingerprint, given.target_fingerprint), (source.mesh, target.mesh), strict=True)
        is_stale = any(mark and mark != mesh.fingerprint() for mark, mesh in marks)
        if is_stale or (given.source_vertex_count, len(given.faces)) != (source_count, target_count):
            raise MeshkinError(f"The map to start from was not made for {source.mesh.name} and {target.mesh.name}.")
        return from_soft_map(source, target, given.blend())
    vertices = np.asarray(given)
    if (
        vertices.shape != (target_count,)
        or vertices.dtype.kind not in "iu"
        or vertices.min() < -1
        or vertices.max() >= source_count
    ):
        raise MeshkinError(
            f"A point map needs a whole number from 0 to {source_count - 1}, or -1, for each of the "
            f"{target_count:,} vertices of {target.mesh.name}."
        )
    known = (vertices >= 0).astype(float)
    return from_soft_map(source, target, blend_matrix(vertices.clip(0)[:, None], known[:, None], source_count))


def from_soft_map(source: SampledMesh, target: SampledMesh, given: Any) -> np.ndarray:
    """From a dense or sparse (target vertices, source vertices) matrix of chances."""
    chances = sparse.csr_array(given) if sparse.issparse(given) else np.asarray(given, float)
    shape = len(target.sample_of), len(source.sample_of)
    if chances.shape != shape or not (chances.min() >= 0 and 0 < chances.max() < np.inf):
        raise MeshkinError(
            f"A soft map needs the shape {shape}, with a row for each target vertex, and chances that are finite, "
            "not negative and not all zero."
        )
    plan = target.members(vertex_areas(target.mesh.vertices, target.mesh.triangles)).T @ chances @ source.members()
    return plan.toarray() if sparse.issparse(plan) else plan


def from_functional_map(source: SampledMesh, target: SampledMesh, given: Any) -> np.ndarray:
    """From `(C, source basis, target basis)`, where `C` takes coefficients on the source to those on the target."""
    parts = [np.asarray(part, float) for part in given]
    shapes, counts = [part.shape for part in parts], (len(source.sample_of), len(target.sample_of))
    fits = len(parts) == 3 and parts[0].ndim == 2 and shapes[1:] == list(zip(counts, shapes[0][::-1], strict=True))
    if not (fits and all(np.isfinite(part).all() and part.any() for part in parts)):
        raise MeshkinError(
            f"A functional map needs three arrays of finite numbers: C (m, k), the source's basis ({counts[0]}, k) "
            f"and the target's ({counts[1]}, m). These have the shapes {shapes}."
        )
    source_spectrum, target_spectrum = (
        Spectrum(np.ones(len(side.points)), None, side.points.interpolate(basis / np.abs(basis).max()))
        for side, basis in zip((source, target), parts[1:], strict=True)
    )
    return soft_correspondence(source_spectrum, target_spectrum, parts[0] / np.abs(parts[0]).max())
