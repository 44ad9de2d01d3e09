"""Where every vertex of the target has been brought to, before it is put down on the source."""

from dataclasses import dataclass

import numpy as np

from ...analysis.shape import Shape
from ...geometry.primitives import matvec
from ..registration.nonrigid_icp import Wrap


@dataclass(frozen=True)
class Placement:
    points: np.ndarray  # (target vertices, 3) in the source surface's space
    fitted: np.ndarray  # (target vertices,) whether each was laid on the source, and not just carried along
    landing: np.ndarray  # (source triangles,) those that the fitted vertices were laid on
    locked: np.ndarray  # (target vertices,) 0 to 1: whether the source has the very same surface there


def placed(source: Shape, target: Shape, wrap: Wrap) -> Placement:
    points = target.on_vertices(wrap.positions - matvec(wrap.linear, target.surface.skin.points))
    for axis in range(3):
        points += target.on_vertices(wrap.linear[:, :, axis]) * target.points[:, axis, None]
    surface, landing = source.surface, np.zeros(len(source.mesh.triangles), bool)
    landing[surface.parents[surface.visible[surface.node_of[surface.triangles]].any(axis=1)]] = True
    return Placement(
        points, target.surface.visible[target.surface.node_of_mesh], landing, target.on_vertices(wrap.locked)
    )
