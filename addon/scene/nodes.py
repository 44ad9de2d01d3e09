"""Find the images in a material's nodes, how each is looked up, and what it is for."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from mathutils import Euler, Matrix

_LOOKS_UP = ("UVMAP", "NORMAL_MAP", "TANGENT")
_REWIRED = (*_LOOKS_UP, "TEX_IMAGE", "ATTRIBUTE", "VERTEX_COLOR")


def all_nodes(tree: Any, own_groups: bool = False) -> Iterator[Any]:
    """Those inside node groups too. With `own_groups`, each group that could need changing is first made a copy."""
    for node in list(tree.nodes) if tree else []:
        yield node
        if node.type == "GROUP" and node.node_tree:
            if own_groups and any(inner.type in _REWIRED for inner in all_nodes(node.node_tree)):
                node.node_tree = node.node_tree.copy()
            yield from all_nodes(node.node_tree, own_groups)


def image_nodes(tree: Any, own_groups: bool = False) -> list[Any]:
    """Those that look a still image up by UVs."""
    nodes = [node for node in all_nodes(tree, own_groups) if node.type == "TEX_IMAGE" and node.image]
    stills = [node for node in nodes if node.image.source in ("FILE", "GENERATED", "TILED")]
    return [node for node in stills if node.projection == "FLAT" and lookup(node.inputs["Vector"])]


def lookup(socket: Any) -> tuple[str, np.ndarray] | None:
    """The UV map that feeds a vector input, and the affine map (2, 3) on the way; None if it is something else."""
    if not socket.is_linked:
        return "", np.eye(2, 3)
    node, output = socket.links[0].from_node, socket.links[0].from_socket
    if node.type == "REROUTE":
        return lookup(node.inputs[0])
    if node.type in ("UVMAP", "ATTRIBUTE"):
        return node.uv_map if node.type == "UVMAP" else node.attribute_name, np.eye(2, 3)
    if node.type == "TEX_COORD" and output.name == "UV":
        return "", np.eye(2, 3)
    if node.type != "MAPPING" or not node.inputs[0].is_linked or not (before := lookup(node.inputs[0])):
        return None
    if node.vector_type not in ("POINT", "TEXTURE") or any(other.is_linked for other in node.inputs[1:]):
        return None
    location, rotation, scale = (other.default_value for other in node.inputs[1:])
    matrix = Matrix.LocRotScale(location, Euler(rotation), scale)
    affine = np.array(matrix if node.vector_type == "POINT" else matrix.inverted_safe())[:2, [0, 1, 3]]
    return before[0], affine @ np.vstack([before[1], [0, 0, 1]])


def downstream(node: Any) -> Iterator[Any]:
    """Every link that the node's output reaches."""
    for link in (link for output in node.outputs for link in output.links):
        yield link
        if link.from_socket.type != "SHADER":
            yield from downstream(link.to_node)


def purpose(node: Any) -> str:
    """The first shader input that the node feeds, such as Base Color."""
    shaders = (link for link in downstream(node) if any(output.type == "SHADER" for output in link.to_node.outputs))
    return next((link.to_socket.name for link in shaders), "Texture")


def is_normal_map(node: Any) -> bool:
    return any(
        link.to_node.type == "NORMAL_MAP" and link.to_node.space == "TANGENT" and link.to_socket.name == "Color"
        for link in downstream(node)
    )


def layer_setting(node: Any) -> str | None:
    """The setting in which a node names a UV map or an attribute."""
    if node.type in _LOOKS_UP:
        return "uv_map"
    return {"ATTRIBUTE": "attribute_name", "VERTEX_COLOR": "layer_name"}.get(node.type)
