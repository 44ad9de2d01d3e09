"""Where every vertex of the target has been brought to, before it is projected onto the source."""

from dataclasses import dataclass

import numpy as np

from ...geometry.primitives import matvec
from ..registration.nonrigid_icp import Registration
from ..shape_pair import ShapePair


@dataclass(frozen=True)
class Placement:
    points: np.ndarray  # (target vertices, 3) in the source surface's space
    registered: np.ndarray  # (target vertices,) whether each was laid on the source, and not just carried along
    covered: np.ndarray  # (source triangles,) those that the registered vertices were laid on
    rigid: np.ndarray  # (target vertices,) 0 to 1: whether the source has the very same surface there


def place_vertices(pair: ShapePair, registration: Registration) -> Placement:
    """Each vertex goes through a blend of the affine maps of the fine clusters round it."""
    source, target, linear = pair.source.surface, pair.target, registration.linear
    points = target.on_vertices(registration.positions - matvec(linear, target.surface.outer.points))
    for axis in range(3):
        points += target.on_vertices(linear[:, :, axis]) * target.points[:, axis, None]
    covered = np.zeros(len(pair.source.mesh.triangles), bool)
    covered[source.parents[source.visible[source.fine_of[source.triangles]].any(axis=1)]] = True
    registered = target.surface.visible[target.surface.fine_of_mesh]
    return Placement(points, registered, covered, target.on_vertices(registration.rigid))
