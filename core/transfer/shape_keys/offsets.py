"""Shape keys: offsets that rotate and scale with the surface."""

from collections.abc import Callable, Sequence

import numpy as np

from ...geometry.primitives import lengths, matvec, mean_by
from ...options.transfer import PartMode
from ..inpainting import Inpainting
from ..loose_parts import LooseParts
from ..pair import MatchedPair
from ..rigidity import rigid_offsets
from .contacts import Contacts
from .cubic import CubicInterpolation
from .embedded_parts import untwist_parts
from .outliers import find_outliers
from .teeth import find_jaws

_DENSER = 2.0  # with this many times the source's faces, the target would show its facets
_RIGID_RESIDUAL = 0.01  # against its motion, in squares: a part that a key bends less than this is moved rigidly


class KeyCarrier:
    """Prepares once, for any number of keys."""

    def __init__(self, pair: MatchedPair, parts: LooseParts, asked: np.ndarray, keys: Sequence[np.ndarray]) -> None:
        """`asked` (target vertices,) is the user's PartMode."""
        self.parts = parts
        self.rigid = np.flatnonzero(parts.mode == PartMode.RIGID)
        self.paired = np.flatnonzero(parts.paired)
        pair, self.frame_differences = untwist_parts(pair, self.paired)
        self.pair = pair
        self.frames = pair.frames.astype(np.float32)
        inliers = ~find_outliers(pair, parts, keys)
        self.inpaint = Inpainting(pair.target, pair.match.confidence * inliers)
        self.contacts = Contacts(pair, inliers)
        self.jaws = find_jaws(pair, asked)
        self.interpolate = _choose_interpolation(pair)

    def __call__(self, offsets: np.ndarray) -> np.ndarray:
        """(target vertices, 3) from a key's (source vertices, 3) offsets."""
        on_source = self.interpolate(offsets).astype(np.float32, copy=False)
        moving = np.flatnonzero(lengths(on_source))
        on_target = np.zeros_like(on_source)
        on_target[moving] = matvec(self.frames[moving], on_source[moving])
        if len(moving) and not self.pair.exact:
            self.contacts.close(on_source, on_target)
        on_target = self.parts.follow_body(self.inpaint(on_target))
        self._move_loose_parts(on_source, on_target)
        for jaw in self.jaws:
            on_target[jaw.vertices] = jaw(offsets)
        return on_target

    def _move_loose_parts(self, on_source: np.ndarray, on_target: np.ndarray) -> None:
        """Correct `on_target`: rigid parts move rigidly, and so does an eye whenever its counterpart does."""
        target, paired, rigid = self.pair.target, self.paired, self.rigid
        part = target.parts.of_vertex
        moves = on_source[paired]
        if moves.any():
            labels = part[paired]
            mean_moves = mean_by(labels, moves, target.parts.vertex_shares[paired], part.max() + 1)
            on_target[paired] += matvec(self.frame_differences, mean_moves[labels])
            residuals = moves - rigid_offsets(labels, self.pair.points[paired], moves)
            bending = np.bincount(labels, (residuals**2).sum(axis=1))
            motion = np.bincount(labels, (moves**2).sum(axis=1))
            rigid = np.append(rigid, paired[(bending < _RIGID_RESIDUAL * motion)[labels]])
        if on_target[rigid].any():
            on_target[rigid] = rigid_offsets(part[rigid], target.mesh.vertices[rigid], on_target[rigid])


def _choose_interpolation(pair: MatchedPair) -> Callable[[np.ndarray], np.ndarray]:
    """Cubic under a source that is much coarser, and otherwise linear."""
    used_vertices = np.count_nonzero(np.bincount(pair.source.parts.welded_index[pair.match.corners].ravel()))
    source_triangles = 2 * used_vertices
    if len(pair.target.mesh.triangles) > _DENSER * source_triangles and not pair.exact:
        return CubicInterpolation(pair)
    return pair.match.blend().astype(np.float32).dot
