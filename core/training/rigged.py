"""A mesh with its skeleton, as training takes it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..errors import MeshkinError
from ..geometry.mesh import Mesh


class Rigged:
    """`weights` (vertices, bones) are dense or sparse. `matrices` (bones, 4, 4) place the bones in the mesh's space."""

    def __init__(self, mesh: Mesh, bones: Sequence[str], weights: Any, matrices: ArrayLike) -> None:
        self.mesh, self.bones, self.matrices = mesh, list(bones), np.asarray(matrices, float)
        shape = len(mesh.vertices), len(self.bones)
        if np.shape(weights) != shape or self.matrices.shape != (shape[1], 4, 4):
            raise MeshkinError(f"The rig of {mesh.name} needs weights {shape} and matrices {(shape[1], 4, 4)}.")
        self.weights = sparse.csr_array(weights, dtype=float)
        if not (np.isfinite(self.matrices).all() and np.isfinite(self.weights.data).all()):
            raise MeshkinError(f"The rig of {mesh.name} has a weight or a bone that is not a finite number.")
