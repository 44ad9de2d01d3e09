"""The files in `0.1.0/` are what `python write.py /tmp/project` wrote, with Meshkin at 498c664 and bpy 4.5."""

import os
import subprocess
import sys
from pathlib import Path

import bpy
import meshkin
import numpy as np
import trimesh
from meshkin.core.fmnet.model import Model, shipped_model

PAIR = {"source": "Source", "target": "Target"}
MAPS_JOB = """version = 1
source = "source.obj"
output = "maps"
format = "npz"

[[targets]]
file = "target.obj"
landmarks = "landmarks.json"

[[targets]]
file = "ring.obj"

[[targets]]
file = "absent.obj"
"""
TRANSFER_JOB = """version = 1
source = "scene.blend"
output = "rigged"
format = "glb"

[settings]
source_objects = ["Source"]
influences = 2
textures = "never"
shape_keys = false

[[targets]]
file = "t*.obj"

[[targets]]
file = "source.obj"
name = "copy"
influences = 1
mix = 0.5
garment = false
"""


def pear(subdivisions, height):
    ball = trimesh.creation.icosphere(subdivisions)
    x, y, z = ball.vertices.T
    points = np.column_stack([x * (0.7 - 0.2 * z), y * (0.5 - 0.15 * z) + 0.3 * z**2, height * z])
    return meshkin.Mesh(points.round(4), ball.faces)


def write_obj(name, vertices, faces):
    lines = [f"v {x:.4f} {z:.4f} {-y:.4f}" for x, y, z in vertices] + [f"f {a} {b} {c}" for a, b, c in faces + 1]
    Path(name).write_text("\n".join(lines) + "\n")


def add_mesh(name, mesh):
    data = bpy.data.meshes.new(name)
    data.from_pydata(mesh.vertices.tolist(), [], mesh.triangles.tolist())
    bpy.context.scene.collection.objects.link(item := bpy.data.objects.new(name, data))
    return item


def write_scene(source_mesh, target_mesh):
    bpy.ops.wm.read_homefile(use_empty=True)
    meshkin.register()
    source, target = add_mesh("Source", source_mesh), add_mesh("Target", target_mesh)
    target.location.x = 3
    group = source.vertex_groups.new(name="Height")
    for vertex in source.data.vertices:
        group.add([vertex.index], (vertex.co.z + 1) / 2, "REPLACE")

    settings = bpy.context.scene.meshkin
    settings.source, settings.target, settings.mirror_landmarks = source, target, True
    settings.garment, settings.symmetry = "NO", False
    settings.groups, settings.mix, settings.influences, settings.rig = "Hei*", 0.5, 3, False
    settings.textures, settings.texture_size, settings.shape_as = "NEVER", 256, "OBJECT"

    bpy.ops.meshkin.add_landmark(**PAIR, name="top", source_point=(0, 0.3, 1), target_point=(3, 0.3, 1.3))
    bpy.ops.meshkin.add_landmark(**PAIR, source_point=(0.6, 0.1, 0.2), target_point=(3.6, 0.1, 0.3), mirror=True)
    bpy.ops.meshkin.export_landmarks(**PAIR, filepath="landmarks.json")
    bpy.ops.meshkin.mark(object="Source", mark="MATCH")
    bpy.context.view_layer.objects.active = target
    for elements in (target.data.polygons, target.data.edges, target.data.vertices):
        for element in elements:
            element.select = False
    for index in (5, 7):
        target.data.vertices[index].select = True
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.meshkin.mark(mark="EXCLUDE")
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.meshkin.match()
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("scene.blend").resolve()), compress=True)


def write_model():
    """Each array repeats seven numbers, so that the file packs small, and starts at its own place among them."""
    weights = {}
    for index, (name, values) in enumerate(sorted(shipped_model().weights.items())):
        shape = (16, *values.shape[1:]) if len(values) == 3072 else values.shape  # with fewer anchors
        weights[name] = ((np.arange(np.prod(shape)) + index) % 7 - 3).reshape(shape) / 64
    Model(weights).save(Path("model.npz"))


def command(line):
    """Returns what it printed. Its reports name a made-up machine."""
    program = "import socket; socket.gethostname = lambda: 'workstation'; from meshkin.cli.main import main; main()"
    return subprocess.run([sys.executable, "-c", program, *line.split()], stdout=subprocess.PIPE).stdout


def main():
    source, target, ring = pear(1, 1), pear(2, 1.3), trimesh.creation.torus(1, 0.1, major_sections=12, minor_sections=4)
    write_obj("source.obj", source.vertices, source.triangles)
    write_obj("target.obj", target.vertices, target.triangles)
    write_obj("ring.obj", ring.vertices, ring.faces)
    write_scene(source, target)
    write_model()
    meshkin.filter_map(source, target, [[0, 0], [1, 1], [4, 4]], samples=50).save("bijection.npz")

    command("match source.obj target.obj -o map.npz --mirrored")
    for name in ("source", "target"):
        Path(f"{name}.vts").write_text("".join(f"{number}\n" for number in range(1, 43)))
    Path("scores.json").write_bytes(command("evaluate map.npz --source source.obj --target target.obj --json"))

    for name, text in (("maps.toml", MAPS_JOB), ("transfer.toml", TRANSFER_JOB)):
        Path(name).write_text(text)
        command(f"batch {name}")


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    main()
    sys.stdout.flush()
    os._exit(0)
