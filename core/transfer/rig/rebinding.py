"""Move what hung on a character's old rig to its new one. The skin, which has the weights of both, is the guide."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ...geometry.polygons import Polygons
from ...geometry.primitives import blend_matrix, lengths
from ..weights.vertex_groups import limited

_NEIGHBOURS = 8
_REACH = 0.1  # at unit area: skin this near to a socket has half the say of skin right at it


@dataclass(frozen=True)
class Succession:
    skin: Polygons
    old: sparse.csr_array  # (vertices, old bones)
    new: sparse.csr_array  # (vertices, new bones)

    def successor(self, bone: int, namesake: int = -1, place: np.ndarray | None = None) -> int:
        """The new bone that has most of an old bone's skin, round any place. Its `namesake`, if any, counts double."""
        say = self.old[:, [bone]].toarray()[:, 0] * self.skin.parts.vertex_shares
        if place is not None:
            say /= 1 + (lengths(self.skin.mesh.vertices - place) / (_REACH * self.skin.size)) ** 2
        return int((say @ self.new * (1 + (np.arange(self.new.shape[1]) == namesake))).argmax())

    def weights(self, points: np.ndarray, old: sparse.csr_array) -> sparse.csr_array:
        """(points, new bones) for an outfit: those of the skin that is near, and that moved as it did.

        So a sleeve that lies against the ribs still goes with the arm.
        """
        skin = self.skin.mesh.vertices
        say = sparse.csr_array(self.old.T * self.skin.parts.vertex_shares)
        has_skin = say.sum(axis=1) > 0
        centres = say @ skin / (say.sum(axis=1)[:, None] + 1e-300)

        def described(places: np.ndarray, weights: sparse.csr_array) -> np.ndarray:
            total = weights @ has_skin.astype(float)[:, None]
            return np.hstack([places, np.where(total > 0, weights @ centres / (total + 1e-300), places)])

        count = min(_NEIGHBOURS, len(skin))
        distances, near = cKDTree(described(skin, self.old)).query(described(points, old), [*range(1, count + 1)])
        closeness = 1 / (distances / self.skin.size + 1e-6) ** 2
        blend = blend_matrix(near, closeness / closeness.sum(axis=1, keepdims=True), len(skin))
        return limited(blend @ self.new, int(np.diff(self.new.indptr).max()))
