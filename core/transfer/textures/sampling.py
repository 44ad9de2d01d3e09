"""Sample an image as a shader would."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

Tiles = dict[tuple[int, int], np.ndarray]  # (height, width, 4), bottom row first: bytes, or float32


@dataclass(frozen=True, eq=False)
class Texture:
    """An image, and how a material looks it up."""

    tiles: Tiles
    tiled: bool = False  # UDIM: each tile covers its own square and no other
    uv_map: str = ""
    placement: np.ndarray = field(default_factory=lambda: np.eye(2, 3))  # the affine map from UVs to the image
    extension: Literal["REPEAT", "EXTEND", "CLIP", "MIRROR"] = "REPEAT"
    nearest: bool = False
    is_normal_map: bool = False  # in tangent space

    def side(self) -> int:
        return max(max(pixels.shape[:2]) for pixels in self.tiles.values())

    def is_bytes(self) -> bool:
        return all(pixels.dtype == np.uint8 for pixels in self.tiles.values())

    def sample(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """(n, 4) float32, on the image's own scale: 0 to 255 for bytes."""
        if not np.array_equal(self.placement, np.eye(2, 3)):
            u, v = (a * u + b * v + c for a, b, c in self.placement.tolist())
        if not self.tiled:
            return self._sample_tile(self.tiles[0, 0], u, v, self.extension)
        colours, corners = np.zeros((len(u), 4), np.float32), np.array(list(self.tiles), np.float32)
        # The nearest tile, as a point on an island's boundary may round to just outside its own.
        own = np.argmin([np.maximum(np.abs(u - x - 0.5), np.abs(v - y - 0.5)) for x, y in corners], axis=0)
        for index, (pixels, (x, y)) in enumerate(zip(self.tiles.values(), corners, strict=True)):
            rows = np.flatnonzero(own == index)
            colours[rows] = self._sample_tile(pixels, u[rows] - x, v[rows] - y, "EXTEND")
        return colours

    def _sample_tile(self, pixels: np.ndarray, u: np.ndarray, v: np.ndarray, extension: str) -> np.ndarray:
        height, width = pixels.shape[:2]
        # One texel as one item, which is far quicker to gather than a row of four.
        items = np.ascontiguousarray(pixels).reshape(-1, 4).view(np.uint32 if pixels.dtype == np.uint8 else complex)

        def texels(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            return items[:, 0].take(rows + columns).view(pixels.dtype).reshape(-1, 4).astype(np.float32, copy=False)

        x, y = u * width - (not self.nearest) / 2, v * height - (not self.nearest) / 2
        left, low = np.floor(x), np.floor(y)
        columns = [_wrap_indices(left.astype(np.int32) + step, width, extension) for step in (0, 1)]
        rows = [width * _wrap_indices(low.astype(np.int32) + step, height, extension) for step in (0, 1)]
        if self.nearest:
            colours = texels(rows[0], columns[0])
        else:
            across, up = (np.repeat(share.astype(np.float32), 4).reshape(-1, 4) for share in (x - left, y - low))
            below, above = (_lerp(texels(row, columns[0]), texels(row, columns[1]), across) for row in rows)
            colours = _lerp(below, above, up)
        if extension == "CLIP":
            colours[(u < 0) | (u > 1) | (v < 0) | (v > 1)] = 0
        return colours


def _lerp(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    """In place of `second`."""
    second -= first
    second *= share
    second += first
    return second


def _wrap_indices(indices: np.ndarray, count: int, extension: str) -> np.ndarray:
    if not len(indices) or (indices.min() >= 0 and indices.max() < count):
        return indices
    if extension == "REPEAT":
        return indices % count
    if extension == "MIRROR":
        return np.minimum(indices % (2 * count), (-1 - indices) % (2 * count))
    return indices.clip(0, count - 1)
