"""Make the demo's two bodies again, from Anny (CC0 MakeHuman data). Needs the `recipe` extra."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from meshkin.addon.scene.arrays import write
from meshkin.core.runtime.shutdown import run_and_leave
from meshkin.models.recipe.bodies import Bodies
from meshkin.models.recipe.figure import Figure
from meshkin.models.recipe.posing import posed
from meshkin.models.recipe.skeleton import PARENTS, ROLES, SIDES, TAIL
from PIL import Image

HERE = Path(__file__).parent
SLIM = {"gender": 0.9, "age": 0.7, "muscle": 0.55, "weight": 0.45, "height": 0.5}
STOUT = {"gender": 0.0, "age": 0.85, "muscle": 0.75, "weight": 1.0, "height": 0.3}
POSE_SEED = 5
NAMES = [role + {0: "", 1: ".L", -1: ".R"}[side] for role, side in zip(ROLES, SIDES, strict=True)]
blender: Any = bpy


def add_mesh(name: str, vertices: np.ndarray, triangles: np.ndarray) -> Any:
    data = blender.data.meshes.new(name)
    data.from_pydata(vertices.tolist(), [], triangles.tolist(), shade_flat=False)
    item = blender.data.objects.new(name, data)
    blender.context.scene.collection.objects.link(item)
    return item


def checker() -> Any:
    """Squares whose hue drifts across the UV map, so that a square out of place shows."""
    u, v = np.meshgrid(*[np.arange(1024)] * 2)
    dark = (u // 16 + v // 16) % 2
    hsv = np.stack([(u // 64 * 13 + v // 64 * 7) % 256, 60 + 130 * dark, 255 - 50 * dark], axis=2).astype(np.uint8)
    pixels = np.asarray(Image.merge("HSV", [Image.fromarray(hsv[..., k]) for k in range(3)]).convert("RGBA"))
    image = blender.data.images.new("Checker", 1024, 1024)
    image.pixels.foreach_set((pixels / 255).astype(np.float32).ravel())
    material = blender.data.materials.new("Checker")
    material.use_nodes = True
    texture = material.node_tree.nodes.new("ShaderNodeTexImage")
    texture.image = image
    material.node_tree.links.new(
        texture.outputs["Color"], material.node_tree.nodes["Principled BSDF"].inputs["Base Color"]
    )
    return material


def add_rig(item: Any, body: Figure, floor: np.ndarray) -> None:
    rig = blender.data.objects.new("Rig", blender.data.armatures.new("Rig"))
    blender.context.scene.collection.objects.link(rig)
    blender.context.view_layer.objects.active = rig
    blender.ops.object.mode_set(mode="EDIT")
    for index, name in enumerate(NAMES):
        if ROLES[index] not in TAIL:
            bone = rig.data.edit_bones.new(name)
            bone.head, bone.tail = body.skeleton.heads[index] - floor, body.skeleton.tails[index] - floor
            bone.parent = rig.data.edit_bones[NAMES[PARENTS[index]]] if index else None
            group = item.vertex_groups.new(name=name)
            for vertex in np.flatnonzero(body.weights[:, index] > 1e-3).tolist():
                group.add([vertex], body.weights[vertex, index], "REPLACE")
    blender.ops.object.mode_set(mode="OBJECT")
    item.parent = item.modifiers.new("Armature", "ARMATURE").object = rig


def make_source(bodies: Bodies) -> None:
    """A slim woman in an A-pose, with a rig, UVs, a checker and a shape key."""
    blender.ops.wm.read_homefile(use_empty=True)
    body = bodies.shaped(phenotype_kwargs=SLIM)
    round_bellied = bodies.shaped(phenotype_kwargs=SLIM, local_changes_kwargs={"stomach-pregnant-incr": 1.0})
    floor = np.array([0, 0, body.vertices[body.triangles, 2].min()])
    item = add_mesh("Source", body.vertices - floor, body.triangles)
    uvs = bodies.model.texture_coordinates[bodies.model.face_texture_coordinate_indices].numpy()
    write(item.data.uv_layers.new().uv, "vector", uvs)
    item.data.materials.append(checker())
    item.shape_key_add(name="Basis")
    belly = item.shape_key_add(name="Belly", from_mix=False)
    write(belly.points, "co", round_bellied.vertices - floor)
    belly.value = 0
    add_rig(item, body, floor)
    blender.ops.export_scene.gltf(filepath=str(HERE / "source.glb"), export_morph_normal=False)


def make_target(bodies: Bodies) -> None:
    """A stout man with his arms up, remeshed as a sculpt would be, with nothing but vertices and faces."""
    blender.ops.wm.read_homefile(use_empty=True)
    body = posed(bodies.shaped(phenotype_kwargs=STOUT), np.random.default_rng(POSE_SEED))[0]
    item = add_mesh("Target", body.vertices - [0, 0, body.vertices[body.triangles, 2].min()], body.triangles)
    item.modifiers.new("Remesh", "REMESH").voxel_size = 0.005
    item.modifiers.new("Decimate", "DECIMATE").ratio = 0.11
    blender.ops.wm.ply_export(
        filepath=str(HERE / "target.ply"), export_uv=False, export_triangulated_mesh=True, export_attributes=False
    )


def main() -> None:
    bodies = Bodies(None)
    make_source(bodies)
    make_target(bodies)


if __name__ == "__main__":
    run_and_leave(main)
