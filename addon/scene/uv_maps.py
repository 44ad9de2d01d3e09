"""Read and write UV maps and their seams."""

from typing import Any

import bpy
import numpy as np

from ...core.errors import MeshkinError
from ...core.transfer.uv.corners import seam_edges
from .arrays import read, read_floats, read_indices, rest_positions, write
from .character import Character, Part
from .scratch import edit_mode, temporary

_MOST_UV_MAPS = 8  # Blender's limit for a mesh
RENDERED = ""  # stands for each object's map for rendering, whatever it is called there


def read_uv_maps(source: Character) -> dict[str, np.ndarray]:
    """(triangles, 3, 2) for each map. The objects' maps for rendering are one map, the first."""
    maps: dict[str, np.ndarray] = {}
    for part in source:
        corners = read_indices(part.data.loop_triangles, "loops", 3)
        for layer in sorted(part.data.uv_layers, key=lambda layer: not layer.active_render):
            uvs = maps.setdefault(map_key(part.data, layer.name), np.zeros((len(source.mesh.triangles), 3, 2)))
            uvs[part.spans["TRIANGLE"]] = read_floats(layer.uv, "vector", 2)[corners]
    return maps


def map_key(data: Any, name: str) -> str:
    """What a map is read under. A name that the mesh lacks stands for its map for rendering, as in a shader."""
    return name if name in data.uv_layers and not data.uv_layers[name].active_render else RENDERED


def rendered_map(data: Any) -> Any:
    return next((layer for layer in data.uv_layers if layer.active_render), None)


def write_uv_maps(source: Character, target: Character, maps: dict[str, np.ndarray]) -> dict[Part, dict[str, str]]:
    """Add maps (corners, 2) beside the target's own, and return the names that they got on each object.

    Seams are marked only where an object had no map.
    """
    first = next((layer.name for part in source if (layer := rendered_map(part.data))), "UVMap")
    faced = [part for part in target if part.data.polygons]
    if bare := [part for part in faced if not part.data.uv_layers]:
        seams = np.zeros((target.count("EDGE"), 1), bool)
        seams[seam_edges(next(iter(maps.values())), target.polygons)] = True
        for part in bare:
            write(part.data.edges, "use_seam", read(part.data.edges, "use_seam", 1, bool) | seams[part.spans["EDGE"]])
    return {
        part: {key: add_map(part, key or first, uvs[part.spans["CORNER"]]) for key, uvs in maps.items()}
        for part in faced
    }


def add_map(part: Part, name: str, uvs: np.ndarray) -> str:
    if len(part.data.uv_layers) >= _MOST_UV_MAPS:
        raise MeshkinError(f"{part.object.name} has no room for more UV maps. Remove some, or leave UVs out.")
    layer = part.data.uv_layers.new(name=name, do_init=False)
    write(layer.uv, "vector", uvs)
    return layer.name


def render_with(part: Part, name: str) -> None:
    part.data.uv_layers.active = part.data.uv_layers[name]
    part.data.uv_layers[name].active_render = True


def smart_project(part: Part) -> np.ndarray:
    """(corners, 2): a new layout for the part by Smart UV Project. The part is not changed."""
    with temporary(bpy.data.meshes.new("Meshkin")) as data, temporary(bpy.data.objects.new("Meshkin", data)) as item:
        data.vertices.add(len(part.data.vertices))
        data.loops.add(len(part.data.loops))
        data.polygons.add(len(part.data.polygons))
        write(data.vertices, "co", rest_positions(part.data) @ part.linear().T)
        write(data.loops, "vertex_index", read_indices(part.data.loops, "vertex_index"))
        write(data.polygons, "loop_start", read_indices(part.data.polygons, "loop_start"))
        data.update(calc_edges=True)
        with edit_mode(item):
            bpy.ops.mesh.select_all(action="SELECT")
            bpy.ops.uv.smart_project(island_margin=0.004, margin_method="FRACTION", correct_aspect=False)
        return read_floats(data.uv_layers[0].uv, "vector", 2)
