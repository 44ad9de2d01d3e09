"""Figures modelled from rounded and boxy solids, blended into one skin."""

from dataclasses import dataclass

import igl
import numpy as np
from numpy.typing import ArrayLike

from ...core.geometry.primitives import area_vectors, unit
from .figure import Figure, smoothed, unlabelled
from .skeleton import MIRROR, ROLES, Skeleton, bones

_GRID_POINTS = 450_000


@dataclass(frozen=True)
class Solid:
    """A tapered capsule. Radii are (sideways, the other way across); for a solid along X, (front to back, up)."""

    bone: int
    start: np.ndarray
    end: np.ndarray
    start_radii: np.ndarray
    end_radii: np.ndarray

    def distance(self, points: np.ndarray, boxiness: float, thinnest: float) -> np.ndarray:
        """Roughly the signed distance from (..., 3) points. `boxiness` is 2 for round, and more for square."""
        length = np.linalg.norm(self.end - self.start) + 1e-9
        along = unit(self.end - self.start + [0, 0, 1e-9])
        first = np.eye(3)[int(abs(along[0]) > 0.9)]
        first = unit(first - along * (first @ along))
        local = (points - self.start) @ np.column_stack([first, np.cross(along, first), along])
        t = np.clip(local[..., 2] / length, 0, 1)
        wide, deep = (
            np.maximum(a + t * (b - a), thinnest) for a, b in zip(self.start_radii, self.end_radii, strict=True)
        )
        least = np.minimum(wide, deep)
        ratios = (local[..., 0] / wide, local[..., 1] / deep, (local[..., 2] - t * length) / least)
        return (sum(np.abs(ratio) ** boxiness for ratio in ratios) ** (1 / boxiness) - 1) * least


class SolidModel:
    """Solids gathered on a skeleton. What is added to a left limb, or off the middle, is mirrored."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton = skeleton
        self.solids: list[Solid] = []

    def add(self, role: str, start: ArrayLike, end: ArrayLike, start_radii: ArrayLike, end_radii: ArrayLike) -> None:
        start, end = np.array(start, float), np.array(end, float)
        radii = np.broadcast_to(start_radii, 2), np.broadcast_to(end_radii, 2)
        self.solids.append(Solid(bones(role, side=1)[0], start, end, *radii))
        if end[0]:
            self.solids.append(Solid(bones(role, side=-1)[0], start * MIRROR, end * MIRROR, *radii))

    def flesh(self, roles: tuple[str, ...], radii: list[ArrayLike]) -> None:
        """Cover a chain of bones, with radii at each joint."""
        for role, start, end in zip(roles, radii, radii[1:], strict=False):
            bone = bones(role, side=1)[0]
            self.add(role, self.skeleton.heads[bone], self.skeleton.tails[bone], start, end)

    def skin(self, boxiness: float, blend: float) -> Figure:
        """The outer surface. `blend` rounds each junction by that share of the added solid's radius."""
        reaches = np.array([1.6 * max(*solid.start_radii, *solid.end_radii) for solid in self.solids])[:, None]
        ends = np.array([[solid.start, solid.end] for solid in self.solids])
        lows, highs = ends.min(axis=1) - reaches, ends.max(axis=1) + reaches
        step = (np.prod(highs.max(axis=0) - lows.min(axis=0)) / _GRID_POINTS) ** (1 / 3)
        lows, highs = lows - 3 * step, highs + 3 * step
        origin = lows.min(axis=0)
        axes = [np.arange(low, high, step) for low, high in zip(origin, highs.max(axis=0), strict=True)]
        grid = np.stack(np.meshgrid(*axes[::-1], indexing="ij")[::-1], axis=-1)  # x runs fastest, as libigl wants
        field = np.full(grid.shape[:3], 1e3)
        for solid, low, high in zip(self.solids, (lows - origin) // step, (highs - origin) // step, strict=True):
            box = tuple(slice(int(a), int(b) + 1) for a, b in zip(low[::-1], high[::-1], strict=True))
            distance = solid.distance(grid[box], boxiness, step)
            width = blend * min(*solid.start_radii, *solid.end_radii) + 1e-9
            field[box] = np.minimum(field[box], distance) - np.maximum(width - abs(field[box] - distance), 0) ** 2 / (
                4 * width
            )
        vertices, triangles, _ = igl.marching_cubes(field.ravel(), grid.reshape(-1, 3), *map(len, axes), 0.0)
        if (area_vectors(vertices, triangles) * vertices[triangles[:, 0]]).sum() < 0:
            triangles = triangles[:, ::-1]
        nearest = np.argmin([solid.distance(vertices, boxiness, step) for solid in self.solids], axis=0)
        weights = np.eye(len(ROLES))[np.array([solid.bone for solid in self.solids])[nearest]]
        return unlabelled(smoothed(vertices, triangles, 1), triangles, smoothed(weights, triangles, 8), self.skeleton)
