"""Plan the resampling of the source's images into the target's UVs, and wire the new materials up."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ...core.transfer.textures.baking import Bake, UvAtlas
from ...core.transfer.textures.sampling import Texture, Tiles
from ...core.transfer.textures.texels import Layout
from ..scene.arrays import read_floats
from ..scene.character import Character, Part
from ..scene.images import new_image, read_image
from ..scene.materials import Materials, assign
from ..scene.nodes import all_nodes, image_nodes, is_normal_map, lookup, purpose
from ..scene.uv_maps import add_map, map_key, render_with, rendered_map, smart_project
from ..scene.vertex_paint import paint_nodes, read_paint, replace_paint

_DENSER = 2  # paint on this many times the target's vertices would be lost on them


@dataclass(frozen=True)
class Canvas:
    """Objects of the target that share one set of new images."""

    parts: list[Part]
    atlas: UvAtlas
    new_uvs: np.ndarray | None = None  # (corners, 2) for one object whose own would not do


@dataclass(frozen=True)
class BakePlan:
    canvases: list[Canvas]
    bakes: list[Bake]
    originals: list[tuple[str, Any]]  # for each bake, what it is for, and an image that it is made from, if any
    wiring: dict[int, list[int]]  # for each material, the bake of each of its image nodes
    painted: tuple[int, ...] = ()  # or the materials that get the one bake, of paint


def plan_baking(materials: Materials, target: Character) -> BakePlan | None:
    """None if there are no images."""
    pixels, wiring = cache(read_image), dict[int, list[int]]()
    bakes: dict[tuple, dict[int, Texture]] = {}
    originals: list[tuple[str, Any]] = []
    for index, (material, owner) in enumerate(zip(materials.materials, materials.owners, strict=True)):
        own: dict[tuple, tuple] = {}
        for node in image_nodes(material.node_tree) if material and owner.data.uv_layers else []:
            image = node.image
            name, placement = lookup(node.inputs["Vector"]) or ("", np.eye(2, 3))
            how = (
                map_key(owner.data, name),
                placement,
                node.extension,
                node.interpolation == "Closest",
                is_normal_map(node),
            )
            texture = Texture(pixels(image), image.source == "TILED", *how)
            same = image, repr(how)
            kind = purpose(node), image.colorspace_settings.name, image.alpha_mode, image.depth, texture.is_normal_map
            key = own.setdefault(same, (*kind, sum(other[:-1] == kind for other in own.values())))
            if key not in bakes:
                originals.append((kind[0], image))
            bakes.setdefault(key, {})[index] = texture
            wiring.setdefault(index, []).append(list(bakes).index(key))
    return BakePlan(_plan_canvases(target), [Bake(one) for one in bakes.values()], originals, wiring) if bakes else None


def plan_painting(materials: Materials, source: Character, target: Character, always: bool) -> BakePlan | None:
    """None if there is no paint. Unless `always`, also if it is not shown, or the target's vertices can hold it."""
    owned = enumerate(zip(materials.materials, materials.owners, strict=True))
    shown = [index for index, (material, owner) in owned if not material or paint_nodes(material, owner.data)]
    if not (always or (shown and source.count("POINT") > _DENSER * target.count("POINT"))):
        return None
    if (paint := read_paint(source)) is None:
        return None
    painted = tuple(shown or range(len(materials.materials)))
    return BakePlan(_plan_canvases(target), [Bake({}, paint)], [("Base Color", None)], {}, painted)


def write_textures(baking: BakePlan, images: list[list[Tiles]], materials: Materials, of_faces: np.ndarray) -> None:
    for canvas, results in zip(baking.canvases, images, strict=True):
        name = canvas.parts[0].object.name
        new = [
            new_image(f"{name} {use}", tiles, like)
            for tiles, (use, like) in zip(results, baking.originals, strict=True)
        ]
        used = np.unique(np.concatenate([of_faces[part.spans["FACE"]] for part in canvas.parts]))
        copies = list(materials.materials)
        for index in set(used) & set(baking.wiring):
            copies[index] = _rewire(copies[index], [new[bake] for bake in baking.wiring[index]], name)
        for index in set(used) & set(baking.painted):
            copies[index] = replace_paint(copies[index], materials.owners[index].data, new[0], name)
        for part in canvas.parts:
            if canvas.new_uvs is not None:
                render_with(part, add_map(part, "Baked", canvas.new_uvs))
            assign(part, copies, of_faces)


def _rewire(material: Any, images: list[Any], name: str) -> Any:
    """A copy that looks the new images up by the map for rendering."""
    copy = material.copy()
    copy.name = f"{material.name} ({name})"
    for node, image in zip(image_nodes(copy.node_tree, own_groups=True), images, strict=True):
        node.image, node.extension = image, "EXTEND"
        for link in node.inputs["Vector"].links:
            node.id_data.links.remove(link)
    for node in all_nodes(copy.node_tree):
        if node.type == "NORMAL_MAP":
            node.uv_map = ""
    return copy


def _plan_canvases(target: Character) -> list[Canvas]:
    """One for all the objects if their UVs keep out of each other's way, and otherwise one each."""
    parts, corners = [part for part in target if part.data.polygons], target.polygons.triangle_corners
    uvs = np.zeros((target.count("CORNER"), 2))
    for part in parts:
        if layer := rendered_map(part.data):
            uvs[part.spans["CORNER"]] = read_floats(layer.uv, "vector", 2)

    def atlas(members: list[Part]) -> UvAtlas:
        triangles = np.concatenate([np.arange(len(corners))[part.spans["TRIANGLE"]] for part in members])
        return UvAtlas(triangles, uvs[corners[triangles]])

    if len(parts) > 1 and all(part.data.uv_layers for part in parts) and Layout(atlas(parts).uvs).can_take_a_bake():
        return [Canvas(parts, atlas(parts))]
    canvases = []
    for part in parts:
        new = None if Layout(atlas([part]).uvs).can_take_a_bake() else smart_project(part)
        if new is not None:
            uvs[part.spans["CORNER"]] = new
        canvases.append(Canvas([part], atlas([part]), new))
    return canvases
