"""The demo's picture: the source above, and below it the target before and after."""

import colorsys
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector
from meshkin.addon.files.appending import open_pair
from meshkin.addon.scene.arrays import write
from meshkin.addon.scene.character import read_character
from meshkin.addon.scene.vertex_groups import read_groups
from meshkin.cli.blender import quiet_blender
from PIL import Image, ImageDraw, ImageFont

COLUMNS = [  # the captions above and below
    ("Source", "Target, before"),
    ("Its UVs and texture", "UVs, carried over"),
    ("Its weights", "Weights, carried over"),
    ("Its shape key", "Shape key, carried over"),
    ("Its rig, posed", "New rig, posed"),
]
WIDTH, HEIGHT = 1.36, 2.3  # of one figure's box, in metres
PIXELS_A_METRE = 240
blender: Any = bpy


def draw(source_file: Path, result_file: Path, picture: Path) -> None:
    with quiet_blender(), open_pair(source_file, result_file) as ([source], [target]):
        for item in blender.context.scene.objects:
            item.hide_render = True
        for row, (item, other) in enumerate([(source, target), (target, source)]):
            _lay_out(item, other, row)
        _render(picture)
    image = Image.new("RGBA", Image.open(picture).size, "#f4f3f1")
    image.alpha_composite(Image.open(picture))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(23)
    for column, labels in enumerate(COLUMNS):
        for row, label in enumerate(labels):
            place = (column + 0.5) * WIDTH * PIXELS_A_METRE, row * HEIGHT * PIXELS_A_METRE + 22
            pen.text(place, label, "#333333", font, anchor="mm")
    image.convert("RGB").save(picture)


def _lay_out(item: Any, other: Any, row: int) -> None:
    """A copy of the mesh and its rig in each column."""
    groups = read_groups(read_character([item]), item.parent)
    hues = np.array(
        [colorsys.hsv_to_rgb(rank * 0.382 % 1, 0.85, 0.85) for rank in np.argsort(np.argsort(groups.names))]
    )
    clay, painted = _material(None), _material("Bones")
    for column, material in enumerate([clay, None, painted, None, None]):
        rig, copy = item.parent.copy(), item.copy()
        copy.data, copy.parent, copy.modifiers[0].object = item.data.copy(), rig, rig
        copy.hide_render = False
        for one in (rig, copy):
            blender.context.scene.collection.objects.link(one)
        rig.location = ((column + 0.5) * WIDTH, 0, -(row + 1) * HEIGHT + 0.12)
        rig.rotation_mode, rig.rotation_euler = "XYZ", (0, 0, 1.0 if column == 3 else 0.15)
        copy.data.shade_smooth()
        if material:
            copy.data.materials[0] = material
        colours = np.column_stack([groups.weights @ hues, np.ones(groups.weights.shape[0])])
        write(copy.data.color_attributes.new("Bones", "FLOAT_COLOR", "POINT").data, "color", colours)
        copy.data.shape_keys.key_blocks["Belly"].value = column == 3
        if column == 4:
            _pose_as(rig, other.parent)


def _pose_as(rig: Any, model: Any) -> None:
    """Turn every bone as it stands in another armature's rest pose."""
    for bone in rig.pose.bones:
        blender.context.view_layer.update()
        bone.matrix = Matrix.Translation(bone.head) @ model.data.bones[bone.name].matrix_local.to_3x3().to_4x4()


def _material(attribute: str | None) -> Any:
    material = blender.data.materials.new(attribute or "Clay")
    material.use_nodes = True
    colour = material.node_tree.nodes["Principled BSDF"].inputs["Base Color"]
    colour.default_value = (0.45, 0.43, 0.41, 1)
    if attribute:
        node = material.node_tree.nodes.new("ShaderNodeAttribute")
        node.attribute_name = attribute
        material.node_tree.links.new(node.outputs["Color"], colour)
    return material


def _render(picture: Path) -> None:
    """With Cycles, which needs no graphics driver."""
    scene = blender.context.scene
    scene.camera = blender.data.objects.new("Camera", blender.data.cameras.new("Camera"))
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", WIDTH * len(COLUMNS)
    scene.camera.location, scene.camera.rotation_euler = (WIDTH * len(COLUMNS) / 2, -10, -HEIGHT), (np.pi / 2, 0, 0)
    sun = blender.data.objects.new("Sun", blender.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.data.use_shadow = 2.4, False
    sun.rotation_euler = Vector((-0.5, -1, 0.7)).to_track_quat("Z", "Y").to_euler()
    for item in (scene.camera, sun):
        scene.collection.objects.link(item)
    scene.world = blender.data.worlds.new("World")
    scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.3, 0.3, 0.3, 1)
    scene.render.engine, scene.render.film_transparent, scene.view_settings.view_transform = "CYCLES", True, "Standard"
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = 24, 1, False
    scene.render.resolution_x = round(WIDTH * len(COLUMNS) * PIXELS_A_METRE)
    scene.render.resolution_y = round(2 * HEIGHT * PIXELS_A_METRE)
    scene.render.filepath = str(picture)
    blender.ops.render.render(write_still=True)
