"""A column with two bones and all else that a source can have, and finer ones to carry that to."""

import bpy
import numpy as np
from meshkin import Mesh
from meshkin.addon.scene.clips import add_track
from scenes import add_image, add_key, add_material, add_mesh, add_rig, add_uvs, corners_of, seen, weigh
from shapes import box

FINE = box([-0.25, -0.25, 0], [0.25, 0.25, 2], 3)
HEIGHTS = FINE.vertices[:, 2]
SQUEEZED = FINE.vertices * [1, 1, 0.7]  # where a wrong match has its vertices
BENT = (np.cos(0.4), np.sin(0.4), 0, 0)


def upper(heights):
    return np.clip(heights - 0.5, 0, 1)


def rig_column(item, names=("Low", "High"), rig_name="Rig"):
    low, high = names
    rig = add_rig(item, {low: ((0, 0, 0), (0, 0, 1)), high: ((0, 0, 1), (0, 0, 2), low)}, rig_name)
    share = upper(np.array([vertex.co.z for vertex in item.data.vertices]))
    weigh(item, {low: 1 - share, high: share})
    item.parent = rig
    return rig


def add_clip(rig, name, bone="High", rotation=BENT):
    """From rest on frame 1 to a turn of one bone on frame 9, on a muted track."""
    posed = rig.pose.bones[bone]
    for frame, value in ((9, rotation), (1, (1, 0, 0, 0))):
        posed.rotation_quaternion = value
        posed.keyframe_insert("rotation_quaternion", frame=frame)
    action, slot, rig.animation_data.action = rig.animation_data.action, rig.animation_data.action_slot, None
    action.name = name
    add_track(rig, name, action, slot)
    return action


def add_source():
    source = add_mesh("Source", box([-0.25, -0.25, 0], [0.25, 0.25, 2], 2))
    add_clip(rig_column(source), "Bow")
    points = seen(source)
    weigh(source, {"mask": points[:, 2] / 2})
    add_key(source, "Swell", points * (1 + 0.2 * points[:, 2:] * [1, 1, 0]))
    add_uvs(source, corners_of(source)[:, ::2] / 2 + [0.5, 0])
    add_image(add_material(source), np.linspace(0, 1, 256).reshape(8, 8, 4)).image.pack()
    source.data.attributes.new("wear", "FLOAT", "POINT").data.foreach_set("value", points[:, 2].tolist())
    return source


def add_target(name="Target", scale=1):
    return add_mesh(name, Mesh(FINE.vertices * scale, FINE.triangles))


def play_clip(rig, name, frame=9):
    strip = rig.animation_data.nla_tracks[name].strips[0]
    rig.animation_data.action, rig.animation_data.action_slot = strip.action, strip.action_slot
    bpy.context.scene.frame_set(frame)


def bowed(points):
    """Where the clip takes the points of a column that are all the upper bone's."""
    y, z = points[:, 1], points[:, 2] - 1
    return np.column_stack([points[:, 0], y * np.cos(0.8) - z * np.sin(0.8), 1 + y * np.sin(0.8) + z * np.cos(0.8)])
