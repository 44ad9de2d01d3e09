"""The UV maps, attributes and materials of an earlier transfer, which the next one takes back before it writes."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..scene.arrays import read_indices
from ..scene.attributes import attribute_values
from ..scene.character import Part
from ..scene.materials import own_materials
from ..scene.nodes import all_nodes, image_nodes, layer_setting
from ..scene.records import digest, read_record, read_settings, record, strip_number
from ..scene.transaction import Changes
from ..scene.vertex_paint import is_painted

_SEAMS = "uv_seam"
_OF_EVERY_NODE = set(bpy.types.Node.bl_rna.properties.keys()) - {"inputs", "outputs", "mute"}  # such as its place


@dataclass(frozen=True)
class Outdated:
    """Of one object. None of it has been edited since it was written."""

    layers: list[str]  # UV maps and attributes
    slots: int  # how many of the last material slots
    is_baked: bool  # whether those hold images that were made for it

    def own_materials(self, part: Part) -> list[Any]:
        return own_materials(part)[: len(part.data.materials) - self.slots]


def find_outdated(part: Part, has_maps: bool, attributes: Collection[str], sources: Collection[Any]) -> Outdated:
    """For a transfer that brings UV maps or not, and these attributes, from a source with these materials."""
    data, earlier = part.data, read_record(part.data, "materials")
    written, unedited = read_record(data, "layers"), _unedited_layers(data)
    rendered = [layer.name for layer in data.uv_layers if layer.active_render]
    slots, is_baked = _unedited_slots(part, earlier, sources), earlier.get("baked", False)
    if not is_baked and any(name in written and name not in unedited for name in rendered):
        slots = 0  # the artist has fitted the map to these materials

    # A map that somebody has painted or baked into must stay as it is.
    staying = own_materials(part)[: len(data.materials) - (0 if is_baked else slots)]
    trees = [material.node_tree for material in staying if material and image_nodes(material.node_tree)]
    used = {getattr(node, setting) for tree in trees for node in all_nodes(tree) if (setting := layer_setting(node))}
    used.update(rendered if trees else ())
    maps = [name for name in unedited if has_maps and name in data.uv_layers and name not in used]
    seams = [_SEAMS] * (_SEAMS in unedited and 0 < len(maps) == len(data.uv_layers))
    others = [name for name in unedited if name not in data.uv_layers and {name, strip_number(name)} & {*attributes}]
    return Outdated(maps + seams + others, slots, is_baked and slots > 0)


def has_own_appearance(target: Mapping[Part, Outdated]) -> bool:
    """Whether somebody has textured it, with images or with nodes, or painted it, or coloured its parts apart."""
    materials = {material for part, outdated in target.items() for material in outdated.own_materials(part) if material}
    nodes = (node for one in materials for node in all_nodes(one.node_tree))
    if len(materials) > 1 or any(node.type.startswith(("TEX_", "VERTEX_COLOR", "ATTRIBUTE")) for node in nodes):
        return True
    return any(not any(one.own_materials(part)) and is_painted(part.data, one.layers) for part, one in target.items())


def take_back_layers(part: Part, names: list[str]) -> None:
    for name in names:
        if name in part.data.uv_layers:
            part.data.uv_layers.remove(part.data.uv_layers[name])
        else:
            part.data.attributes.remove(part.data.attributes[name])


def take_back_materials(part: Part, slots: int, changes: Changes) -> None:
    for _ in range(slots):
        if material := part.data.materials.pop():
            nodes = list(all_nodes(material.node_tree))
            groups = [node.node_tree for node in nodes if node.type == "GROUP"]
            changes.discard(material, *groups, *(getattr(node, "image", None) for node in nodes))


def record_layers(part: Part, before: Collection[str]) -> None:
    """Those that the object did not have before."""
    data = part.data
    added = [one.name for one in data.attributes if one.name not in before and not one.name.startswith(".")]
    kept = {name: known for name, known in read_record(data, "layers").items() if name in before}
    record(data, "layers", kept | {name: _layer_digest(data, name) for name in added})


def record_materials(part: Part, slots: int, is_baked: bool) -> None:
    """The last few."""
    digests = [_material_digest(material) for material in own_materials(part)[-slots:]]
    record(part.data, "materials", {"slots": digests, "faces": _faces_digest(part), "baked": is_baked})


@contextmanager
def appearance_still_unedited(part: Part) -> Iterator[None]:
    """What was unedited before the block, which cuts the mesh, is so after it."""
    data, materials = part.data, read_record(part.data, "materials")
    layers, has_same_faces = _unedited_layers(data), materials.get("faces") == _faces_digest(part)
    yield
    record(data, "layers", read_record(data, "layers") | {name: _layer_digest(data, name) for name in layers})
    if has_same_faces:
        record(data, "materials", materials | {"faces": _faces_digest(part)})


def _unedited_layers(data: Any) -> list[str]:
    return [name for name, known in read_record(data, "layers").items() if known and _layer_digest(data, name) == known]


def _unedited_slots(part: Part, earlier: dict[str, Any], sources: Collection[Any]) -> int:
    """All or none. A material that the source has too is the source's, however it has been changed."""
    if not 0 < (count := len(earlier.get("slots", ()))) <= len(materials := own_materials(part)):
        return 0
    pairs = zip(materials[-count:], earlier["slots"], strict=True)
    is_same = all(
        (material and material in sources) or _material_digest(material) == known for material, known in pairs
    )
    return count if is_same and _faces_digest(part) == earlier["faces"] else 0


def _layer_digest(data: Any, name: str) -> str:
    return digest(attribute_values(data.attributes[name])) if name in data.attributes else ""


def _faces_digest(part: Part) -> str:
    """The same for any number of faces that all have one slot."""
    slots = read_indices(part.data.polygons, "material_index")
    return digest(len(part.data.materials), slots if len(np.unique(slots)) > 1 else slots[:1])


def _material_digest(material: Any) -> str:
    if material is None:
        return ""
    things: list[Any] = [material.diffuse_color[:]]
    for node in all_nodes(material.node_tree):
        links = [link.from_socket.path_from_id() for socket in node.inputs for link in socket.links]
        things.append((node.bl_idname, links, read_settings(node, 2, _OF_EVERY_NODE)))
        if image := getattr(node, "image", None):
            things += [image.is_dirty, *(one.packed_file.data for one in image.packed_files)]
    return digest(*things)
