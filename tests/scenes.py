"""Small Blender scenes, and ways to look at them."""

import bpy
import numpy as np
from conftest import DEMO
from meshkin.addon.scene.arrays import read_floats, read_indices, transform_points, write
from meshkin.addon.scene.character import armature_of, read_character
from meshkin.addon.scene.shape_keys import add_key
from meshkin.addon.scene.subjects import read_subjects
from meshkin.addon.scene.vertex_groups import read_groups
from meshkin.addon.transfer.write import transfer
from meshkin.core.options.transfer import Choices
from shapes import true_match

__all__ = ["add_key"]


def add_mesh(name, mesh, faces=None):
    data = bpy.data.meshes.new(name)
    data.from_pydata(mesh.vertices.tolist(), [], mesh.triangles.tolist() if faces is None else faces, shade_flat=False)
    item = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(item)
    return item


def add_woman():
    bpy.ops.import_scene.gltf(filepath=str(DEMO / "source.glb"))
    return bpy.data.objects["Source"]


def add_rig(item, bones, name="Rig"):
    """`bones` gives each name its head, its tail and perhaps its parent."""
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for bone_name, (head, tail, *parent) in bones.items():
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail, bone.parent = head, tail, rig.data.edit_bones[parent[0]] if parent else None
    bpy.ops.object.mode_set(mode="OBJECT")
    item.modifiers.new("Armature", "ARMATURE").object = rig
    return rig


def add_socket(rig, bone, name="Socket"):
    """An Empty at the bone's tail."""
    socket = bpy.data.objects.new(name, None)
    bpy.context.scene.collection.objects.link(socket)
    socket.parent, socket.parent_type, socket.parent_bone = rig, "BONE", bone
    return socket


def weigh(item, columns):
    """Give the object these groups, and an armature if it has none, whose bones drive the capitalised ones."""
    if not item.find_armature():
        add_rig(item, {name: ((0, 0, 0), (0, 0, 1)) for name in columns if name[0].isupper()}, f"{item.name} bones")
    for name, column in columns.items():
        group, column = item.vertex_groups.new(name=name), np.broadcast_to(column, len(item.data.vertices))
        for vertex in np.flatnonzero(column).tolist():
            group.add([vertex], float(column[vertex]), "REPLACE")


def weights(item):
    groups = read_groups(read_character([item]), armature_of(item))
    return dict(zip(groups.names, groups.weights.toarray().T, strict=True))


def add_uvs(item, uvs, name="UVMap"):
    write(item.data.uv_layers.new(name=name).uv, "vector", np.asarray(uvs, float))


def uvs_of(item, name=0):
    return read_floats(item.data.uv_layers[name].uv, "vector", 2)


def corners_of(item):
    """(corners, 3) each one's position."""
    return read_floats(item.data.vertices, "co", 3)[read_indices(item.data.loops, "vertex_index")]


def add_material(item, name="Paint"):
    material = bpy.data.materials.new(name)
    material.use_nodes = True
    item.data.materials.append(material)
    return material


def add_image(material, pixels, socket="Base Color", **settings):
    image = bpy.data.images.new(socket, *pixels.shape[:2], alpha=True, **settings)
    image.pixels.foreach_set(pixels.astype(np.float32).ravel())
    tree = material.node_tree
    node = tree.nodes.new("ShaderNodeTexImage")
    node.image, node.extension = image, "EXTEND"
    tree.links.new(node.outputs["Color"], tree.nodes["Principled BSDF"].inputs[socket])
    return node


def offsets(item, name):
    keys = item.data.shape_keys
    return read_floats(keys.key_blocks[name].points, "co", 3) - read_floats(keys.reference_key.points, "co", 3)


def seen(item):
    """World positions, with modifiers and shape keys."""
    shown = item.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return transform_points(shown.matrix_world, read_floats(shown.data.vertices, "co", 3))


def contents():
    kinds = ("objects", "meshes", "armatures", "materials", "images", "actions", "scenes", "shape_keys")
    meshes = [item for item in bpy.data.objects if item.type == "MESH"]
    return {kind: len(getattr(bpy.data, kind)) for kind in kinds}, [
        (
            item.name,
            item.is_property_set("meshkin"),
            item.data.name,
            item.vertex_groups.keys(),
            sorted(item.data.attributes.keys()),
            item.modifiers.keys(),
        )
        for item in meshes
    ]


def run(**options):
    return bpy.ops.meshkin.transfer(source="Source", target="Target", **options)


def carry(source, target, points=None, confidence=1, **choices):
    """Transfer through a match that is known: to these points of the source, or else to the nearest ones."""
    with read_subjects([source], target if isinstance(target, list) else [target]) as subjects:
        found = true_match(subjects.source.mesh, subjects.seen.mesh.vertices if points is None else points, confidence)
        return transfer(found, subjects, Choices(**choices)).words()


def play(rig):
    [track] = rig.animation_data.nla_tracks
    rig.animation_data.action = track.strips[0].action
    rig.animation_data.action_slot = track.strips[0].action_slot


def animate(rig, channels):
    """Two keys, at rest on frame 1 and with these values on frame 9."""
    for (name, channel), value in channels.items():
        owner = rig.pose.bones[name] if name else rig
        owner.keyframe_insert(channel, frame=1)
        setattr(owner, channel, value)
        owner.keyframe_insert(channel, frame=9)
