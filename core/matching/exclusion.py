"""Regions that are left out of a match."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..errors import MeshkinError
from ..geometry.mesh import Mesh
from ..geometry.surface_points import SurfacePoints


@dataclass(frozen=True, eq=False)
class MaskedMesh:
    mesh: Mesh
    excluded: np.ndarray  # (vertices,) a face goes with any of its vertices

    @cached_property
    def included_faces(self) -> np.ndarray:
        return np.flatnonzero(~self._is_face_excluded)

    @cached_property
    def included(self) -> Mesh:
        """With all the vertices, and only the included faces."""
        if len(self.included_faces) == len(self.mesh.triangles):
            return self.mesh
        return Mesh(self.mesh.vertices, self.mesh.triangles[self.included_faces], self.mesh.name)

    def cut(self) -> np.ndarray:
        """(vertices,) whether each is in an excluded face."""
        mask = np.zeros(len(self.excluded), bool)
        mask[self.mesh.triangles[self._is_face_excluded]] = True
        return mask

    @cached_property
    def _is_face_excluded(self) -> np.ndarray:
        if not self.excluded.any():  # as is usual, and a large mesh takes a while
            return np.zeros(len(self.mesh.triangles), bool)
        return self.excluded[self.mesh.triangles].any(axis=1)


def check_exclusion(mesh: Mesh, given: ArrayLike | None, landmarks: SurfacePoints) -> MaskedMesh:
    """`given` is a mask of vertices, or their indices."""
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
    masked = MaskedMesh(mesh, mask)
    if not len(masked.included_faces):
        raise MeshkinError(f"Every face of {mesh.name} is excluded. Leave some to match.")
    if mask[landmarks.nearest_vertices()].any():
        raise MeshkinError(f"A landmark lies in the excluded region of {mesh.name}. Move it, or include that region.")
    return masked
