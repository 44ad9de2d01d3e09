"""Where a shape key brings two places of the source together, as a blink does, bring the target's together too.

An eye of another shape would otherwise stay ajar, or its eyelids would pass through each other.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ...geometry.primitives import best_by, lengths, matvec, smoothstep, unit
from ..pair import MatchedPair

_CLOSED = 0.2  # two points meet when a key leaves this share of the gap between them
_MOST_CONTACTS = 500  # in one key. The median filter's cost goes with their square
_CANDIDATES = 16  # vertices near where a moving one ends up, among which its contact is looked for
_FAR = 0.25  # of the key's longest offset: a vertex that moves less closes no gap
_STILLER = 0.5  # against the moving side: the other side of a contact moves less than this
_STILL = 1e-3  # of the key's longest offset: a vertex that moves less is not corrected
_NEAREST_CONTACTS = 6  # whose corrections a vertex blends
# Against the gap that is closed:
_FILTER_WIDTH = 0.4  # wider is smoother, and follows the eye's outline less
_BLEND_SOFTENING = 0.15  # nearer contacts than this count alike, so that none makes a dent
_FADED = 3  # the distance at which a correction has faded out
_MEDIAN_SOFTENING = 0.1  # corrections that differ by less are averaged
_MEDIAN_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Contacts:
    pair: MatchedPair
    inliers: np.ndarray  # (target vertices,) whether its match may be believed

    def close(self, on_source: np.ndarray, on_target: np.ndarray) -> None:
        """Correct the offsets `on_target`, from those `on_source` at the same points; both (target vertices, 3)."""
        points, travel = self.pair.points, lengths(on_source)
        first, second = self._find(on_source, travel)
        if not len(first):
            return
        moved = self.pair.target.mesh.vertices + on_target
        source_gaps = points[first] + on_source[first] - points[second] - on_source[second]
        target_gaps = moved[first] - moved[second]
        corrections = (matvec(self.pair.frames[first], source_gaps) - target_gaps) / travel[first, None]
        # Eyelids need not meet point for point, so they go further or less far, and never sideways.
        directions = unit(on_target[first])
        corrections = directions * (corrections * directions).sum(axis=1, keepdims=True)
        gap = np.median(travel[first])
        corrections = _median_filter(corrections, points[first] / gap, travel[first] ** 2)

        # Each vertex takes the corrections near it, in proportion to how far it moves.
        rows = np.flatnonzero(travel > _STILL * travel.max())
        ranks = range(1, min(_NEAREST_CONTACTS, len(first)) + 1)
        distance, nearest = cKDTree(points[first]).query(points[rows], ranks)
        weights = (distance + _BLEND_SOFTENING * gap) ** -2
        weights *= (1 - smoothstep(distance[:, :1], gap, _FADED * gap)) / weights.sum(axis=1, keepdims=True)
        weights *= np.minimum(travel[rows], travel[first].max())[:, None]
        on_target[rows] += np.einsum("nk,nkd->nd", weights, corrections[nearest])

    def _find(self, on_source: np.ndarray, travel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Vertices that move far, and for each the stiller one that it comes to on the source."""
        points, part = self.pair.points, self.pair.target.parts.of_vertex
        movers = np.flatnonzero(travel > _FAR * travel.max())
        movers = movers[:: -(-len(movers) // _MOST_CONTACTS)]
        near = self._tree.query(points[movers] + on_source[movers], min(_CANDIDATES, len(points)), eps=0.5)[1]
        first, second = np.repeat(movers, near.shape[1]), near.ravel()
        gaps = points[first] - points[second]
        remaining = lengths(gaps + on_source[first] - on_source[second]) / (lengths(gaps) + 1e-30)
        remaining[(travel[second] > _STILLER * travel[first]) | (part[first] != part[second])] = 1
        remaining[~(self.inliers[first] & self.inliers[second])] = 1
        best = best_by(first, -remaining)
        best = best[remaining[best] < _CLOSED]
        return first[best], second[best]

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.pair.points, balanced_tree=False)


def _median_filter(corrections: np.ndarray, places: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each (n, 3) as the median of those round it. Singly they have the match's noise, and would crumple an eyelid."""
    window = np.exp(-cdist(places, places, "sqeuclidean") / (2 * _FILTER_WIDTH**2)) * weights
    shares = window
    for _ in range(_MEDIAN_ROUNDS):
        medians = shares @ corrections / shares.sum(axis=1, keepdims=True)
        shares = window / (cdist(medians, corrections) + _MEDIAN_SOFTENING)
    return medians
