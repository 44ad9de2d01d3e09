"""Make the open scene into what an exchange format should hold. This uses the scene up."""

from collections.abc import Collection
from typing import Any

import bpy
import numpy as np

from ..scene.arrays import read_floats, read_indices, write
from ..scene.clips import ORIGINAL, action_holders, track_spare_clips
from ..scene.names import bone_shapes
from ..scene.records import PROPERTY
from ..scene.uv_maps import rendered_map
from ..transfer.rig_record import fitted_body_name
from .modifiers import apply_modifiers

_blender: Any = bpy


def stage(named: Collection[Any]) -> None:
    """Leave what is visible or `named`, as it is seen; cameras and sockets; and what those need, with their clips."""
    scene, data = _blender.context.scene, _blender.data
    _blender.ops.object.make_local(type="ALL")
    shown = ({item for item in scene.objects if item.visible_get()} - bone_shapes()) | set(named)
    _show(named)
    for item in (item for item in shown if item.type == "MESH"):
        apply_modifiers(item)  # while the hidden objects that they use are there
        _put_rendered_map_first(item.data)
        _drop_empty_slots(item.data)
    markers = {item for item in scene.objects if item.type in ("CAMERA", "EMPTY") and not item.instance_collection}
    kept = _with_dependencies(shown | (markers - bone_shapes()))
    _show(kept)
    for item in (item for item in kept - shown if item.type == "MESH"):  # a parent, or a constraint's target
        item.data = data.meshes.new(item.name)
    for rig in (item for item in kept if item.type == "ARMATURE" and not fitted_body_name(item)):
        track_spare_clips(rig, data.actions)
    dropped = set(data.objects) - kept - _instanced_objects(kept)
    # A dropped rig's clip may play on shape keys or props too.
    data.batch_remove(dropped | (_rigs_clips(dropped) - _rigs_clips(kept)))
    _forget_meshkin()


def _rigs_clips(objects: set[Any]) -> set[Any]:
    return {holder.action for item in objects if item.type == "ARMATURE" for holder in action_holders(item)}


def _show(objects: Collection[Any]) -> None:
    collection = _blender.context.scene.collection
    for item in objects:
        if not item.visible_get() and item not in collection.objects.values():  # its own collection may be hidden
            collection.objects.link(item)
        item.hide_viewport = item.hide_render = False
        item.hide_set(False)


def _with_dependencies(objects: set[Any]) -> set[Any]:
    """With their parents, their armatures, and what their constraints and drivers look at."""
    users, shapes = _blender.data.user_map(key_types={"OBJECT"}, value_types={"OBJECT"}), bone_shapes()
    while needed := {item for item, own in users.items() if own & objects} - objects - shapes:
        objects = objects | needed
    return objects


def _instanced_objects(objects: Collection[Any]) -> set[Any]:
    inner = {one for item in objects if item.instance_collection for one in item.instance_collection.all_objects}
    return inner | _instanced_objects(inner) if inner else inner


def _put_rendered_map_first(data: Any) -> None:
    """Most programs look textures up by the first map, and OBJ holds only the active one."""
    if (rendered := rendered_map(data)) is None:
        return
    first = data.uv_layers[0]
    if rendered != first:
        (name, uvs), (other_name, others) = ((one.name, read_floats(one.uv, "vector", 2)) for one in (rendered, first))
        write(first.uv, "vector", uvs)
        write(rendered.uv, "vector", others)
        rendered.name = f"{name} before"
        first.name, rendered.name = name, other_name
    data.uv_layers.active_index, data.uv_layers[0].active_render = 0, True


def _drop_empty_slots(data: Any) -> None:
    """USD's exporter gives a mesh its first material if all the faces have one and the same, whichever that is."""
    used = np.unique(read_indices(data.polygons, "material_index")).clip(0, len(data.materials) - 1)
    for slot in np.setdiff1d(np.arange(len(data.materials)), used)[::-1].tolist():
        data.materials.pop(index=slot)


def _forget_meshkin() -> None:
    """Exporters would write its records out among the artist's custom properties."""
    data = _blender.data
    for item in data.objects:
        item.property_unset("meshkin")
    for block in (*data.meshes, *data.armatures, *data.actions):
        block.property_unset(PROPERTY)
        block.pop(ORIGINAL, None)
