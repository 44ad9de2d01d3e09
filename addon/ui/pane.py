"""One character in the side-by-side view: where it is on the screen, and what is under the cursor."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ...core.geometry.closest_points import Finder
from ...core.geometry.surface_points import SurfacePoint


@dataclass(eq=False)
class Pane:
    """It is seen without perspective, rotated as the viewport is, in a box of the region."""

    name: str
    vertices: np.ndarray
    triangles: np.ndarray
    values: np.ndarray  # (vertices, 3) for the shader
    markers: dict[str, SurfacePoint] = field(default_factory=dict)
    box: np.ndarray = field(default_factory=lambda: np.array([0.0, 0, 1, 1]))  # left, bottom, width and height
    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))  # from the world to the view
    batch: Any = None

    def __post_init__(self) -> None:
        self.frame()

    def frame(self) -> None:
        low, high = self.vertices.min(axis=0), self.vertices.max(axis=0)
        self.centre, self.zoom, self.extent = (low + high) / 2, 1.0, high - low

    @property
    def scale(self) -> float:
        """Pixels for each unit."""
        return self.zoom * 0.85 * min(self.box[2] / (self.extent[:2].max() + 1e-30), self.box[3] / self.extent.max())

    @property
    def depth(self) -> float:
        return 2 * float(np.linalg.norm(self.extent))

    def matrix(self, width: int, height: int) -> np.ndarray:
        """(4, 4) to the clip space of a region."""
        scales = np.array([2 * self.scale / width, 2 * self.scale / height, -1 / self.depth])
        middle = np.append(2 * self._middle() / [width, height] - 1, 0)
        linear = scales[:, None] * self.rotation
        return np.vstack([np.column_stack([linear, middle - linear @ self.centre]), [0, 0, 0, 1]])

    def holds(self, pixel: np.ndarray) -> bool:
        return bool(((pixel >= self.box[:2]) & (pixel < self.box[:2] + self.box[2:])).all())

    def position(self, point: SurfacePoint) -> np.ndarray:
        return np.array(point.barycentric) @ self.vertices[self.triangles[point.triangle]]

    def pixel(self, position: np.ndarray) -> np.ndarray:
        return self._middle() + self.scale * (self.rotation @ (position - self.centre))[:2]

    def under(self, pixel: np.ndarray) -> SurfacePoint | None:
        origin = self.centre + np.append((pixel - self._middle()) / self.scale, self.depth) @ self.rotation
        (hit,) = self._finder.hits(origin[None], -self.rotation[2:])
        return hit if hit.triangle >= 0 else None

    def is_hidden(self, position: np.ndarray) -> bool:
        front = self.under(self.pixel(position))
        return bool(front and np.linalg.norm(self.position(front) - position) > 0.002 * self.depth)

    def magnify(self, factor: float, pixel: np.ndarray) -> None:
        """About the point under the cursor, which also becomes the depth that the view orbits about."""
        offset = (pixel - self._middle()) / self.scale
        self.zoom = float(np.clip(self.zoom * factor, 0.3, 200))
        self.centre = self.centre + (offset - (pixel - self._middle()) / self.scale) @ self.rotation[:2]
        if factor > 1 and (point := self.under(pixel)):
            self.centre += self.rotation[2] * (self.rotation[2] @ (self.position(point) - self.centre))

    def drag(self, pixels: np.ndarray) -> None:
        self.centre = self.centre - pixels / self.scale @ self.rotation[:2]

    def _middle(self) -> np.ndarray:
        return self.box[:2] + self.box[2:] / 2

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.vertices, self.triangles)
