"""Small parts that both meshes have, such as eyes and a tongue, sit in the skin round them and turn as it does."""

import numpy as np
from scipy.spatial import cKDTree

from ...geometry.primitives import matvec, mean_by
from ...geometry.rotations import nearest_rotations
from ..pair import Pair

_MOST_TWIST = np.radians(45)  # a part that is turned further against the skin is posed, as a doll's hand may be


def seated(pair: Pair, paired: np.ndarray) -> tuple[Pair, np.ndarray]:
    """The pair with the parts of these vertices untwisted, and for each the skin's frame (3, 3) less its own.

    A match can twist a ball freely, and an eye would then look askew. The frames' difference is for a part's motion
    as a whole: a small tongue must drop as far as the jaw that it lies in.
    """
    if not len(paired):
        return pair, np.zeros((0, 3, 3))
    points, skin = pair.target.mesh.vertices, np.setdiff1d(pair.target.parts.welded_triangles, paired)
    part, areas = pair.target.parts.of_vertex[paired], pair.target.parts.vertex_shares[paired] + 1e-12

    def mean(values: np.ndarray) -> np.ndarray:
        return mean_by(part, values.reshape(len(part), -1), areas, part.max() + 1)[part].reshape(values.shape)

    around = mean(pair.frames[skin[cKDTree(points[skin]).query(points[paired])[1]]])
    twists = nearest_rotations(around.swapaxes(1, 2) @ mean(pair.frames[paired]))
    sits = np.trace(twists, axis1=1, axis2=2) > 1 + 2 * np.cos(_MOST_TWIST)
    middles, rows = mean(pair.points[paired]), paired[sits]
    untwisted = pair.landed((middles + matvec(twists, pair.points[paired] - middles))[sits], rows)
    pair = Pair(pair.found.with_known(rows, untwisted), pair.source, pair.target)
    return pair, sits[:, None, None] * (around - pair.frames[paired])
