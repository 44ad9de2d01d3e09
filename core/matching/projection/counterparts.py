"""Small loose parts that both meshes have, such as eyes, teeth and buckles, go to each other whole."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ...analysis.shape import Shape
from ...geometry.primitives import areas, mean_by
from .placement import Placement

APART = 0.8  # how far apart two such parts' middles may be, in radii
UNLIKE = 0.35  # and the logs of their radii, and of the square roots of their areas


def with_counterparts(source: Shape, target: Shape, placement: Placement) -> tuple[Placement, np.ndarray]:
    """The placement with each such part laid over its counterpart, and for each vertex that part, or -1."""
    if not (source.surface.part.any() and target.surface.part.any()):
        return placement, np.full(len(placement.points), -1)
    source_parts, target_parts = _measures(source, source.points), _measures(target, placement.points)
    part, partner = target.surface.part_of_mesh, np.full(len(target_parts), -1)
    small = [np.unique(one.surface.part[one.surface.smallness > 0]) for one in (source, target)]
    if not all(map(len, small)):
        return placement, partner[part]
    nearest = small[0][cKDTree(source_parts[small[0]]).query(target_parts[small[1]])[1]]
    mutual = small[1][cKDTree(target_parts[small[1]]).query(source_parts[nearest])[1]] == small[1]
    a, b = source_parts[nearest], target_parts[small[1]]
    alike = (np.abs(np.log(a[:, 3:] / b[:, 3:])) < UNLIKE).all(axis=1)
    paired = mutual & alike & (np.linalg.norm(a[:, :3] - b[:, :3], axis=1) < APART * a[:, 3])
    partner[small[1][paired]] = nearest[paired]
    # What piecewise-rigid ICP has laid down is in place already.
    shifts = (source_parts[partner, :3] - target_parts[:, :3])[part] * ((partner[part] >= 0) * (1 - placement.rigid))[
        :, None
    ]
    return replace(placement, points=placement.points + shifts), partner[part]


def _measures(shape: Shape, points: np.ndarray) -> np.ndarray:
    """(parts, 5): each one's middle, its radius, and the square root of its area."""
    surface = shape.surface
    part, count = surface.part_of_mesh[surface.faces[:, 0]], surface.part.max() + 1
    weights, corners = areas(points, surface.faces) + 1e-30, points[surface.faces]
    middles = mean_by(part, corners.mean(axis=1), weights, count)
    spokes = corners - middles[part, None]
    squares = ((spokes**2).sum(axis=(1, 2)) + (spokes.sum(axis=1) ** 2).sum(axis=1)) / 12  # the mean over a triangle
    radii = np.sqrt(mean_by(part, squares[:, None], weights, count))
    return np.column_stack([middles, radii, np.sqrt(np.bincount(part, weights, count))]) + 1e-15
