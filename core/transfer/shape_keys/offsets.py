"""Shape keys: offsets that turn and scale with the surface."""

from collections.abc import Callable, Sequence

import numpy as np

from ...geometry.primitives import lengths, matvec, mean_by
from ...options.transfer import PartMode
from ..inpainting import Inpainting
from ..loose_parts import LooseParts
from ..pair import Pair
from ..rigidity import rigid_offsets
from .contacts import Contacts
from .cubic import Cubic
from .embedded_parts import seated
from .outliers import strays
from .teeth import jaws

_DENSER = 2.0  # with this many times the source's faces, the target would show its facets


class KeyCarrier:
    """Prepares once, for any number of keys."""

    def __init__(self, pair: Pair, parts: LooseParts, asked: np.ndarray, keys: Sequence[np.ndarray]) -> None:
        """`asked` (target vertices,) is the user's PartMode."""
        self.rigid, self.paired = np.flatnonzero(parts.mode == PartMode.RIGID), np.flatnonzero(parts.paired)
        pair, self.further = seated(pair, self.paired)
        self.pair, self.parts, self.frames = pair, parts, pair.frames.astype(np.float32)
        sound = ~strays(pair, parts, keys)
        self.filling, self.contacts = Inpainting(pair.target, pair.found.confidence * sound), Contacts(pair, sound)
        self.jaws = jaws(pair, asked)
        dense = len(pair.target.parts.welded_triangles) > _DENSER * 2 * np.count_nonzero(
            np.bincount(pair.source.parts.welded_index[pair.found.corners].ravel())
        )
        self.interpolated: Callable[[np.ndarray], np.ndarray] = (
            Cubic(pair) if dense and not pair.exact else pair.found.blend().astype(np.float32).dot
        )

    def __call__(self, offsets: np.ndarray) -> np.ndarray:
        """(target vertices, 3) from a key's (source vertices, 3) offsets."""
        ours = self.interpolated(offsets).astype(np.float32, copy=False)
        moving = np.flatnonzero(lengths(ours))
        theirs = np.zeros_like(ours)
        theirs[moving] = matvec(self.frames[moving], ours[moving])
        if len(moving) and not self.pair.exact:
            self.contacts.close(ours, theirs)
        theirs = self.parts.followed(self.filling(theirs))
        part, points = self.pair.target.parts.of_vertex, self.pair.target.mesh.vertices
        rigid = self.rigid
        if ours[self.paired].any():  # an eye that is matched with an eye turns rigidly whenever that one does
            rows, own = self.paired, ours[self.paired]
            middles = mean_by(part[rows], own, self.pair.target.parts.vertex_shares[rows], part.max() + 1)
            theirs[rows] += matvec(self.further, middles[part[rows]])
            misses = own - rigid_offsets(part[rows], self.pair.points[rows], own)
            bent, moved = (np.bincount(part[rows], (one**2).sum(axis=1)) for one in (misses, own))
            rigid = np.append(rigid, rows[(bent < 0.01 * moved)[part[rows]]])
        if theirs[rigid].any():
            theirs[rigid] = rigid_offsets(part[rigid], points[rigid], theirs[rigid])
        for jaw in self.jaws:
            theirs[jaw.vertices] = jaw(offsets)
        return theirs
