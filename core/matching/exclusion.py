"""Regions that the user has left out of a match."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import MeshkinError
from ..geometry.mesh import Mesh
from ..geometry.surface_points import SurfacePoints


def excluded_vertices(mesh: Mesh, given: ArrayLike | None, landmarks: SurfacePoints) -> np.ndarray:
    """A mask, from a mask or from indices."""
    mask, values = np.zeros(len(mesh.vertices), bool), np.asarray([] if given is None else given)
    is_mask = values.dtype == bool and values.shape == mask.shape
    is_indices = values.ndim == 1 and values.dtype.kind in "iu" and ((values >= 0) & (values < len(mask))).all()
    if values.size and not (is_mask or is_indices):
        raise MeshkinError(
            f"What to exclude of {mesh.name} must be a True or False for each of its {len(mask):,} vertices, "
            "or a list of their indices."
        )
    if values.size:
        mask[values] = True
    if mask.any() and mask[mesh.triangles].any(axis=1).all():
        raise MeshkinError(f"Every face of {mesh.name} is excluded. Leave some to match.")
    if mask[landmarks.nearest_vertices()].any():
        raise MeshkinError(f"A landmark lies in the excluded region of {mesh.name}. Move it, or include that region.")
    return mask


def included(mesh: Mesh, excluded: np.ndarray) -> tuple[Mesh, np.ndarray]:
    """The mesh with all its vertices and only the triangles that touch no excluded one, and those triangles."""
    if not excluded.any():
        return mesh, np.arange(len(mesh.triangles))
    faces = np.flatnonzero(~excluded[mesh.triangles].any(axis=1))
    return (mesh if len(faces) == len(mesh.triangles) else Mesh(mesh.vertices, mesh.triangles[faces], mesh.name)), faces
