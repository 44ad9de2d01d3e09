"""Time awkward inputs through the library, the operator and the command. The source is the demo's."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import igl
import meshkin
import numpy as np
import typer
from meshkin.addon.scene.arrays import read_floats, write
from meshkin.addon.scene.character import read_character
from meshkin.addon.scene.shape_keys import add_key
from meshkin.cli.blender import quiet_blender
from meshkin.core.analysis.cache import SHARED_CACHE
from meshkin.core.runtime.shutdown import run_and_leave
from speed import DEMO, command, resized, seconds
from staging import add_mesh, add_texture

blender: Any = bpy
Arrays = tuple[np.ndarray, np.ndarray]


def body(vertices: int = 8000, subdivisions: int = 0) -> Arrays:
    mesh = resized(vertices, subdivisions, 1)
    return mesh.vertices, mesh.triangles


def studded(source: Any) -> Arrays:
    (vertices, triangles), (stud, faces) = body(), igl.icosahedron()
    places = np.random.default_rng(0).choice(vertices, 5000, replace=False)
    return igl.combine([vertices, *(place + 0.003 * stud for place in places)], [triangles, *[faces] * len(places)])[:2]


def slivered(source: Any) -> Arrays:
    """Each triangle in three, about a point that is all but on one side."""
    vertices, triangles = body()
    inner = np.einsum("k,tkd->td", [0.4995, 0.4995, 0.001], vertices[triangles])
    new = len(vertices) + np.arange(len(triangles))
    fans = [np.column_stack([triangles[:, k], triangles[:, (k + 1) % 3], new]) for k in range(3)]
    return np.vstack([vertices, inner]), np.vstack(fans)


def tiny_under_dense(source: Any) -> Arrays:
    modifier = source.modifiers.new("Subdivision", "SUBSURF")
    modifier.levels = modifier.render_levels = 2
    return body(150)


def many_keys(source: Any) -> Arrays:
    points, rng = read_floats(source.data.vertices, "co", 3), np.random.default_rng(0)
    for number, centre in enumerate(rng.choice(points, 200)):
        add_key(source, f"Key {number}", points + 0.02 * np.exp(-((points - centre) ** 2).sum(axis=1) / 0.01)[:, None])
    return body(5000, 1)


def tiled(source: Any) -> Arrays:
    """Four UDIM tiles of 2,048 pixels a side."""
    layer = source.data.uv_layers[0].uv
    write(layer, "vector", 2 * read_floats(layer, "vector", 2))
    node, folder = add_texture(source, np.random.default_rng(0).random((2048, 2048, 3)), False), blender.app.tempdir
    for tile in (1001, 1002, 1011, 1012):
        node.image.save(filepath=f"{folder}/skin.{tile}.png")
    blender.ops.image.open(filepath=f"{folder}/skin.<UDIM>.png", directory=folder, files=[{"name": "skin.1001.png"}])
    node.image = next(image for image in blender.data.images if image.source == "TILED")
    return body()


CASES: dict[str, Callable[[Any], Arrays]] = {
    "A plain target of 8,000 vertices": lambda _: body(),
    "5,000 loose parts": studded,
    "Slivers": slivered,
    "300 faces under a subdivided source": tiny_under_dense,
    "200 shape keys": many_keys,
    "Four UDIM tiles, resampled": tiled,
    "A target of 320,000 vertices": lambda _: body(5000, 3),
}


def timed(make: Callable[[Any], Arrays], folder: Path) -> list[float]:
    blender.ops.wm.read_homefile(use_empty=True)
    blender.ops.import_scene.gltf(filepath=str(DEMO / "source.glb"))
    source = blender.data.objects["Source"]
    target, file = add_mesh("Target", *make(source)), folder / "scene.blend"
    blender.ops.wm.save_as_mainfile(filepath=str(file), copy=True)
    textures, meshes = "always" if make is tiled else "auto", [read_character([one]).mesh for one in (source, target)]
    options = "--source-object", "Source", "--target-object", "Target", "--textures", textures
    SHARED_CACHE.clear()
    return [
        seconds(partial(meshkin.match, meshes[0], meshes[1])),
        seconds(partial(blender.ops.meshkin.transfer, source="Source", target="Target", textures=textures.upper())),
        command("transfer", file, file, "-o", folder / "out.blend", *options),
    ]


def main(only: str = "") -> None:
    meshkin.register()
    print(f"{'seconds':38}{'match':>9}{'operator':>9}{'command':>9}")
    for name, make in CASES.items():
        if only in name:
            with tempfile.TemporaryDirectory() as folder, quiet_blender():
                row = timed(make, Path(folder))
            print(f"{name:38}", *(f"{taken:8.1f}" for taken in row), flush=True)


if __name__ == "__main__":
    run_and_leave(lambda: typer.run(main))
