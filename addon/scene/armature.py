"""Read an armature, and copy it into the target."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...core.errors import MeshkinError
from ...core.geometry.mesh import Mesh
from ...core.training.rigged import Rigged
from ...core.transfer.rig.fitting import FittedRig
from ...core.transfer.rig.skeleton import Bones, Chain
from ...core.transfer.weights.vertex_groups import Groups
from .arrays import transform_points
from .character import Character, link_beside, rest_matrix
from .constraints import refit_constraints, residual_poses
from .drivers import redirect_drivers
from .scratch import edit_mode
from .vertex_groups import read_groups

_SIZES = ("bbone_x", "bbone_z", "head_radius", "tail_radius", "envelope_distance")  # that a bone is drawn with
_COLLAPSED, _RESTORED = 1e-2, 0.05  # of a bone's expected length: one that is shorter than the first gets the second


def read_bones(armature: Any) -> Bones:
    bones, world = armature.data.bones, armature.matrix_world
    return Bones(
        transform_points(world, np.array([bone.head_local for bone in bones])),
        transform_points(world, np.array([bone.tail_local for bone in bones])),
        np.array([world.to_3x3() @ bone.matrix_local.col[2].xyz for bone in bones]),
        np.array([bones.find(bone.parent.name) if bone.parent else -1 for bone in bones]),
        tuple(
            _read_chain(armature, bone, one)
            for bone in armature.pose.bones
            for one in bone.constraints
            if one.type == "IK" and (one.use_tail or bone.parent)
        ),
        any(bone.constraints for bone in armature.pose.bones),
    )


def read_rigged(character: Character, name: str) -> Mesh | Rigged:
    """As training takes it: with the bones that move it, if it has any."""
    mesh = Mesh(character.mesh.vertices, character.mesh.triangles, name)
    armature = character.armature()
    groups = read_groups(character, armature)
    if not (bones := groups.bone_names()):
        return mesh
    matrices = [np.array(armature.matrix_world @ armature.data.bones[bone].matrix_local) for bone in bones]
    return Rigged(mesh, bones, groups.columns(bones), matrices)


def named_armature(name: str, groups: Groups) -> Any:
    """An armature to bind to, which must have bones for the source's groups."""
    armature = bpy.data.objects.get(name)
    if armature is None or armature.type != "ARMATURE":
        raise MeshkinError(f"There is no armature called {name!r} to bind to.")
    used = compress(groups.names, groups.deforming & (groups.weights.sum(axis=0) != 0))
    if missing := [bone for bone in used if bone not in armature.pose.bones]:
        raise MeshkinError(f"{name} has no bone called {missing[0]!r}, which the source's weights need.")
    return armature


def new_armature(original: Any, fitted: FittedRig, body: Any, name: str, earlier: Any) -> Any:
    """A copy of the armature, at rest in the fitted bones, with no actions.

    Or a copy of an `earlier` fit of it, which keeps its pose, its actions and all that was added to it.
    """
    model = earlier or original
    rig = model.copy()
    rig.data = model.data.copy()
    rig.name = rig.data.name = name
    for owner in (rig, rig.data):
        redirect_drivers(owner, {model: rig, model.data: rig.data})
    rig.parent = None
    rig.hide_viewport = rig.hide_select = False
    rig.data.pose_position = "POSE"
    if not earlier:
        rig.constraints.clear()
        clear_animation(rig)
    with _at_rest(rig):
        linear = Matrix(fitted.heading.tolist()) @ original.matrix_world.to_3x3()
        rig.matrix_world = Matrix.Translation(rest_matrix(body).translation) @ linear.to_4x4()
        _write_bones(rig, original.data.bones.keys(), fitted.bones, model.matrix_world)
        refit_constraints(rig, original, earlier)
        if poses := residual_poses(rig):
            with edit_mode(rig):
                for bone_name, (head, tail, z_axis) in poses.items():
                    bone = rig.data.edit_bones[bone_name]
                    bone.head, bone.tail = head, tail
                    bone.align_roll(z_axis)
    rig.data.use_mirror_x = model.data.use_mirror_x
    link_beside(rig, body)
    return rig


def as_matrix(motion: np.ndarray) -> Matrix:
    """From (3, 4)."""
    return Matrix([*motion.tolist(), (0, 0, 0, 1)])


def write_pose(rig: Any, motions: dict[str, np.ndarray]) -> None:
    """Give each bone a motion (3, 4) in the world, from its rest."""
    world, poses = rig.matrix_world, {}
    for bone in rig.data.bones:
        poses[bone.name] = world.inverted_safe() @ as_matrix(motions[bone.name]) @ world @ bone.matrix_local
        parent = bone.parent
        above = {"parent_matrix": poses[parent.name], "parent_matrix_local": parent.matrix_local} if parent else {}
        basis = bone.convert_local_to_pose(poses[bone.name], bone.matrix_local, invert=True, **above)
        rig.pose.bones[bone.name].matrix_basis = basis


def clear_animation(rig: Any) -> None:
    """Take an object's actions away, and put any bones at rest. Its drivers stay."""
    if rig.animation_data:
        rig.animation_data.action = None
        for track in list(rig.animation_data.nla_tracks):
            rig.animation_data.nla_tracks.remove(track)
    for bone in rig.pose.bones if rig.pose else []:
        bone.matrix_basis = Matrix.Identity(4)


@contextmanager
def _at_rest(rig: Any) -> Iterator[None]:
    """For the length of the block, it is at rest and plays nothing."""
    poses = {bone.name: bone.matrix_basis.copy() for bone in rig.pose.bones}
    animation = rig.animation_data
    playing = {name: getattr(animation, name) for name in ("action", "action_slot", "use_nla")} if animation else {}
    if animation:
        animation.action, animation.use_nla = None, False
    for bone in rig.pose.bones:
        bone.matrix_basis = Matrix.Identity(4)
    yield
    for name, pose in poses.items():
        rig.pose.bones[name].matrix_basis = pose
    for name, value in playing.items():
        if value:
            setattr(animation, name, value)


def _read_chain(armature: Any, bone: Any, constraint: Any) -> Chain:
    members = [bone, *bone.parent_recursive][not constraint.use_tail :][: constraint.chain_count or None]
    index = armature.data.bones.find
    goal = index(constraint.subtarget) if constraint.target == armature else -1
    pole = index(constraint.pole_subtarget) if constraint.pole_target == armature else -1
    free = [axis for axis, letter in enumerate("xyz") if not getattr(members[0], f"lock_ik_{letter}")]
    hinge = free[0] if len(members) == 2 and free in ([0], [2]) else -1
    return Chain(index(members[-1].name), index(members[0].name), goal, pole, constraint.pole_angle, hinge)


def _write_bones(rig: Any, names: list[str], bones: Bones, old_world: Any) -> None:
    """Any other bones stay where they were in the world."""
    rig.data.use_mirror_x = False
    local = rig.matrix_world.inverted_safe()
    with edit_mode(rig):
        old = {bone.name: (bone.head.copy(), bone.tail.copy(), bone.z_axis.copy()) for bone in rig.data.edit_bones}
        old_linear = old_world.to_3x3()
        places = {
            name: (old_world @ head, old_world @ tail, old_linear @ z_axis)
            for name, (head, tail, z_axis) in old.items()
        }
        places |= dict(zip(names, zip(bones.heads, bones.tails, bones.z_axes, strict=True), strict=True))
        for bone in sorted(rig.data.edit_bones, key=lambda bone: bone.name in names):
            bone.head, bone.tail = (local @ Vector(end) for end in places[bone.name][:2])
        lengths = {name: (tail - head).length for name, (head, tail, _) in old.items()}
        scale = float(np.median([rig.data.edit_bones[name].length / lengths[name] for name in names]))
        for bone in rig.data.edit_bones:
            if bone.length < _COLLAPSED * scale * lengths[bone.name]:  # Blender deletes a bone of no length
                bone.tail.z += _RESTORED * scale * lengths[bone.name]
            bone.align_roll(local.to_3x3() @ Vector(places[bone.name][2]))
        sizes = [(bone, size, getattr(bone, size)) for bone in rig.data.edit_bones for size in _SIZES]
        for bone, size, value in sizes:  # read first, as connected bones share a radius
            setattr(bone, size, scale * value)
