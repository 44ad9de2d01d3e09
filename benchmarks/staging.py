"""Put arrays into a Blender scene."""

from typing import Any

import bpy
import numpy as np

blender: Any = bpy


def add_mesh(name: str, vertices: np.ndarray, triangles: np.ndarray) -> Any:
    data = blender.data.meshes.new(name)
    data.from_pydata(vertices.tolist(), [], triangles.tolist(), shade_flat=False)
    item = blender.data.objects.new(name, data)
    blender.context.scene.collection.objects.link(item)
    return item


def add_texture(item: Any, pixels: np.ndarray, is_float: bool) -> Any:
    """An emitting material with an image of these (side, side, 3) values."""
    image = blender.data.images.new("Texture", len(pixels), len(pixels), float_buffer=is_float, is_data=True)
    image.pixels.foreach_set(np.dstack([pixels, np.ones_like(pixels[..., 0])]).astype(np.float32).ravel())
    material = blender.data.materials.new("Material")
    material.use_nodes = True
    tree = material.node_tree
    tree.nodes.active = node = tree.nodes.new("ShaderNodeTexImage")
    node.image, shader = image, tree.nodes["Principled BSDF"]
    shader.inputs["Emission Strength"].default_value = 1
    tree.links.new(node.outputs["Color"], shader.inputs["Emission Color"])
    item.data.materials.clear()
    item.data.materials.append(material)
    return node
