"""Wire a material's images straight into a Principled BSDF, as the exporters for FBX, OBJ and USD follow no more."""

from typing import Any

import bpy

from .images import new_image, read_image
from .nodes import image_nodes

_COLOURS = ("Base Color", "Emission Color")
_VALUES = ("Roughness", "Metallic", "Alpha")
FLAT_USES = (*_COLOURS, *_VALUES, "Color", "Normal")  # the shader inputs whose images get through
_CHANNELS = ("Red", "Green", "Blue")


def flatten(material: Any) -> None:
    """An unlit image becomes the base colour, and a channel of a packed image an image of its own."""
    tree = material.node_tree
    if not image_nodes(tree) or not (output := tree.get_output_node("ALL")):
        return
    surface = output.inputs["Surface"]
    shader = next((node for node in _upstream(surface) if node.type == "BSDF_PRINCIPLED"), None)
    if shader is None or shader.id_data != tree:
        inner, shader = shader, tree.nodes.new("ShaderNodeBsdfPrincipled")
        _wire(tree, _colour_image(inner.inputs["Base Color"] if inner else surface) or _colour_image(surface), shader)
    tree.links.new(shader.outputs[0], surface)
    for name in _COLOURS:
        _wire(tree, _colour_image(shader.inputs[name]), shader, name)
    for name in _VALUES:
        _wire_channel(tree, shader.inputs[name])


def _upstream(socket: Any) -> list[Any]:
    """The nodes that feed it, nearest first, those inside groups too."""
    found, sockets = [], [socket]
    for one in sockets:
        for node in (link.from_node for link in one.links if link.from_node not in found):
            found.append(node)
            inner = node.node_tree.nodes if node.type == "GROUP" and node.node_tree else []
            sockets += [*node.inputs, *(own for end in inner if end.type == "GROUP_OUTPUT" for own in end.inputs)]
    return found


def _colour_image(socket: Any) -> Any:
    nodes = (node for node in _upstream(socket) if node.type == "TEX_IMAGE" and node.image)
    return next((node for node in nodes if not node.image.colorspace_settings.is_data), None)


def _wire(tree: Any, node: Any, shader: Any, name: str = "Base Color") -> None:
    if node:
        tree.links.new(_image_node_in(tree, node, node.image).outputs["Color"], shader.inputs[name])


def _wire_channel(tree: Any, socket: Any) -> None:
    """Past any factor, as glTF's importer puts one between."""
    feeding = socket
    while feeding.links and (node := feeding.links[0].from_node).type == "MATH" and node.operation == "MULTIPLY":
        feeding = node.inputs[0]
    if not feeding.links:
        return
    output = feeding.links[0].from_socket
    if output.node.type == "TEX_IMAGE":
        tree.links.new(output, socket)
    elif output.node.type == "SEPARATE_COLOR" and output.name in _CHANNELS:
        packed = [link.from_node for link in output.node.inputs[0].links if link.from_node in image_nodes(tree)]
        if packed and packed[0].image.size[0]:
            image = _channel_of(packed[0].image, _CHANNELS.index(output.name), socket.name)
            tree.links.new(_image_node_in(tree, packed[0], image).outputs["Color"], socket)


def _channel_of(image: Any, channel: int, use: str) -> Any:
    name = f"{image.name} as {use}"
    if not (grey := bpy.data.images.get(name)):  # materials share their images
        tiles = {tile: pixels[..., [channel] * 3 + [3]] for tile, pixels in read_image(image).items()}
        grey = new_image(name, tiles, image)
    return grey


def _image_node_in(tree: Any, node: Any, image: Any) -> Any:
    """An image node of this tree that shows the image, and looks it up as that node does."""
    if node.id_data == tree and node.image == image:
        return node
    new = tree.nodes.new("ShaderNodeTexImage")
    new.image, new.extension = image, node.extension
    for link in node.inputs["Vector"].links if node.id_data == tree else []:
        tree.links.new(link.from_socket, new.inputs["Vector"])
    return new
