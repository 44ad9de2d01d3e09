"""Write UV maps, their seams, and the materials that go with them."""

from typing import Any

import numpy as np

from ..core.correspondence import Correspondence
from ..core.errors import MeshkinError
from ..core.transfer.uvs import UvMap, carry_uvs, faces_under, seam_edges, uv_map
from .arrays import read_floats, read_indices, write
from .character import Character, Part

_MOST_UV_MAPS = 8  # Blender's limit for a mesh


def transfer_uvs(found: Correspondence, source: Character, target: Character) -> int:
    """Add each of the source's UV maps to the target, and return how many there are.

    The target's own maps stay. Seams are marked only if it had none, and materials given only if it had none.
    """
    maps = _read_maps(source)
    for part in target if maps else []:
        data = part.data
        if not data.polygons:
            continue
        if len(data.uv_layers) + len(maps) > _MOST_UV_MAPS:
            raise MeshkinError(
                f"{part.object.name} has no room for {len(maps)} more UV maps. Remove some, or leave UVs out."
            )
        own_vertices = read_indices(data.loops, "vertex_index")
        vertices = own_vertices + part.vertices.start
        faces = np.repeat(np.arange(len(data.polygons)), read_indices(data.polygons, "loop_total"))
        under = faces_under(found, source.mesh, vertices, faces)
        for name, layout in maps.items():
            carried, is_first = carry_uvs(found, source.mesh, layout, vertices, faces, under), not data.uv_layers
            write(data.uv_layers.new(name=name, do_init=False).uv, "vector", carried)
            if is_first:
                seams = read_indices(data.edges, "use_seam").astype(bool)
                seams[seam_edges(carried, own_vertices, faces, read_indices(data.loops, "edge_index"))] = True
                write(data.edges, "use_seam", seams)
        if not _has_materials(part) and any(map(_has_materials, source)):
            _write_materials(source, part, under)
            data.uv_layers.active_index = len(data.uv_layers) - len(maps)  # the map that those materials are drawn by
            data.uv_layers.active.active_render = True
    return len(maps)


def _read_maps(source: Character) -> dict[str, UvMap]:
    """The objects' maps for rendering are one map, the first, whatever their names."""
    maps: dict[str, np.ndarray] = {}
    for part in source:
        corners = read_indices(part.data.loop_triangles, "loops", 3)
        for layer in sorted(part.data.uv_layers, key=lambda layer: not layer.active_render):
            name = next(iter(maps), layer.name) if layer.active_render else layer.name
            uvs = maps.setdefault(name, np.zeros((len(source.mesh.triangles), 3, 2)))
            uvs[part.triangles] = read_floats(layer.uv, "vector", 2)[corners]
    return {name: uv_map(source.mesh, uvs) for name, uvs in maps.items()}


def _write_materials(source: Character, target: Part, under: np.ndarray) -> None:
    materials: list[Any] = []
    of_triangles = []
    for part in source:
        own = [slot.material for slot in part.object.material_slots] or [None]
        materials += [material for material in dict.fromkeys(own) if material not in materials]
        slots = np.minimum(read_indices(part.data.loop_triangles, "material_index"), len(own) - 1)
        of_triangles.append(np.array([materials.index(material) for material in own])[slots])
    used, slots = np.unique(np.concatenate(of_triangles)[under], return_inverse=True)
    target.data.materials.clear()
    for index in used:
        target.data.materials.append(materials[index])
    write(target.data.polygons, "material_index", slots)


def _has_materials(part: Part) -> bool:
    return any(slot.material for slot in part.object.material_slots)
