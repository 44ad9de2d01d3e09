"""Small parts that both meshes have, such as eyes and a tongue, sit in the body round them and rotate as it does."""

import numpy as np
from scipy.spatial import cKDTree

from ...geometry.primitives import matvec, mean_by
from ...geometry.rotations import nearest_rotations
from ..loose_parts import vertex_masses
from ..pair import MatchedPair

_MOST_TWIST = np.radians(45)  # a part that is rotated further against the body is posed, as a doll's hand may be


def untwist_parts(pair: MatchedPair, paired: np.ndarray) -> tuple[MatchedPair, np.ndarray]:
    """The pair with the parts of these vertices untwisted, and for each the body's frame (3, 3) less its own.

    A match can twist a ball freely, and an eye would then look askew. The frames' difference is for a part's motion
    as a whole: a small tongue must drop as far as the jaw that it lies in.
    """
    if not len(paired):
        return pair, np.zeros((0, 3, 3))
    target = pair.target
    part, masses = target.parts.of_vertex[paired], vertex_masses(target)[paired]

    def mean(values: np.ndarray) -> np.ndarray:
        return mean_by(part, values.reshape(len(part), -1), masses, part.max() + 1)[part].reshape(values.shape)

    body = np.setdiff1d(target.parts.welded_triangles, paired)
    nearest = body[cKDTree(target.mesh.vertices[body]).query(target.mesh.vertices[paired])[1]]
    body_frames = mean(pair.frames[nearest])
    twists = nearest_rotations(body_frames.swapaxes(1, 2) @ mean(pair.frames[paired]))
    is_embedded = np.trace(twists, axis1=1, axis2=2) > 1 + 2 * np.cos(_MOST_TWIST)
    middles = mean(pair.points[paired])
    untwisted = middles + matvec(twists, pair.points[paired] - middles)
    rows = paired[is_embedded]
    match = pair.match.with_known(rows, pair.project(untwisted[is_embedded], rows))
    pair = MatchedPair(match, pair.source, target)
    return pair, is_embedded[:, None, None] * (body_frames - pair.frames[paired])
