"""Everything in the open .blend, as plain values that can be compared."""

import bpy
from meshkin.addon.scene.scratch import update_transforms

# What Blender makes anew for each session or each evaluation, and ways back up or out to the interface.
_SKIPPED = {"rna_type", "session_uid", "original", "preview", "depsgraph", "execution_time", "is_dirty", "bindcode"}
_SKIPPED |= {"loop_triangles", "loop_triangle_polygons", "pixels", "tool_settings", "is_evaluated", "has_data"}
_SKIPPED |= {"storage_type"}  # of an attribute, which reading it changes
_SKIPPED |= {"pin", "vertex_selection", "edge_selection"}  # reading them adds layers in 4.5; `data` has their values
_KINDS = ["objects", "meshes", "shape_keys", "armatures", "actions", "materials", "node_groups", "images"]
_KINDS += ["collections", "scenes"]


def whole_file():
    update_transforms(bpy.data.objects)  # so that the bounds of hidden objects are current too
    found = {}
    for kind in _KINDS:
        for block in getattr(bpy.data, kind):
            _walk(block, f"{kind}[{block.name}]", found, set())
    for keys in bpy.data.shape_keys:  # whose users Blender counts otherwise once a script has set a driver
        del found[f"shape_keys[{keys.name}].users"]
    return found


def _walk(struct, path, found, above):
    above = above | {(struct.as_pointer(), struct.bl_rna.identifier)}
    for setting in struct.bl_rna.properties:
        if (name := setting.identifier) in _SKIPPED or (name == "meshkin" and not struct.is_property_set(name)):
            continue
        value = getattr(struct, name)
        if setting.type not in ("POINTER", "COLLECTION"):
            found[f"{path}.{name}"] = _plain(value)
            continue
        for index, item in enumerate(value if setting.type == "COLLECTION" else [value]):
            if item is None or (isinstance(item, bpy.types.ID) and not item.is_embedded_data):
                found[f"{path}.{name}[{index}]"] = item and item.name
            elif len(above) < 6 and (item.as_pointer(), item.bl_rna.identifier) not in above:
                _walk(item, f"{path}.{name}[{index}]", found, above)


def _plain(value):
    if isinstance(value, float):
        return round(value, 5)
    if isinstance(value, str | bytes | set) or not hasattr(value, "__len__"):
        return value
    return [_plain(one) for one in value]
