"""Move what hung on a character's old rig to its new one. The body, which has the weights of both, is the guide."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ...geometry.polygons import Polygons
from ...geometry.primitives import blend_matrix, lengths
from ..weights.vertex_groups import limit_influences

_NEIGHBOURS = 8  # vertices of the body that an outfit's vertex blends. More are smoother, and leak between limbs
_REACH = 0.1  # at unit area: a vertex this near to a socket has half the weight of one right at it


@dataclass(frozen=True)
class Rebinding:
    body: Polygons
    old: sparse.csr_array  # (vertices, old bones)
    new: sparse.csr_array  # (vertices, new bones)

    def successor(self, bone: int, namesake: int = -1, place: np.ndarray | None = None) -> int:
        """The new bone that has most of an old bone's region, round any place. Any `namesake` counts double."""
        masses = self.old[:, [bone]].toarray()[:, 0] * self.body.parts.vertex_shares
        if place is not None:
            masses /= 1 + (lengths(self.body.mesh.vertices - place) / (_REACH * self.body.size)) ** 2
        is_namesake = np.arange(self.new.shape[1]) == namesake
        return int((masses @ self.new * (1 + is_namesake)).argmax())

    def weights(self, points: np.ndarray, old: sparse.csr_array) -> sparse.csr_array:
        """(points, new bones) for an outfit: those of the body where it is near, and moved as the outfit did.

        So a sleeve that lies against the ribs still goes with the arm.
        """
        body = self.body.mesh.vertices
        masses = sparse.csr_array(self.old.T * self.body.parts.vertex_shares)
        has_region = masses.sum(axis=1) > 0
        centres = masses @ body / (masses.sum(axis=1)[:, None] + 1e-300)

        def describe(places: np.ndarray, weights: sparse.csr_array) -> np.ndarray:
            """(n, 6): each place, and the centre of the regions that it moves with."""
            total = weights @ has_region.astype(float)[:, None]
            return np.hstack([places, np.where(total > 0, weights @ centres / (total + 1e-300), places)])

        count = min(_NEIGHBOURS, len(body))
        distances, near = cKDTree(describe(body, self.old)).query(describe(points, old), [*range(1, count + 1)])
        closeness = 1 / (distances / self.body.size + 1e-6) ** 2
        blend = blend_matrix(near, closeness / closeness.sum(axis=1, keepdims=True), len(body))
        return limit_influences(blend @ self.new, int(np.diff(self.new.indptr).max()))
