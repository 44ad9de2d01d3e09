"""Resample the source's images into the target's own UVs, texel by texel through the match, whatever the pose."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from ...geometry.polygons import Polygons
from ...geometry.primitives import matvec, side_lengths, sum_by, unit
from ...geometry.surface_points import SurfacePoints
from ...options.image_limits import check_new_images, check_texture_size
from ..pair import MatchedPair
from ..uv.corners import uv_vertices
from .sampling import Texture, Tiles
from .texels import Layout, texel_bands

_SMALLEST = 1024  # for a palette of a few texels, which says nothing of the detail that the result needs
_PALETTE = 128  # texels: a smaller image is a palette
_LARGEST = 4096  # that an image is enlarged to
_MOST_DOUBLINGS = 2
_DETAIL_QUANTILE = 0.98  # of the triangles, whose detail is kept. The rest are slivers, which would ask for any size
_ROUNDING_UP = 0.25  # of a doubling: an image that is this near to needing one gets it
_TANGENT_TOLERANCE = 0.05  # radians that a normal map's rotation may be off by, where it is interpolated
_LABEL_TOLERANCE = 0.01  # so that no change of material is interpolated
_CACHED_ROWS = 8  # of texels that are sampled at a time, which stay in the CPU's cache


@dataclass(frozen=True)
class Bake:
    """One new image. Several materials share it where they use theirs for the same thing, such as base colour."""

    textures: Mapping[int, Texture]  # by the source's material
    paint: np.ndarray | None = None  # or else linear colours on the source's corners, (triangles, 3, 4)


@dataclass(frozen=True)
class UvAtlas:
    """Triangles of the target that share one UV space."""

    triangles: np.ndarray
    uvs: np.ndarray  # (those triangles, 3, 2)


def bake_atlas(
    pair: MatchedPair,
    atlas: UvAtlas,
    bakes: list[Bake],
    uv_maps: Mapping[str, np.ndarray],
    materials: np.ndarray,
    size: int = 0,
) -> list[Tiles]:
    """`uv_maps` are the source's (triangles, 3, 2), and `materials` is each source triangle's."""
    layout, results = Layout(atlas.uvs), [Tiles() for _ in bakes]
    check_texture_size(size)
    sides = [size or _choose_size(pair, atlas, bake, uv_maps, materials) for bake in bakes]
    check_new_images(sides, len(layout.tiles()))
    batches: dict[tuple, list[int]] = {}  # those that can share one pass over the texels
    for index, (bake, side) in enumerate(zip(bakes, sides, strict=True)):
        if bake.paint is not None:
            results[index] = _bake_paint(pair, atlas, layout, bake.paint, side)
            continue
        has_normals = any(texture.is_normal_map for texture in bake.textures.values())
        names = tuple(sorted((material, texture.uv_map) for material, texture in bake.textures.items()))
        batches.setdefault((side, has_normals, names), []).append(index)

    for (side, has_normals, names), members in batches.items():
        uvs = uv_maps[names[0][1]].copy()
        for material, name in names:
            uvs[materials == material] = uv_maps[name][materials == material]
        lookup = _Lookup(pair, atlas, uvs, materials, has_normals)
        tolerance = np.array([0.5 / side] * 2 + [_TANGENT_TOLERANCE] * 3 * has_normals + [_LABEL_TOLERANCE])
        for tile in layout.tiles():
            for index in members:
                is_bytes = all(texture.is_bytes() for texture in bakes[index].textures.values())
                results[index][tile] = np.zeros((side, side, 4), np.uint8 if is_bytes else np.float32)
            labels = np.zeros((side, side), np.int16)
            for rows, band in texel_bands(layout, tile, side, lookup, tolerance):
                labels[rows] = np.rint(band[-1])
                for row in range(0, band.shape[1], _CACHED_ROWS):
                    values = band[:, row : row + _CACHED_ROWS].reshape(len(band), -1)
                    for index in members:
                        _write_texels(
                            results[index][tile][rows][row : row + _CACHED_ROWS].reshape(-1, 4), bakes[index], values
                        )
            for index in members:
                if set(np.unique(materials)) - set(bakes[index].textures):
                    _dilate(results[index][tile], np.isin(labels, list(bakes[index].textures)))
    return results


def _bake_paint(pair: MatchedPair, atlas: UvAtlas, layout: Layout, paint: np.ndarray, side: int) -> Tiles:
    """As sRGB bytes."""

    def lookup(points: SurfacePoints) -> np.ndarray:
        on_source = _project_to_source(pair, atlas, points)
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


def _choose_size(
    pair: MatchedPair, atlas: UvAtlas, bake: Bake, uv_maps: Mapping[str, np.ndarray], materials: np.ndarray
) -> int:
    """The original's size, doubled once or twice if the target's UVs give less room to something, such as an eye.

    Paint gets at least four texels for each of the source's vertices.
    """
    if bake.paint is not None:
        return int(np.clip(2 ** np.ceil(np.log2(4 * len(pair.source.mesh.vertices)) / 2), _SMALLEST, _LARGEST))
    side = max(texture.side() for texture in bake.textures.values())
    if side < _PALETTE:
        return _SMALLEST
    corners = pair.target.mesh.triangles[atlas.triangles]
    source_triangles = pair.face_triangles[pair.target.triangle_faces[atlas.triangles]]
    source_uvs = uv_maps[next(iter(bake.textures.values())).uv_map][source_triangles]
    source_corners = pair.source.mesh.vertices[pair.source.mesh.triangles[source_triangles]]
    source_density = _perimeters(source_uvs) / (_perimeters(source_corners) + 1e-30)
    shrinking = source_density * _perimeters(pair.points[corners]) / (_perimeters(atlas.uvs) + 1e-30)
    shrinking *= np.isin(materials[source_triangles], list(bake.textures))
    needed = np.log2(np.quantile(shrinking, _DETAIL_QUANTILE) + 1e-30)
    doublings = np.clip(np.floor(needed + _ROUNDING_UP), 0, _MOST_DOUBLINGS)
    return max(min(side * 2 ** int(doublings), _LARGEST), side)


def _perimeters(corners: np.ndarray) -> np.ndarray:
    return side_lengths(corners).sum(axis=1)


def _write_texels(pixels: np.ndarray, bake: Bake, values: np.ndarray) -> None:
    labels = np.rint(values[-1])
    for material, texture in bake.textures.items():
        own = labels == material
        rows = slice(None) if own.all() else np.flatnonzero(own)
        colours = texture.sample(values[0, rows], values[1, rows])
        full = 255 if texture.is_bytes() else 1
        if texture.is_normal_map:
            cos, sin, hand = values[2:5, rows]
            x, y = colours[:, 0] - full / 2, colours[:, 1] - full / 2
            colours[:, 0] = full / 2 + cos * x - hand * sin * y
            colours[:, 1] = full / 2 + sin * x + hand * cos * y
        pixels[rows] = (colours + 0.5).clip(0, 255) if pixels.dtype == np.uint8 else colours / full


def _dilate(pixels: np.ndarray, painted: np.ndarray) -> None:
    """A face has one material, but may reach over another that has no such image. Its own image must go on there."""
    step = max(len(pixels) // 1024, 1)
    if painted[::step, ::step].any():
        nearest = step * distance_transform_edt(~painted[::step, ::step], return_distances=False, return_indices=True)
        for row in np.flatnonzero(~painted.all(axis=1)):
            columns = np.flatnonzero(~painted[row])
            pixels[row, columns] = pixels[tuple(nearest[:, row // step, columns // step])]


class _Lookup:
    """For points of the atlas: the source's UV, how its tangents are rotated if that is wanted, and its material."""

    def __init__(
        self, pair: MatchedPair, atlas: UvAtlas, uvs: np.ndarray, materials: np.ndarray, has_normals: bool
    ) -> None:
        self.pair, self.atlas, self.uvs, self.materials = pair, atlas, uvs, materials
        self.tangents = has_normals and (
            _tangents(pair.source, np.arange(len(uvs)), uvs),
            _tangents(pair.target, atlas.triangles, atlas.uvs),
        )

    def __call__(self, points: SurfacePoints) -> np.ndarray:
        triangles, weights = points.faces, points.barycentric
        on_source = _project_to_source(self.pair, self.atlas, points)
        faces, shares = on_source.faces, on_source.barycentric
        columns = [_blend(shares, self.uvs[faces])]
        if self.tangents:
            source_tangents = _blend(shares, self.tangents[0][faces])
            target_tangents = _blend(weights, self.tangents[1][triangles])
            frames = _blend(weights, self.pair.frames[self.pair.target.mesh.triangles[self.atlas.triangles[triangles]]])
            # The 2 by 2 map from the source's tangent plane to the target's, and then its nearest rotation.
            (a, c), (b, d) = (matvec(target_tangents, matvec(frames, source_tangents[:, axis])).T for axis in (0, 1))
            hand = np.where(a * d < b * c, -1, 1)
            columns += [unit(np.column_stack([a + hand * d, c - hand * b])), hand]
        return np.column_stack([*columns, self.materials[faces]])


def _project_to_source(pair: MatchedPair, atlas: UvAtlas, points: SurfacePoints) -> SurfacePoints:
    """For points of the atlas."""
    on_target = SurfacePoints(pair.target.mesh.triangles, atlas.triangles[points.faces], points.barycentric)
    return pair.project(on_target.interpolate(pair.points), on_target.nearest_vertices())


def _blend(weights: np.ndarray, corners: np.ndarray) -> np.ndarray:
    return np.einsum("nk,nk...->n...", weights, corners)


def _tangents(mesh: Polygons, triangles: np.ndarray, uvs: np.ndarray) -> np.ndarray:
    """(triangles, 3, 2, 3): at each corner the directions in which U and V grow, shared within an island."""
    vertices = mesh.parts.welded_triangles[triangles]
    sides, steps = (values[:, 1:] - values[:, :1] for values in (mesh.mesh.vertices[vertices], uvs))
    hand = np.sign(np.linalg.det(steps))
    adjugate = steps[:, ::-1, ::-1].swapaxes(1, 2) * [[1, -1], [-1, 1]]
    own = np.repeat(unit(hand[:, None, None] * adjugate @ sides).reshape(-1, 6), 3, axis=0)
    place = uv_vertices(vertices, uvs, np.repeat(hand, 3))
    along, across = sum_by(place, own, place.max() + 1)[place].reshape(-1, 2, 3).swapaxes(0, 1)
    along = unit(along)
    across = unit(across - along * (across * along).sum(axis=1, keepdims=True))
    return np.stack([along, across], axis=1).reshape(-1, 3, 2, 3)
