"""Give a fitted rig copies of the source's actions, which play right on it."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.geometry.rotations import nearest_rotations
from ...core.transfer.motion.retarget import Retargeting
from ...core.transfer.rig.fitting import FittedRig
from ...core.transfer.rig.skinning import apply_motions
from ..scene.armature import clear_animation
from ..scene.arrays import read_floats, transform_points
from ..scene.clips import ORIGINAL, add_track, clips_of, copies_on, record_copy, replace_copy
from ..scene.curves import ROTATIONS, curves_of, read_rotations, rewrite, sample_times, write_rotations
from ..scene.scratch import evaluate, own_scene, temporary
from ..scene.subjects import Subjects
from ..scene.transaction import Changes

_CHANNELS = {"location": 3, "rotation_quaternion": 4, "rotation_euler": 3, "rotation_axis_angle": 4}


def copy_actions(
    original: Any, rig: Any, fitted: FittedRig, subjects: Subjects, changes: Changes, remarks: list[str]
) -> int:
    """Each goes on an NLA track of its own, or takes the place of an earlier copy that has not been edited."""
    retargeting = _prepare_retargeting(original, rig, fitted)
    clips = list(clips_of(original, subjects.clips))
    earlier = copies_on(rig)
    unedited = {action[ORIGINAL]: action for action, is_as_written in earlier.items() if is_as_written}
    remarks += [f"kept your edits to {action.name}" for action, is_as_written in earlier.items() if not is_as_written]
    with temporary(original.data.copy()) as data, temporary(original.copy()) as player, own_scene(player) as scene:
        player.data, data.pose_position = data, "POSE"
        for action, slot in clips:
            clear_animation(player)
            player.animation_data_create().action = action
            player.animation_data.action_slot = slot
            copy, name = action.copy(), subjects.clips.get(action, action.name)
            copy.name, copy[ORIGINAL] = f"{name} ({subjects.name})", action.get(ORIGINAL, name)
            own_slot = copy.slots[slot.identifier]
            _retarget(curves_of(copy, own_slot), player, scene, retargeting, original, rig)
            record_copy(copy)
            if old := unedited.pop(copy[ORIGINAL], None):
                replace_copy(rig, old, copy, own_slot, changes)
            else:
                add_track(rig, copy[ORIGINAL], copy, own_slot)
    return len(clips)


def _retarget(bag: Any, player: Any, scene: Any, retargeting: Retargeting, original: Any, rig: Any) -> None:
    times, names = sample_times(bag), original.data.bones.keys()
    order = [player.pose.bones.find(name) for name in names]
    poses, places = [], []
    channels: dict[str, list[np.ndarray]] = {path: [] for path in ROTATIONS}
    for time in times:
        scene.frame_set(int(time // 1), subframe=time % 1)
        shown = evaluate(player, scene)
        poses.append(read_floats(shown.pose.bones, "matrix", 16)[order].reshape(-1, 4, 4).swapaxes(1, 2))
        places.append(shown.matrix_basis.copy())
        for path, rows in channels.items():
            rows.append(read_floats(shown.pose.bones, path, _CHANNELS[path])[order])
    posed = np.array(poses)
    locations = retargeting.locations(posed)
    values = {path: np.array(rows) for path, rows in channels.items()}
    for index, bone in enumerate(rig.pose.bones[name] for name in names):
        own = read_rotations(bone.rotation_mode, {path: rows[:, index] for path, rows in values.items()})
        write_rotations(bag, bone, times, retargeting.rotations(index, own, posed))
        rewrite(bag, bone, "location", times, locations[:, index], rest=np.zeros(3))
    if any(curve.data_path in (*_CHANNELS, "scale") for curve in bag.fcurves):
        _move_object(bag, times, places, original, rig, retargeting.stride)


def _move_object(bag: Any, times: np.ndarray, places: list[Any], original: Any, rig: Any, stride: float) -> None:
    """An action may move the armature itself. The rig then moves likewise, from where it stands."""
    change = rig.matrix_world.to_3x3() @ original.matrix_basis.to_3x3().inverted_safe()
    steps = np.array([change @ (place.translation - original.matrix_basis.translation) for place in places])
    _, rotations, scales = zip(*((change @ place.to_3x3()).to_4x4().decompose() for place in places), strict=True)
    rewrite(bag, rig, "location", times, np.array(rig.location) + stride * steps)
    write_rotations(bag, rig, times, Rotation.from_quat(np.array(rotations), scalar_first=True))
    rewrite(bag, rig, "scale", times, np.array(scales))


def _prepare_retargeting(original: Any, rig: Any, fitted: FittedRig) -> Retargeting:
    bones = original.data.bones
    source_rests = np.array([bone.matrix_local for bone in bones])
    target_rests = np.array([rig.data.bones[bone.name].matrix_local for bone in bones])
    rest_heads = apply_motions(fitted.to_source_pose, fitted.bones.heads)
    world = np.array(rig.matrix_world.to_3x3()) @ target_rests[:, :3, :3]
    build = nearest_rotations(np.linalg.pinv(world) @ fitted.build @ world)
    target_rests[:, :3, :3] = target_rests[:, :3, :3] @ build.swapaxes(1, 2)
    return Retargeting(
        source_rests,
        target_rests,
        build,
        fitted.bones.parents,
        np.array([bone.use_inherit_rotation for bone in bones]),
        np.array([bone.use_local_location for bone in bones]),
        fitted.anchors,
        fitted.bones.chains,
        np.array([rig.data.bones[bone.name].length for bone in bones]),
        transform_points(rig.matrix_world.inverted_safe(), rest_heads),
        fitted.stride,
    )
