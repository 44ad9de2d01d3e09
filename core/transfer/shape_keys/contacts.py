"""Where a shape key brings two places of the source together, as a blink does, bring the target's together too.

An eye of another shape would otherwise stay ajar, or its lids would pass through each other.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ...geometry.primitives import best_by, lengths, matvec, smoothstep, unit
from ..pair import Pair

_CLOSED = 0.2  # two points meet when a key leaves this share of the gap between them
_MOST = 500  # contacts that are looked for in one key
_AGREEING = 0.4  # against the gap that is closed: the width over which fixes are evened out


@dataclass(frozen=True, eq=False)
class Contacts:
    pair: Pair
    sound: np.ndarray  # (target vertices,) whether its match may be believed

    def close(self, ours: np.ndarray, theirs: np.ndarray) -> None:
        """Correct the target's offsets `theirs`, from the source's at the same points; both (target vertices, 3)."""
        source, moved, travel = self.pair.points, self.pair.target.mesh.vertices + theirs, lengths(ours)
        first, second = self._meeting(ours, travel)
        if not len(first):
            return
        left = source[first] + ours[first] - source[second] - ours[second]
        fixes = (matvec(self.pair.frames[first], left) - (moved[first] - moved[second])) / travel[first, None]
        # Lids need not meet point for point, so they go further or less far, and never sideways.
        ways, reach = unit(theirs[first]), np.median(travel[first])
        fixes = _agreed(ways * (fixes * ways).sum(axis=1, keepdims=True), source[first] / reach, travel[first] ** 2)
        # Each vertex takes the fixes near it, in proportion to how far it moves.
        rows = np.flatnonzero(travel > 1e-3 * travel.max())
        distance, nearest = cKDTree(source[first]).query(source[rows], range(1, min(6, len(first)) + 1))
        shares = (distance + 0.15 * reach) ** -2
        shares *= (1 - smoothstep(distance[:, :1], reach, 3 * reach)) / shares.sum(axis=1, keepdims=True)
        shares *= np.minimum(travel[rows], travel[first].max())[:, None]
        theirs[rows] += np.einsum("nk,nkd->nd", shares, fixes[nearest])

    def _meeting(self, ours: np.ndarray, travel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Vertices that move far, and for each the stiller one that it comes to on the source."""
        source, part = self.pair.points, self.pair.target.parts.of_vertex
        movers = np.flatnonzero(travel > 0.25 * travel.max())
        movers = movers[:: -(-len(movers) // _MOST)]
        near = self._matched.query(source[movers] + ours[movers], min(16, len(source)), eps=0.5)[1]
        first, second = np.repeat(movers, near.shape[1]), near.ravel()
        before = source[first] - source[second]
        left = lengths(before + ours[first] - ours[second]) / (lengths(before) + 1e-30)
        left[(travel[second] > 0.5 * travel[first]) | (part[first] != part[second])] = 1
        left[~(self.sound[first] & self.sound[second])] = 1
        best = best_by(first, -left)
        best = best[left[best] < _CLOSED]
        return first[best], second[best]

    @cached_property
    def _matched(self) -> cKDTree:
        return cKDTree(self.pair.points, balanced_tree=False)


def _agreed(fixes: np.ndarray, places: np.ndarray, says: np.ndarray) -> np.ndarray:
    """Each fix (n, 3) as the median of those round it. Singly they wobble with the match, and would crumple a lid."""
    shares = near = np.exp(-cdist(places, places, "sqeuclidean") / (2 * _AGREEING**2)) * says
    for _ in range(4):
        agreed = shares @ fixes / shares.sum(axis=1, keepdims=True)
        shares = near / (cdist(agreed, fixes) + 0.1)
    return agreed
