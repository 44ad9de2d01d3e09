"""Run the command, and write the small files that its tests need."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from meshkin import Mesh
from shapes import sphere

COMMAND = Path(sys.executable).with_name("meshkin")


def meshkin(*arguments, **options):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=300, **options
    )


def here(*arguments):
    """In this process, which saves starting Python. Returns the status, standard output and standard error."""
    from meshkin.cli.main import app
    from typer.testing import CliRunner

    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return done.exit_code, done.stdout, done.stderr


def egg(seed=0):
    """All eggs share their triangles, so they match at once, and vertex for vertex."""
    ball = sphere(2)
    return Mesh(ball.vertices * np.random.default_rng(seed).uniform(0.6, 1.4, 3), ball.triangles)


def obj_text(vertices, faces):
    """Y up, as the format has it."""
    lines = [f"v {x:.7f} {z:.7f} {-y:.7f}" for x, y, z in vertices]
    return "\n".join(lines + ["f " + " ".join(str(corner + 1) for corner in face) for face in faces]) + "\n"


def write_obj(path, mesh):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(obj_text(mesh.vertices, mesh.triangles))
    return path


def top_weights():
    return (sphere(2).vertices[:, 2] + 1) / 2


def add_rigged_egg(name="Hero"):
    """With two bones, a shape key, UVs and an image."""
    from scenes import add_image, add_key, add_material, add_mesh, add_uvs, corners_of, weigh

    item = add_mesh(name, egg())
    weigh(item, {"Top": top_weights(), "Bottom": 1 - top_weights()})
    item.parent = item.find_armature()
    add_key(item, "Swell", egg().vertices * 1.1).value = 0
    add_uvs(item, corners_of(item)[:, :2] / 4 + 0.5)
    add_image(add_material(item), np.random.default_rng(0).random((8, 8, 4))).image.pack()
    return item


def is_rigged_egg(path, seed):
    """Whether the file holds that egg alone, bound, with the source's weights on the same vertices."""
    from meshkin.addon.files.imports import open_scene
    from meshkin.addon.scene.character import read_character
    from scenes import weights
    from scipy.spatial import cKDTree

    [item] = open_scene(path)
    gaps, same = cKDTree(egg(seed).vertices).query(read_character([item]).mesh.vertices)
    return (
        gaps.max() < 1e-4 and item.find_armature() and np.allclose(weights(item)["Top"], top_weights()[same], atol=2e-3)
    )
