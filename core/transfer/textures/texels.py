"""Where each texel of the target's UV map lies on the source.

The map is evaluated on a lattice and interpolated between. Only blocks that a seam crosses are done texel by texel.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ...geometry.closest_points import Finder
from ...geometry.primitives import areas
from ...geometry.surface_points import SurfacePoints

BLOCK = 8  # texels between the lattice's points. More are quicker, but leave more texels to be done singly at a seam
MARGIN = 16  # texels round each island that are exact; further out the image is filled roughly
_BAND = 16  # rows of blocks at a time, which keeps the work in the CPU's cache
_LEAST_UNWRAPPED = 0.9  # the share of triangles that must have an area in a layout that is baked into
_OVERLAP_SAMPLES = 4000
_MOST_OVERLAP = 0.005  # the share of those that may be found in another triangle

# From the layout's triangles and weights (n, 3) to values (n, d). The last is a label, which is never interpolated.
Lookup = Callable[[SurfacePoints], np.ndarray]


class Layout:
    """Triangles in UV space."""

    def __init__(self, uvs: np.ndarray) -> None:
        self.flat = np.pad(uvs.reshape(-1, 2), ((0, 0), (0, 1)))
        self.triangles = np.arange(len(self.flat)).reshape(-1, 3)
        self.areas = areas(self.flat, self.triangles)
        self.finder = Finder(self.flat, self.triangles)
        self.middles = uvs.mean(axis=1)

    def tiles(self) -> list[tuple[int, int]]:
        """The unit squares that it uses: more than one for UDIMs."""
        return [(u, v) for u, v in np.unique(np.floor(self.middles[self.areas > 0]).astype(int), axis=0).tolist()]

    def can_take_a_bake(self) -> bool:
        """Whether it gives each place of the surface a place of its own, on tiles that an image can have."""
        tiles = self.tiles()
        if (self.areas > 0).mean() < _LEAST_UNWRAPPED or not all(0 <= u < 10 and 0 <= v < 100 for u, v in tiles):
            return False
        # A point that lies in two triangles is found in the other one about half the time.
        rows = np.random.default_rng(0).choice(len(self.areas), _OVERLAP_SAMPLES, p=self.areas / self.areas.sum())
        points = np.einsum("k,nkd->nd", [0.3, 0.33, 0.37], self.flat[self.triangles[rows]])
        return bool((self.finder.search(points)[0] != rows).mean() < _MOST_OVERLAP)

    def at(self, uvs: np.ndarray) -> tuple[SurfacePoints, np.ndarray]:
        """For positions (n, 2): the closest point of the layout, and the distance to it."""
        positions = np.pad(uvs, ((0, 0), (0, 1)))
        closest = self.finder.locate(positions)
        return closest, np.linalg.norm(closest.interpolate(self.flat) - positions, axis=1)


def texel_bands(
    layout: Layout, tile: tuple[int, int], size: int, lookup: Lookup, tolerance: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """The values (d, rows, size) of each band of a square image's rows, bottom first.

    `tolerance` (d,) is how far interpolation may be off.
    """

    def evaluate(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points, distance = layout.at((np.column_stack([x.ravel(), y.ravel()]) + 0.5) / size + tile)
        return lookup(points).T.reshape(-1, *x.shape).astype(np.float32), distance.reshape(x.shape) * size

    blocks = -(-size // BLOCK)
    marks, steps = BLOCK * np.arange(blocks + 1), np.arange(BLOCK, dtype=np.float32) / BLOCK
    lattice, distance = evaluate(*np.meshgrid(marks, marks))
    rough = _find_rough_blocks(lattice, tolerance)
    near = distance[:-1, :-1] < MARGIN + BLOCK

    for start in range(0, blocks, _BAND):
        part = lattice[:, start : start + _BAND + 1]
        wide = (part[..., :-1, None] + np.diff(part, axis=2)[..., None] * steps).reshape(*part.shape[:2], -1)
        band = wide[:, :-1, None] + np.diff(wide, axis=1)[:, :, None] * steps[:, None]
        band = band.reshape(len(part), -1, BLOCK, blocks, BLOCK)
        row, column = np.nonzero(rough[start : start + _BAND] & ~near[start : start + _BAND])
        band[:, row, :, column] = part[:, row, column].T[..., None, None]
        row, column = np.nonzero(rough[start : start + _BAND] & near[start : start + _BAND])
        if len(row):
            x, y = np.meshgrid(np.arange(BLOCK), np.arange(BLOCK))
            exact = evaluate(x + BLOCK * column[:, None, None], y + BLOCK * (start + row[:, None, None]))[0]
            band[:, row, :, column] = exact.swapaxes(0, 1)
        rows = slice(BLOCK * start, min(BLOCK * (start + _BAND), size))
        yield rows, band.reshape(len(part), -1, BLOCK * blocks)[:, : rows.stop - rows.start, :size]


def _find_rough_blocks(lattice: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
    """(blocks, blocks) where interpolation is wrong: the lattice bends or twists there, and a seam does both."""
    low, high = lattice[:, :-1], lattice[:, 1:]
    bend = np.abs(high[..., 1:] - high[..., :-1] - low[..., 1:] + low[..., :-1])
    across, up = (np.abs(np.diff(np.pad(lattice, [(0, 0), (1, 1), (1, 1)], "edge"), 2, axis=axis)) for axis in (2, 1))
    across, up = across[:, 1:-2], up[:, :, 1:-2]
    bend = np.maximum(bend, np.minimum(across[..., :-1], across[..., 1:]) / 2)
    bend = np.maximum(bend, np.minimum(up[:, :-1], up[:, 1:]) / 2)
    labels = lattice[-1]
    rough = (bend > 4 * tolerance[:, None, None]).any(axis=0)
    rough |= (labels[:-1, :-1] != labels[1:, 1:]) | (labels[1:, :-1] != labels[:-1, 1:])
    for edge in (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]):  # where a bend cannot be seen from both sides
        rough[edge] = True
    return rough
