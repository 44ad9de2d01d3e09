"""A picture of a match, drawn with rays, so that it needs no window, graphics driver or Blender."""

import numpy as np

from ..geometry.closest_points import Finder
from ..geometry.mesh import Mesh
from ..geometry.primitives import area_vectors, unit
from ..matching.correspondence import Correspondence

CAPTIONS = ("Source", "Target, matched", "Confidence")
PAPER = (244, 243, 241)
_CHECKS = 24  # along the source's longest side
_CONFIDENCE_COLOURS = np.array(
    [[0.85, 0.15, 0.1], [0.95, 0.8, 0.2], [0.2, 0.45, 0.85]]
)  # at a confidence of 0, 0.5 and 1
_LIGHT = unit(np.array([-0.35, 0.45, 1.0]))  # right, up, and towards the eye
_LYING = 0.5  # height against width and depth: a lower mesh is seen from above
_LONG = 1.5  # depth against width: a longer mesh, such as a quadruped, is seen from the side


def draw_match(match: Correspondence, source: Mesh, target: Mesh, size: int, backs: bool = False) -> np.ndarray:
    """(size, 3 * size, 3) bytes: a square for each of the `CAPTIONS`. With `backs`, a second row from behind."""
    source_view, target_view = _OrthographicView(source), _OrthographicView(target)
    matched = np.column_stack([match.carry(source.vertices), match.confidence])
    rows = []
    for side in (1, -1) if backs else (1,):
        seen, shade = source_view.render(source.vertices, size, side)
        first = _shade_square(_pattern(seen, source_view), shade)
        seen, shade = target_view.render(matched, size, side)
        confidence = np.stack(
            [np.interp(seen[:, 3], [0, 0.5, 1], channel) for channel in _CONFIDENCE_COLOURS.T], axis=1
        )
        second = _shade_square(_pattern(seen[:, :3], source_view), shade)
        rows.append(np.hstack([first, second, _shade_square(confidence, shade)]))
    return np.vstack(rows)


class _OrthographicView:
    """An orthographic view of a mesh's broad side: from the front or the side, or from above if it is lying down."""

    def __init__(self, mesh: Mesh) -> None:
        points = mesh.vertices[np.unique(mesh.triangles)]
        wide, deep, high = np.ptp(points, axis=0)
        if high < _LYING * min(wide, deep):
            right, up = 0, 1
        elif deep > _LONG * wide:
            right, up = 1, 2
        else:
            right, up = 0, 2
        self.axes = np.array([np.eye(3)[right], np.eye(3)[up], np.cross(np.eye(3)[right], np.eye(3)[up])])
        self.middle, self.extent = (points.min(axis=0) + points.max(axis=0)) / 2, np.array([wide, deep, high])
        self.finder = Finder(self.to_view(mesh.vertices), mesh.triangles)

    def to_view(self, points: np.ndarray) -> np.ndarray:
        """Right, up and towards the eye, within a cube of side 1."""
        return (points - self.middle) @ self.axes.T / self.extent.max()

    def render(self, values: np.ndarray, size: int, side: int) -> tuple[np.ndarray, np.ndarray]:
        """For each pixel: the vertices' values there, and the light, which is 0 off the mesh."""
        across, down = np.meshgrid(*[np.linspace(-0.54, 0.54, size)] * 2)
        origins = np.column_stack([side * across.ravel(), -down.ravel(), np.full(size * size, float(side))])
        hits = self.finder.hits(origins, np.tile([0.0, 0, -side], (len(origins), 1)))
        normals = unit(area_vectors(self.finder.vertices, hits.corners))
        shade = (0.5 + 0.5 * np.abs(normals @ (_LIGHT * [side, 1, side]))) * (hits.faces >= 0)
        return hits.interpolate(values), shade.reshape(size, size)


def _pattern(points: np.ndarray, source: _OrthographicView) -> np.ndarray:
    """A hue for each place on the source, in checks that show how the match stretches."""
    in_view = source.to_view(points)
    spread = np.maximum(np.abs(source.axes) @ source.extent / source.extent.max(), 1e-3)
    colours = 0.62 + 0.75 * (in_view / spread) @ np.array([[1.0, -0.3, -1], [0.5, -1, 0.7], [0.25, 0.25, 0.25]])
    # Off centre, so that a flat side of the mesh does not lie on a border between checks.
    checks = np.floor(in_view * _CHECKS + 0.37).sum(axis=1, keepdims=True) % 2
    return colours.clip(0.1, 1) * (1 - 0.25 * checks)


def _shade_square(colours: np.ndarray, shade: np.ndarray) -> np.ndarray:
    lit = 255 * colours.reshape(*shade.shape, 3) * shade[..., None]
    return np.where(shade[..., None] > 0, lit, PAPER).astype(np.uint8)
