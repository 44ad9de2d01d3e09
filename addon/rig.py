"""Copy the source's armature into the target, and bind the target to it."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..core.errors import MeshkinError
from ..core.mesh import Mesh
from ..core.rigged import Rigged
from ..core.transfer.rig import FittedRig
from ..core.transfer.skeleton import Bones, Chain
from ..core.transfer.weights import Groups
from .arrays import transformed
from .character import Character, Part, link_beside, rest_matrix
from .constraints import refit_constraints, settled_poses
from .scratch import editing
from .vertex_groups import read_groups


def read_bones(armature: Any) -> Bones:
    bones, world = armature.data.bones, armature.matrix_world
    return Bones(
        transformed(world, np.array([bone.head_local for bone in bones])),
        transformed(world, np.array([bone.tail_local for bone in bones])),
        np.array([world.to_3x3() @ bone.matrix_local.col[2].xyz for bone in bones]),
        np.array([bones.find(bone.parent.name) if bone.parent else -1 for bone in bones]),
        tuple(
            _chain(armature, bone, one)
            for bone in armature.pose.bones
            for one in bone.constraints
            if one.type == "IK" and (one.use_tail or bone.parent)
        ),
        any(bone.constraints for bone in armature.pose.bones),
    )


def read_rigged(character: Character, name: str) -> Mesh | Rigged:
    """As training takes it: with the bones that move it, if it has any."""
    mesh, armature = Mesh(character.mesh.vertices, character.mesh.triangles, name), character.armature()
    groups = read_groups(character, armature)
    if not (bones := [bone for bone, drives in zip(groups.names, groups.deforming, strict=True) if drives]):
        return mesh
    matrices = [np.array(armature.matrix_world @ armature.data.bones[bone].matrix_local) for bone in bones]
    return Rigged(mesh, bones, groups.columns(bones), matrices)


def named_armature(name: str, groups: Groups) -> Any:
    """An armature to bind to, which must have bones for the source's groups."""
    armature = bpy.data.objects.get(name)
    if armature is None or armature.type != "ARMATURE":
        raise MeshkinError(f"There is no armature called {name!r} to bind to.")
    used = [
        name
        for name, total, drives in zip(groups.names, groups.weights.sum(axis=0), groups.deforming, strict=True)
        if total and drives
    ]
    if missing := [bone for bone in used if bone not in armature.pose.bones]:
        raise MeshkinError(f"{name} has no bone called {missing[0]!r}, which the source's weights need.")
    return armature


def new_armature(original: Any, fitted: FittedRig, target: Character) -> Any:
    """A copy of the armature, at rest in the fitted bones. It has no actions."""
    largest = target.largest().object
    rig = original.copy()
    rig.data = original.data.copy()
    rig.name = rig.data.name = f"{largest.name} rig"
    rig.parent, rig.hide_viewport, rig.hide_select, rig.data.pose_position = None, False, False, "POSE"
    rig.constraints.clear()
    silence(rig)
    turned = Matrix(fitted.heading.tolist()) @ original.matrix_world.to_3x3()
    rig.matrix_world = Matrix.Translation(largest.matrix_world.translation) @ turned.to_4x4()
    _write_bones(rig, original.data.bones.keys(), fitted.bones)
    refit_constraints(rig, original)
    if poses := settled_poses(rig):
        with editing(rig):
            for name, (head, tail, z_axis) in poses.items():
                bone = rig.data.edit_bones[name]
                bone.head, bone.tail = head, tail
                bone.align_roll(z_axis)
    rig.data.use_mirror_x = original.data.use_mirror_x
    link_beside(rig, largest)
    return rig


def silence(rig: Any) -> None:
    """Take an armature's actions away and put it at rest. Its drivers stay."""
    if rig.animation_data:
        rig.animation_data.action = None
        for track in list(rig.animation_data.nla_tracks):
            rig.animation_data.nla_tracks.remove(track)
    for bone in rig.pose.bones:
        bone.matrix_basis = Matrix.Identity(4)


def bind(part: Part, rig: Any) -> None:
    """An Armature modifier that is there already is pointed at the rig."""
    item = part.object
    if not (modifier := next((one for one in item.modifiers if one.type == "ARMATURE"), None)):
        modifier = item.modifiers.new("Armature", "ARMATURE")
        kinds = [one.type for one in item.modifiers]
        if "SUBSURF" in kinds and "MIRROR" not in kinds[kinds.index("SUBSURF") :]:  # bend the cage, and then smooth it
            item.modifiers.move(len(kinds) - 1, kinds.index("SUBSURF"))
    modifier.object = rig
    if item.parent is None or item.parent.type == "ARMATURE":
        place = rest_matrix(item).copy()
        item.parent, item.parent_type = rig, "OBJECT"
        item.matrix_parent_inverse = rig.matrix_world.inverted_safe() @ place @ item.matrix_basis.inverted_safe()


def _chain(armature: Any, bone: Any, constraint: Any) -> Chain:
    members = [bone, *bone.parent_recursive][not constraint.use_tail :][: constraint.chain_count or None]
    index = armature.data.bones.find
    goal, pole = (
        index(name) if owner == armature else -1
        for owner, name in (
            (constraint.target, constraint.subtarget),
            (constraint.pole_target, constraint.pole_subtarget),
        )
    )
    free = [axis for axis, letter in enumerate("xyz") if not getattr(members[0], f"lock_ik_{letter}")]
    hinge = free[0] if len(members) == 2 and free in ([0], [2]) else -1
    return Chain(index(members[-1].name), index(members[0].name), goal, pole, constraint.pole_angle, hinge)


def _write_bones(rig: Any, names: list[str], bones: Bones) -> None:
    rig.data.use_mirror_x = False
    local = rig.matrix_world.inverted_safe()
    with editing(rig):
        edited = [rig.data.edit_bones[name] for name in names]
        lengths = [bone.length for bone in edited]
        for bone, head, tail in zip(edited, bones.heads, bones.tails, strict=True):
            bone.head, bone.tail = local @ Vector(head), local @ Vector(tail)
        for bone, length, z_axis in zip(edited, lengths, bones.z_axes, strict=True):
            if bone.length < 1e-2 * length:  # Blender deletes a bone of no length
                bone.tail.z += 0.05 * length
            bone.align_roll(local.to_3x3() @ Vector(z_axis))
