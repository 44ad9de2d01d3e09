"""Copy the source's armature into the target, and bind the target to it."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..core.correspondence import Correspondence
from ..core.transfer.rig import Bones, fit_bones
from .arrays import transformed
from .character import Character, rest_matrix
from .vertex_groups import Groups


def fitted_armature(found: Correspondence, source: Character, target: Character, groups: Groups) -> Any:
    """A new armature object whose rest pose is the target as it stands. It has no action. `groups` are the source's."""
    original = source.armature()
    names = [bone.name for bone in original.data.bones]
    weights = np.zeros((len(source.mesh.vertices), len(names)), np.float32)
    for name, column in zip(groups.names, groups.weights.T, strict=True):
        if name in names:
            weights[:, names.index(name)] = column
    bones = fit_bones(found, source.mesh, target.mesh, _read_bones(original), weights)

    largest = max(target, key=lambda part: len(part.data.vertices)).object
    rig = original.copy()
    rig.data = original.data.copy()
    rig.name = rig.data.name = f"{largest.name} rig"
    rig.parent, rig.hide_viewport, rig.hide_select = None, False, False
    rig.constraints.clear()
    if rig.animation_data:
        rig.animation_data.action = None
        for track in list(rig.animation_data.nla_tracks):
            rig.animation_data.nla_tracks.remove(track)
    rig.matrix_world = Matrix.Translation(largest.matrix_world.translation) @ original.matrix_world.to_3x3().to_4x4()
    scene: Any = bpy.context.scene
    scene.collection.objects.link(rig)  # where it can be edited even if the target's collection is hidden
    _write_bones(rig, names, bones)
    scene.collection.objects.unlink(rig)
    (largest.users_collection or [scene.collection])[0].objects.link(rig)
    for bone in rig.pose.bones:
        bone.matrix_basis = Matrix.Identity(4)
    return rig


def bind(target: Character, rig: Any) -> None:
    """An Armature modifier that is there already is pointed at the new rig."""
    for part in target:
        item = part.object
        modifier = next((one for one in item.modifiers if one.type == "ARMATURE"), None)
        (modifier or item.modifiers.new("Armature", "ARMATURE")).object = rig
        if item.parent is None or item.parent.type == "ARMATURE":
            place = rest_matrix(item).copy()
            item.parent, item.parent_type = rig, "OBJECT"
            item.matrix_parent_inverse = rig.matrix_world.inverted_safe() @ place @ item.matrix_basis.inverted_safe()


def _read_bones(armature: Any) -> Bones:
    bones, world = armature.data.bones, armature.matrix_world
    return Bones(
        transformed(world, np.array([bone.head_local for bone in bones])),
        transformed(world, np.array([bone.tail_local for bone in bones])),
        np.array([world.to_3x3() @ bone.matrix_local.col[2].xyz for bone in bones]),
    )


def _write_bones(rig: Any, names: list[str], bones: Bones) -> None:
    """Rest positions can only be set in Edit Mode, which takes in every selected armature."""
    view_layer: Any = bpy.context.view_layer
    active, selected = view_layer.objects.active, list(view_layer.objects.selected)
    for item in selected:
        item.select_set(False)
    view_layer.objects.active = rig
    mirrored, rig.data.use_mirror_x = rig.data.use_mirror_x, False
    local = rig.matrix_world.inverted_safe()
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        for name, head, tail in zip(names, bones.heads, bones.tails, strict=True):
            bone = rig.data.edit_bones[name]
            length = bone.length
            bone.head, bone.tail = local @ Vector(head), local @ Vector(tail)
            if bone.length < 1e-3 * length:  # Blender deletes a bone of no length
                bone.tail.z += 0.1 * length
        for name, z_axis in zip(names, bones.z_axes, strict=True):
            rig.data.edit_bones[name].align_roll(local.to_3x3() @ Vector(z_axis))
    finally:
        bpy.ops.object.mode_set(mode="OBJECT")
        rig.data.use_mirror_x = mirrored
        rig.select_set(False)
        for item in selected:
            item.select_set(True)
        view_layer.objects.active = active
