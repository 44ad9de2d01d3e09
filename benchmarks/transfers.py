"""Score the transfers beside Blender's own tools, on Anny bodies whose truth is known. Needs the `recipe` extra."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import permutations
from pathlib import Path
from typing import Annotated, Any

import bpy
import igl
import meshkin
import numpy as np
import typer
from known_pairs import HEIGHT, Anny, Body
from meshkin.addon.operators.steps import run_transfer
from meshkin.addon.scene.arrays import read, read_floats, read_indices, write
from meshkin.addon.scene.character import read_character
from meshkin.addon.scene.shape_keys import add_key, read_keys
from meshkin.addon.scene.uv_maps import smart_project
from meshkin.addon.scene.vertex_groups import read_groups
from meshkin.addon.ui.pairing import Pairing
from meshkin.addon.ui.properties import MatchProperties, read_values
from meshkin.core.geometry.closest_points import Finder, closest_points
from meshkin.core.geometry.primitives import side_lengths
from meshkin.core.geometry.surface_points import SurfacePoints
from meshkin.core.options.transfer import Choices
from meshkin.core.runtime.shutdown import run_and_leave
from meshkin.core.transfer.rig.fitting import fit_rig
from meshkin.core.transfer.rig.skeleton import Bones
from meshkin.core.transfer.textures.texels import Layout
from meshkin.models.recipe.assets import CATALOGUE, read_figures
from meshkin.models.recipe.bodies import Bodies
from meshkin.models.recipe.skeleton import PARENTS, bones
from scipy import sparse
from staging import add_mesh, add_texture

NOTHING = {"vertex_groups": False, "uvs": False, "shape_keys": False, "attributes": False, "textures": "NEVER"}
BUILDS = {"slim woman": (1, 0.7, 0.3), "stout man": (0, 0.9, 1), "child": (0.5, 0.3, 0.5)}  # gender, age, weight
blender: Any = bpy


def carry(**choices: Any) -> None:
    blender.ops.meshkin.transfer(source="Source", target="Target", **NOTHING | choices)


@contextmanager
def afresh(target: Any) -> Iterator[None]:
    """Put the target's mesh back afterwards."""
    spare = target.data.copy()
    yield
    target.data = spare


def data_transfer(source: Any, target: Any, kind: str) -> None:
    source.select_set(True)
    target.select_set(True)
    blender.context.view_layer.objects.active = source
    nearest = {"vert_mapping": "POLYINTERP_NEAREST", "loop_mapping": "POLYINTERP_NEAREST"}
    blender.ops.object.data_transfer(data_type=kind, layers_select_src="ALL", layers_select_dst="NAME", **nearest)


def wrong_bone(anny: Anny, target: Any, truth: SurfacePoints) -> float:
    """% of vertices with over half their weight on other bones than it should be."""
    found = read_groups(read_character([target]), None).columns(anny.bones).toarray()
    return 100 * float((np.minimum(found, truth.interpolate(anny.weights)).sum(axis=1) < 0.5).mean())


def smeared(anny: Anny, body: Body, target: Any) -> float:
    """% of faces stretched in UV to over 3 times the median, where the source is not stretched half as much."""
    corners = read_floats(target.data.vertices, "co", 3)[read_indices(target.data.loop_triangles, "vertices", 3)]
    uvs = read_floats(target.data.uv_layers[0].uv, "vector", 2).reshape(-1, 3, 2)
    on_source, on_target = (
        side_lengths(flat).sum(axis=1) / side_lengths(solid).sum(axis=1)
        for flat, solid in ((anny.uvs, body.vertices[anny.triangles]), (uvs, corners))
    )
    under = closest_points(corners.mean(axis=1), body.vertices, anny.triangles).faces
    return 100 * float(((on_target > 3 * np.median(on_target)) & (on_target > 2 * on_source[under])).mean())


def texel_places(uvs: np.ndarray, triangles: np.ndarray, side: int) -> tuple[SurfacePoints, np.ndarray]:
    """Each texel's nearest place on a mesh, and whether it is inside an island."""
    texels, gaps = Layout(uvs).at((np.indices((side, side))[::-1].reshape(2, -1).T + 0.5) / side)
    return SurfacePoints(triangles, texels.faces, texels.barycentric), gaps < 1e-9


def wrong_texels(image: Any, truth: np.ndarray, inside: np.ndarray) -> float:
    """% of texels that hold a position over 1 cm from the true one."""
    found = np.empty((len(truth), 4), np.float32)
    image.pixels.foreach_get(found.ravel())
    return 100 * float((np.linalg.norm(found[:, :3] - HEIGHT - truth, axis=1) > 0.01)[inside].mean())


def cycles_bake(source: Any, target: Any, side: int) -> Any:
    node, scene = (
        add_texture(target, np.zeros((side, side, 3), np.float32), is_float=side < 4096),
        blender.context.scene,
    )
    node.id_data.links.remove(node.outputs[0].links[0])
    scene.render.engine, scene.cycles.samples = "CYCLES", 1
    for item in scene.objects:
        item.select_set(item in (source, target))
    blender.context.view_layer.objects.active = target
    blender.ops.object.bake(type="EMIT", use_selected_to_active=True, cage_extrusion=0.02)
    return node.image


def surface_deformed(source: Any, target: Any) -> dict[str, np.ndarray]:
    modifier, rest = target.modifiers.new("Deform", "SURFACE_DEFORM"), read_floats(target.data.vertices, "co", 3)
    modifier.target, offsets = source, {}
    with blender.context.temp_override(object=target):
        blender.ops.object.surfacedeform_bind(modifier=modifier.name)
    for key in source.data.shape_keys.key_blocks[1:]:
        key.value = 1
        shown = target.evaluated_get(blender.context.evaluated_depsgraph_get())
        offsets[key.name], key.value = read_floats(shown.data.vertices, "co", 3) - rest, 0
    target.modifiers.remove(modifier)
    return offsets


def across_a_pose(anny: Anny, remeshed: bool) -> None:
    blender.ops.wm.read_homefile(use_empty=True)
    t_pose, a_pose = anny.body(t_pose=True), anny.body(t_pose=False)
    source, (target, truth) = anny.source(t_pose), anny.target(a_pose, remeshed)
    print(f"T-pose onto an A-pose {'remesh' if remeshed else 'retopology'}: Meshkin, and Blender")
    for name, choice, kind, measure in [
        ("% on the wrong bone", "vertex_groups", "VGROUP_WEIGHTS", lambda: wrong_bone(anny, target, truth)),
        ("% of faces smeared", "uvs", "UV", lambda: smeared(anny, a_pose, target)),
    ]:
        with afresh(target):
            carry(**{choice: True})
            value = measure()
        with afresh(target):
            data_transfer(source, target, kind)
            print(f"  {name:28}{value:8.2f}{measure():8.2f}")

    with afresh(target):
        carry(shape_keys=True)
        found = {key.original.name: key.offsets for key in read_keys(read_character([target]))}
    deformed = surface_deformed(source, target)
    for name in a_pose.keys:
        true = truth.interpolate(a_pose.keys[name])
        errors = (100 * np.linalg.norm(one[name] - true) / np.linalg.norm(true) for one in (found, deformed))
        print(f"  {f'% off, key {name}':28}" + "".join(f"{error:8.1f}" for error in errors))

    # Positions are made positive, as light cannot be negative.
    add_texture(
        source,
        texel_places(anny.uvs, anny.triangles, 2048)[0].interpolate(t_pose.vertices + HEIGHT).reshape(2048, -1, 3),
        True,
    )
    uvs = smart_project(read_character([target]).parts[0])
    write(target.data.uv_layers.new().uv, "vector", uvs)
    texels, inside = texel_places(uvs.reshape(-1, 3, 2), read_indices(target.data.loop_triangles, "vertices", 3), 1024)
    true = texels.interpolate(truth.interpolate(t_pose.vertices))
    with afresh(target):
        carry(textures="AUTO", texture_size=1024)
        value = wrong_texels(target.active_material.node_tree.nodes["Image Texture"].image, true, inside)
    baked = wrong_texels(cycles_bake(source, target, 1024), true, inside)
    print(f"  {'% of texels misplaced':28}{value:8.2f}{baked:8.2f}")


def between_builds(anny: Anny) -> None:
    """The eyes' opening is how much of the eyeballs shows from the front."""
    print("Onto a retopology of another build: % on the wrong bone, and % of the eyes' opening left by a blink")
    for name, (gender, age, weight) in BUILDS.items():
        blender.ops.wm.read_homefile(use_empty=True)
        anny.source(anny.body(t_pose=True))
        body = anny.body(t_pose=False, gender=gender, age=age, weight=weight)
        target, truth = anny.target(body, remeshed=False)
        carry(vertex_groups=True, shape_keys=True)
        character = read_character([target])
        found = next(key.offsets for key in read_keys(character) if key.original.name == "blink")
        left = [
            _eyes_open(anny, body, character.mesh, one)
            for one in (0 * found, found, truth.interpolate(body.keys["blink"]))
        ]
        value, own = 100 * left[1] / left[0], 100 * left[2] / left[0]
        print(f"  {name:28}{wrong_bone(anny, target, truth):8.2f}{value:8.1f} (its own blink: {own:.1f})")


def _eyes_open(anny: Anny, body: Body, mesh: meshkin.Mesh, offsets: np.ndarray) -> float:
    """How many rays from the front reach the eyeballs."""
    eyes = anny.weights[:, [anny.bones.index(name) for name in ("eye.L", "eye.R")]].sum(axis=1) > 0.9
    (left, _, low), (right, _, high) = body.vertices[eyes].min(axis=0), body.vertices[eyes].max(axis=0)
    x, z = np.meshgrid(np.linspace(left, right, 300), np.linspace(low, high, 100))
    origins, points = np.column_stack([x.ravel(), np.full(x.size, -1.0), z.ravel()]), mesh.vertices + offsets
    faces = Finder(points, mesh.triangles).hits(origins, np.tile([0.0, 1, 0], (x.size, 1))).faces
    part = igl.facet_components(mesh.triangles)[1]
    return float((part[faces[faces >= 0]] != np.bincount(part).argmax()).sum())


def joints(bodies: Bodies, assets: Path) -> None:
    """Each artist's rig onto each other artist's character."""
    figures = {
        name: read_figures(assets, name)[0]
        for name, entry in CATALOGUE.items()
        if "trunk" not in entry and "joints" in entry
    }
    figures["Anny"] = bodies.template
    limbs, misses = bones("upperarm", "forearm", "hand", "thigh", "shin", "foot", "neck", "head"), []
    for first, second in permutations(figures.values(), 2):
        source, target = (meshkin.Mesh(figure.vertices, figure.triangles) for figure in (first, second))
        skeleton = Bones(first.skeleton.heads, first.skeleton.tails, first.skeleton.frames()[..., 0], np.array(PARENTS))
        fitted = fit_rig(meshkin.match(source, target), source, target, skeleton, sparse.csr_array(first.weights))
        misses.append(
            np.linalg.norm(fitted.bones.heads - second.skeleton.heads, axis=1)[limbs] / np.ptp(target.vertices[:, 2])
        )
    table = 100 * np.array(misses)
    print(f"Joints of {len(table)} pairs, in % of height from the artist's: mean {table.mean():.2f}, worst pair's mean")
    print(
        f"  {table.mean(axis=1).max():.2f}, worst joint {table.max():.2f}; {100 * (table < 4).mean():.0f}% are within 4"
    )


def seconds(work: Any) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def holds() -> tuple[float, float]:
    """Of a transfer's steps, as a window would run them: the longest before the last, and the last."""
    pairing = Pairing("Source", "Target", read_values(blender.context.scene.meshkin, MatchProperties))
    steps, times, result = run_transfer(pairing, Choices(), is_here=False), list[float](), None
    while True:
        start = time.perf_counter()
        try:
            call = steps.send(result)
        except StopIteration:
            return max(times), time.perf_counter() - start
        times.append(time.perf_counter() - start)
        result = call and call.function(*call.arguments)


def speed(anny: Anny) -> None:
    blender.ops.wm.read_homefile(use_empty=True)
    body, rng = anny.body(t_pose=True), np.random.default_rng(0)
    fine = igl.upsample(np.hstack([body.vertices, anny.weights[:, :60]]), anny.triangles, 2)
    meshes = []
    for name, faces in (("Source", 200_000), ("Target", 200_200)):
        vertices, triangles, *_ = igl.qslim(
            np.asfortranarray(fine[0][:, :3]), np.asfortranarray(fine[1], np.int32), faces
        )
        meshes.append(add_mesh(name, vertices * [1, 1, 1 + (name == "Target") / 10], triangles))
    source, target = meshes
    points = read_floats(source.data.vertices, "co", 3)
    centres = points[rng.choice(len(points), 60)]
    distances = np.linalg.norm(points[:, None] - centres, axis=2)
    weights = np.maximum(np.sort(distances, axis=1)[:, 4:5] - distances, 0)
    for index, column in enumerate((weights / weights.sum(axis=1, keepdims=True)).T):
        group = source.vertex_groups.new(name=f"{index}")
        for vertex in np.flatnonzero(column).tolist():
            group.add([vertex], column[vertex], "REPLACE")
        add_key(source, f"{index}", points + 0.1 * np.maximum(0.2 - distances[:, index, None], 0) * rng.normal(size=3))

    def bare() -> None:
        rows = [[(one.group, one.weight) for one in vertex.groups] for vertex in source.data.vertices]
        groups = [target.vertex_groups.new(name=group.name) for group in source.vertex_groups]
        for vertex, row in enumerate(rows):
            for group, weight in row:
                groups[group].add([vertex], weight, "REPLACE")
        for key in source.data.shape_keys.key_blocks[1:]:
            add_key(target, key.name, np.resize(read(key.points, "co", 3, np.float32), (len(target.data.vertices), 3)))

    blender.ops.meshkin.match(source="Source", target="Target")
    with afresh(target):
        print("A window would wait {:.2f} s at most while this is read, and {:.2f} s for the writing".format(*holds()))
    with afresh(target):
        value = seconds(lambda: carry(vertex_groups=True, shape_keys=True))
    print(
        f"{len(points):,} vertices, 60 groups and 60 keys: {value:.1f} s; bare reads and writes {seconds(bare):.1f} s"
    )


def large_image(anny: Anny) -> None:
    blender.ops.wm.read_homefile(use_empty=True)
    source, target = anny.source(anny.body(t_pose=True)), anny.target(anny.body(t_pose=False), remeshed=False)[0]
    add_texture(source, np.random.default_rng(0).random((64, 64, 3), np.float32).repeat(64, 0).repeat(64, 1), False)
    write(target.data.uv_layers.new().uv, "vector", smart_project(read_character([target]).parts[0]))
    source.active_material.node_tree.nodes["Image Texture"].image.pack()
    with tempfile.TemporaryDirectory() as folder:  # in a process of its own, for its own peak of memory
        blender.ops.wm.save_as_mainfile(filepath=(path := f"{folder}/pair.blend"), copy=True)
        subprocess.run([sys.executable, Path(__file__).with_name("large_image.py"), path], check=True)
    print(f"  Cycles bakes it in {seconds(lambda: cycles_bake(source, target, 4096)):.1f} s")


def main(
    parts: Annotated[list[str] | None, typer.Argument(help="Any of: image, pose, builds, speed, joints.")] = None,
    assets: Annotated[
        Path | None, typer.Option(help="The recipe's assets, whose rigs the joints are scored on.")
    ] = None,
) -> None:
    meshkin.register()
    anny = Anny(Bodies(None))
    runs = {
        "image": lambda: large_image(anny),
        "pose": lambda: [across_a_pose(anny, remeshed) for remeshed in (True, False)],  # type: ignore[func-returns-value]
        "builds": lambda: between_builds(anny),
        "speed": lambda: speed(anny),
        "joints": lambda: joints(anny.bodies, assets) if assets else print("The joints need --assets."),
    }
    for part in parts or runs:
        runs[part]()


if __name__ == "__main__":
    run_and_leave(lambda: typer.run(main))
