"""Shape keys: offsets that turn and scale with the surface."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..geometry import applied, best_by, smoothstep
from .choices import PartMode
from .cubic import Cubic
from .filling import Filling
from .loose_parts import LooseParts
from .pair import Pair
from .rigidity import rigid_offsets

_DENSER = 2.0  # with this many times the source's faces, the target would show its facets
_CLOSED = 0.2  # two points meet when a key leaves this share of the gap between them
_MOST_CONTACTS = 500


class KeyCarrier:
    """Prepares once, for any number of keys."""

    def __init__(self, pair: Pair, parts: LooseParts, filling: Filling) -> None:
        self.pair, self.parts, self.filling, self.frames = pair, parts, filling, pair.frames.astype(np.float32)
        dense = len(pair.target.welded) > _DENSER * 2 * np.count_nonzero(
            np.bincount(pair.source.twin[pair.found.corners].ravel())
        )
        self.interpolated: Callable[[np.ndarray], np.ndarray] = (
            Cubic(pair) if dense and not pair.exact else pair.found.blend().astype(np.float32).dot
        )
        self.rigid, self.paired = np.flatnonzero(parts.mode == PartMode.RIGID), np.flatnonzero(parts.paired)

    def __call__(self, offsets: np.ndarray) -> np.ndarray:
        """(target vertices, 3) from a key's (source vertices, 3) offsets."""
        ours = self.interpolated(offsets).astype(np.float32, copy=False)
        moving = np.flatnonzero(lengths := np.sqrt(np.einsum("nd,nd->n", ours, ours)))
        theirs = np.zeros_like(ours)
        theirs[moving] = applied(self.frames[moving], ours[moving])
        if len(moving) and not self.pair.exact:
            self._close_gaps(ours, lengths, theirs)
        theirs = self.parts.followed(self.filling(theirs))
        part, points = self.pair.target.part, self.pair.target.mesh.vertices
        rigid = self.rigid
        if ours[self.paired].any():  # an eye that is matched with an eye turns rigidly whenever that one does
            rows, own = self.paired, ours[self.paired]
            misses = own - rigid_offsets(part[rows], self.pair.points[rows], own)
            bent, moved = (np.bincount(part[rows], (one**2).sum(axis=1)) for one in (misses, own))
            rigid = np.append(rigid, rows[(bent < 0.01 * moved)[part[rows]]])
        if theirs[rigid].any():
            theirs[rigid] = rigid_offsets(part[rigid], points[rigid], theirs[rigid])
        return theirs

    def _close_gaps(self, ours: np.ndarray, lengths: np.ndarray, theirs: np.ndarray) -> None:
        """Where the key brings two places of the source together, as a blink does, bring the target's together too.

        An eye of another shape would otherwise stay ajar, or its lids would pass through each other.
        """
        source, target, part = self.pair.points, self.pair.target.mesh.vertices, self.pair.target.part
        movers = np.flatnonzero(lengths > 0.25 * lengths.max())
        movers = movers[:: -(-len(movers) // _MOST_CONTACTS)]
        near = self._matched.query(source[movers] + ours[movers], min(16, len(source)), eps=0.5)[1]
        first, second = np.repeat(movers, near.shape[1]), near.ravel()
        before = source[first] - source[second]
        after = before + ours[first] - ours[second]
        left = np.linalg.norm(after, axis=1) / (np.linalg.norm(before, axis=1) + 1e-30)
        left[(lengths[second] > 0.5 * lengths[first]) | (part[first] != part[second])] = 1
        best = best_by(first, -left)
        if not len(best := best[left[best] < _CLOSED]):
            return
        first, second = first[best], second[best]
        gaps = (target[first] + theirs[first]) - (target[second] + theirs[second])
        fixes = (applied(self.frames[first], after[best]) - gaps) / lengths[first, None]
        # Each vertex takes the fixes near it, in proportion to how far it moves.
        rows, reach = np.flatnonzero(lengths > 1e-3 * lengths.max()), np.median(lengths[first])
        distance, nearest = cKDTree(source[first]).query(source[rows], range(1, min(6, len(first)) + 1))
        shares = (distance + 0.15 * reach) ** -2
        shares *= (1 - smoothstep(distance[:, :1], reach, 3 * reach)) / shares.sum(axis=1, keepdims=True)
        theirs[rows] += np.minimum(lengths[rows], lengths[first].max())[:, None] * np.einsum(
            "nk,nkd->nd", shares, fixes[nearest]
        )

    @cached_property
    def _matched(self) -> cKDTree:
        return cKDTree(self.pair.points, balanced_tree=False)
