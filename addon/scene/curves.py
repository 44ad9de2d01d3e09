"""Sample and rewrite the F-curves of an action's slot."""

from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Quaternion
from scipy.spatial.transform import Rotation

from ...core.errors import MeshkinError
from .arrays import read_floats, write

ROTATIONS = ("rotation_quaternion", "rotation_euler", "rotation_axis_angle")
MOST_FRAMES = 50_000  # of one action: 27 minutes at 30 a second. Retargeting 66 bones takes 30 KB for each
_LINEAR = 1  # among Blender's interpolations
_STILL = 2e-5  # a channel that changes by less is constant, but for single precision


def curves_of(action: Any, slot: Any) -> Any:
    """The slot's channel bag, or None."""
    return next((bag for layer in action.layers for strip in layer.strips if (bag := strip.channelbag(slot))), None)


def sample_times(bag: Any) -> np.ndarray:
    """Every whole frame, and any keys between them, as a file made at another frame rate has."""
    keys = np.concatenate([[], *(read_floats(curve.keyframe_points, "co", 2)[:, 0] for curve in bag.fcurves)])
    if not len(keys):
        return np.zeros(1)
    check_length(bag.id_data, keys.min(), keys.max())
    return np.unique(np.append(keys, np.arange(np.ceil(keys.min()), keys.max())).round(2))


def check_animation() -> None:
    """Refuse the open file if an exporter would have too many frames to sample."""
    data: Any = bpy.data
    for action in data.actions:
        for frames in (action.curve_frame_range, action.frame_range):  # the second may be set by hand
            check_length(action, *frames)
    animations = filter(None, (item.animation_data for item in data.objects))
    for strip in (strip for animation in animations for track in animation.nla_tracks for strip in track.strips):
        check_length(strip, strip.frame_start, strip.frame_end)


def check_length(clip: Any, first: float, last: float) -> None:
    if not last - first <= MOST_FRAMES:
        raise MeshkinError(
            f"The animation {clip.name} runs from frame {first:,.0f} to {last:,.0f}, and the limit is "
            f"{MOST_FRAMES:,} frames. Delete its stray keys, or split it."
        )


def read_rotations(mode: str, channels: Mapping[str, np.ndarray]) -> Rotation:
    if mode == "QUATERNION":
        values = channels["rotation_quaternion"]
        return Rotation.from_quat(values + ~values.any(axis=1, keepdims=True) * [1, 0, 0, 0], scalar_first=True)
    if mode == "AXIS_ANGLE":
        values = channels["rotation_axis_angle"]
        angles, axes = values[:, :1], values[:, 1:]
        return Rotation.from_rotvec(angles * axes / (np.linalg.norm(axes, axis=1, keepdims=True) + 1e-30))
    return Rotation.from_euler(mode.lower(), channels["rotation_euler"][:, ["XYZ".index(axis) for axis in mode]])


def write_rotations(bag: Any, owner: Any, times: np.ndarray, rotations: Rotation) -> None:
    """In the owner's own rotation mode, and with no jump from one key to the next."""
    values = rotations.as_quat(scalar_first=True)
    values[1:] *= np.cumprod(np.where((values[1:] * values[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
    if owner.rotation_mode == "QUATERNION":
        rewrite(bag, owner, "rotation_quaternion", times, values, rest=np.array([1.0, 0, 0, 0]))
    elif owner.rotation_mode == "AXIS_ANGLE":
        pairs = (Quaternion(value).to_axis_angle() for value in values)
        rewrite(bag, owner, "rotation_axis_angle", times, np.array([[angle, *axis[:]] for axis, angle in pairs]))
    else:
        angles = [Euler((0, 0, 0), owner.rotation_mode)]
        for value in values:
            angles.append(Quaternion(value).to_euler(owner.rotation_mode, angles[-1]))
        rewrite(bag, owner, "rotation_euler", times, np.array(angles[1:]), rest=np.zeros(3))


def rewrite(
    bag: Any, owner: Any, channel: str, times: np.ndarray, values: np.ndarray, rest: np.ndarray | None = None
) -> None:
    """Key a channel with values (times, width). One that is at its `rest`, and stays there, gets no new keys."""
    path = owner.path_from_id(channel)
    curves = [bag.fcurves.find(path, index=index) for index in range(values.shape[1])]
    if not any(curves) and rest is not None:
        with_current = np.vstack([values, getattr(owner, channel)])
        if np.abs(with_current - rest).max() < _STILL:
            return
    rows = np.unique([0, len(times) - 1]) if np.ptp(values, axis=0).max() < _STILL else np.arange(len(times))
    for index, curve in enumerate(curves):
        if curve is None:
            curve = bag.fcurves.new(path, index=index)
            curve.group = bag.groups.get(owner.name) or bag.groups.new(owner.name)
        # The samples hold what the other modifiers did.
        for modifier in [one for one in curve.modifiers if one.type != "CYCLES"]:
            curve.modifiers.remove(modifier)
        curve.mute = False
        points = curve.keyframe_points
        points.clear()
        points.add(len(rows))
        write(points, "co", np.column_stack([times[rows], values[rows, index]]))
        write(points, "interpolation", np.full(len(rows), _LINEAR))
        curve.update()
