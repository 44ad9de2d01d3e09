"""Resample the source's images into the target's own UVs, texel by texel through the match, whatever the pose."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from ...geometry.polygons import Polygons
from ...geometry.primitives import matvec, side_lengths, sum_by, unit
from ...geometry.surface_points import SurfacePoints
from ...options.image_limits import check_new_images, check_texture_size
from ..pair import Pair
from .sampling import Texture, Tiles
from .texels import Layout, texel_bands

SMALLEST = 1024  # for a palette of a few texels, which says nothing of the detail that the result needs
_PALETTE = 128
_LARGEST = 4096  # that an image is enlarged to


@dataclass(frozen=True)
class Bake:
    """One new image. Several materials share it where they use theirs for the same thing, such as base colour."""

    textures: Mapping[int, Texture]  # by the source's material
    paint: np.ndarray | None = None  # or else linear colours on the source's corners, (triangles, 3, 4)


@dataclass(frozen=True)
class Atlas:
    """Triangles of the target that share one UV space."""

    triangles: np.ndarray
    uvs: np.ndarray  # (those triangles, 3, 2)


def baked(
    pair: Pair, atlas: Atlas, bakes: list[Bake], uv_maps: Mapping[str, np.ndarray], materials: np.ndarray, size: int = 0
) -> list[Tiles]:
    """`uv_maps` are the source's (triangles, 3, 2), and `materials` is each source triangle's."""
    layout, results = Layout(atlas.uvs), [Tiles() for _ in bakes]
    check_texture_size(size)
    sides = [size or _side(pair, atlas, bake, uv_maps, materials) for bake in bakes]
    check_new_images(sides, len(layout.tiles()))
    batches: dict[tuple, list[int]] = {}  # those that can share one pass over the texels
    for index, (bake, side) in enumerate(zip(bakes, sides, strict=True)):
        if bake.paint is not None:
            results[index] = _painted(pair, atlas, layout, bake.paint, side)
            continue
        turned = any(texture.is_normal_map for texture in bake.textures.values())
        names = tuple(sorted((material, texture.uv_map) for material, texture in bake.textures.items()))
        batches.setdefault((side, turned, names), []).append(index)

    for (side, turned, names), members in batches.items():
        uvs = uv_maps[names[0][1]].copy()
        for material, name in names:
            uvs[materials == material] = uv_maps[name][materials == material]
        lookup = _Lookup(pair, atlas, uvs, materials, turned)
        tolerance = np.array([0.5 / side] * 2 + [0.05] * 3 * turned + [0.01])
        for tile in layout.tiles():
            for index in members:
                is_bytes = all(texture.is_bytes() for texture in bakes[index].textures.values())
                results[index][tile] = np.zeros((side, side, 4), np.uint8 if is_bytes else np.float32)
            labels = np.zeros((side, side), np.int16)
            for rows, band in texel_bands(layout, tile, side, lookup, tolerance):
                labels[rows] = np.rint(band[-1])
                for row in range(0, band.shape[1], 8):  # a few rows at a time stay in the processor's cache
                    values = band[:, row : row + 8].reshape(len(band), -1)
                    for index in members:
                        _paint(results[index][tile][rows][row : row + 8].reshape(-1, 4), bakes[index], values)
            for index in members:
                if set(np.unique(materials)) - set(bakes[index].textures):
                    _spread(results[index][tile], np.isin(labels, list(bakes[index].textures)))
    return results


def _painted(pair: Pair, atlas: Atlas, layout: Layout, paint: np.ndarray, side: int) -> Tiles:
    """As sRGB bytes."""

    def lookup(points: SurfacePoints) -> np.ndarray:
        on_source = _on_source(pair, atlas, points)
        colours = _blend(on_source.barycentric, paint[on_source.faces]).clip(0, 1)
        linear = colours[:, :3]
        encoded = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
        return np.column_stack([encoded, colours[:, 3], np.zeros(len(points))])

    tiles = {tile: np.zeros((side, side, 4), np.uint8) for tile in layout.tiles()}
    for tile, pixels in tiles.items():
        # No tolerance at all: a stroke can pass between the points of the lattice.
        for rows, band in texel_bands(layout, tile, side, lookup, np.full(5, -1)):
            pixels[rows] = np.moveaxis(255 * band[:4] + 0.5, 0, 2)
    return tiles


def _side(pair: Pair, atlas: Atlas, bake: Bake, uv_maps: Mapping[str, np.ndarray], materials: np.ndarray) -> int:
    """The original's size, doubled once or twice if the target's UVs give less room to something, such as an eye.

    Paint gets at least four texels for each of the source's vertices.
    """
    if bake.paint is not None:
        return int(np.clip(2 ** np.ceil(np.log2(4 * len(pair.source.mesh.vertices)) / 2), SMALLEST, _LARGEST))
    side = max(texture.side() for texture in bake.textures.values())
    if side < _PALETTE:
        return SMALLEST
    corners = pair.target.mesh.triangles[atlas.triangles]
    under = pair.under[pair.target.triangle_faces[atlas.triangles]]
    ours = side_lengths(uv_maps[next(iter(bake.textures.values())).uv_map][under]).sum(axis=1)
    ours /= side_lengths(pair.source.mesh.vertices[pair.source.mesh.triangles[under]]).sum(axis=1) + 1e-30
    shrinking = ours * side_lengths(pair.points[corners]).sum(axis=1) / (side_lengths(atlas.uvs).sum(axis=1) + 1e-30)
    shrinking *= np.isin(materials[under], list(bake.textures))
    doublings = np.clip(np.floor(np.log2(np.quantile(shrinking, 0.98) + 1e-30) + 0.25), 0, 2)
    return max(min(side * 2 ** int(doublings), _LARGEST), side)


def _paint(pixels: np.ndarray, bake: Bake, values: np.ndarray) -> None:
    labels = np.rint(values[-1])
    for material, texture in bake.textures.items():
        rows = slice(None) if (own := labels == material).all() else np.flatnonzero(own)
        colours = texture.sample(values[0, rows], values[1, rows])
        full = 255 if texture.is_bytes() else 1
        if texture.is_normal_map:
            (cos, sin, hand), x, y = values[2:5, rows], colours[:, 0] - full / 2, colours[:, 1] - full / 2
            colours[:, 0], colours[:, 1] = full / 2 + cos * x - hand * sin * y, full / 2 + sin * x + hand * cos * y
        pixels[rows] = (colours + 0.5).clip(0, 255) if pixels.dtype == np.uint8 else colours / full


def _spread(pixels: np.ndarray, painted: np.ndarray) -> None:
    """A face has one material, but may reach over another that has no such image. Its own image must go on there."""
    step = max(len(pixels) // 1024, 1)
    if painted[::step, ::step].any():
        nearest = step * distance_transform_edt(~painted[::step, ::step], return_distances=False, return_indices=True)
        for row in np.flatnonzero(~painted.all(axis=1)):
            columns = np.flatnonzero(~painted[row])
            pixels[row, columns] = pixels[tuple(nearest[:, row // step, columns // step])]


class _Lookup:
    """For points of the atlas: the source's UV, how its tangents are turned if that is wanted, and its material."""

    def __init__(self, pair: Pair, atlas: Atlas, uvs: np.ndarray, materials: np.ndarray, turned: bool) -> None:
        self.pair, self.atlas, self.uvs, self.materials = pair, atlas, uvs, materials
        self.tangents = turned and (
            _tangents(pair.source, np.arange(len(uvs)), uvs),
            _tangents(pair.target, atlas.triangles, atlas.uvs),
        )

    def __call__(self, points: SurfacePoints) -> np.ndarray:
        triangles, weights, on_source = points.faces, points.barycentric, _on_source(self.pair, self.atlas, points)
        faces, shares = on_source.faces, on_source.barycentric
        columns = [_blend(shares, self.uvs[faces])]
        if self.tangents:
            ours, theirs = _blend(shares, self.tangents[0][faces]), _blend(weights, self.tangents[1][triangles])
            frames = _blend(weights, self.pair.frames[self.pair.target.mesh.triangles[self.atlas.triangles[triangles]]])
            (a, c), (b, d) = (matvec(theirs, matvec(frames, ours[:, axis])).T for axis in (0, 1))
            hand = np.where(a * d < b * c, -1, 1)
            columns += [unit(np.column_stack([a + hand * d, c - hand * b])), hand]
        return np.column_stack([*columns, self.materials[faces]])


def _on_source(pair: Pair, atlas: Atlas, points: SurfacePoints) -> SurfacePoints:
    """For points of the atlas."""
    on_target = SurfacePoints(pair.target.mesh.triangles, atlas.triangles[points.faces], points.barycentric)
    return pair.landed(on_target.interpolate(pair.points), on_target.nearest_vertices())


def _blend(weights: np.ndarray, corners: np.ndarray) -> np.ndarray:
    return np.einsum("nk,nk...->n...", weights, corners)


def _tangents(mesh: Polygons, triangles: np.ndarray, uvs: np.ndarray) -> np.ndarray:
    """(triangles, 3, 2, 3): at each corner the directions in which U and V grow, shared within an island."""
    vertices = mesh.parts.welded_triangles[triangles]
    sides, steps = (values[:, 1:] - values[:, :1] for values in (mesh.mesh.vertices[vertices], uvs))
    hand = np.sign(np.linalg.det(steps))
    adjugate = steps[:, ::-1, ::-1].swapaxes(1, 2) * [[1, -1], [-1, 1]]
    own = np.repeat(unit(hand[:, None, None] * adjugate @ sides).reshape(-1, 6), 3, axis=0)
    keys = np.column_stack([vertices.ravel(), np.rint(uvs.reshape(-1, 2) * 1e5), np.repeat(hand, 3)])
    place = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    along, across = sum_by(place, own, place.max() + 1)[place].reshape(-1, 2, 3).swapaxes(0, 1)
    along = unit(along)
    across = unit(across - along * (across * along).sum(axis=1, keepdims=True))
    return np.stack([along, across], axis=1).reshape(-1, 3, 2, 3)
