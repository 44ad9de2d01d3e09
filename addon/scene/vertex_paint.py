"""A sculpt's paint is on its vertices, and a coarser mesh can hold it only as an image."""

from collections.abc import Collection
from typing import Any

import bpy
import numpy as np

from .arrays import read, read_indices
from .character import Character
from .nodes import all_nodes, layer_setting

_ONE_GREY = 0.02  # the spread of the channels, over all vertices


def read_paint(source: Character) -> np.ndarray | None:
    """(triangles, 3, 4) linear, from each object's colours for rendering; white where it has none."""
    if not any(map(_paint_of, (part.data for part in source))):
        return None
    colours = np.ones((len(source.mesh.triangles), 3, 4), np.float32)
    for part in source:
        if layer := _paint_of(part.data):
            rows = read_indices(part.data.loop_triangles, "vertices" if layer.domain == "POINT" else "loops", 3)
            colours[part.spans["TRIANGLE"]] = read(layer.data, "color", 4, np.float32)[rows]
    return colours


def is_painted(data: Any, but: Collection[str] = ()) -> bool:
    """Whether its vertices have colours. The one grey that exporters fill in is none."""
    if not (layer := _paint_of(data)) or not len(layer.data) or layer.name in but:
        return False
    return bool(np.ptp(read(layer.data, "color", 4, np.float32)[:, :3]) > _ONE_GREY)


def paint_nodes(material: Any, data: Any, own_groups: bool = False) -> list[Any]:
    """The material's nodes that show the mesh's paint."""
    if not (material and (layer := _paint_of(data))):
        return []
    nodes = [node for node in all_nodes(material.node_tree, own_groups) if node.type in ("VERTEX_COLOR", "ATTRIBUTE")]
    names = [getattr(node, layer_setting(node) or "") or layer.name * (node.type != "ATTRIBUTE") for node in nodes]
    return [node for node, name in zip(nodes, names, strict=True) if name == layer.name]


def replace_paint(material: Any, data: Any, image: Any, name: str) -> Any:
    """A copy that shows the image in place of the paint; or a plain new material, if that one does not show it."""
    if paint_nodes(material, data):
        copy = material.copy()
        copy.name = f"{material.name} ({name})"
        for old in paint_nodes(copy, data, own_groups=True):
            tree = old.id_data
            node = _image_node(tree, image, old.location)
            for link in [link for output in old.outputs for link in output.links]:
                tree.links.new(node.outputs["Alpha" if link.from_socket.name == "Alpha" else "Color"], link.to_socket)
            tree.nodes.remove(old)
        return copy
    new: Any = bpy.data.materials.new(f"Paint ({name})")
    if not new.node_tree:  # before Blender 5
        new.use_nodes = True
    shader = next(node for node in new.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    node = _image_node(new.node_tree, image, (shader.location.x - 300, shader.location.y))
    new.node_tree.links.new(node.outputs["Color"], shader.inputs["Base Color"])
    return new


def _image_node(tree: Any, image: Any, location: Any) -> Any:
    node = tree.nodes.new("ShaderNodeTexImage")
    node.image, node.extension, node.location = image, "EXTEND", location
    return node


def _paint_of(data: Any) -> Any:
    colours = data.color_attributes
    return colours.get(colours.default_color_name) or next(iter(colours), None)
