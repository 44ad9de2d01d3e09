"""A small file, or one number, that asks for gigabytes is refused before anything of that size is made."""

import re
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from commands import add_rigged_egg, egg, here, write_obj
from gltf_files import Gltf
from meshkin import MeshkinError
from meshkin.cli.batch.job_file import read_job
from meshkin.cli.meshes import check_for_blender
from meshkin.core.io.landmark_files import read_pairs
from meshkin.core.options.image_limits import check_new_images
from test_formats import PLY, PLY_TEXT, landmark_file, transferred
from test_gltf import instances, packed_by_meshopt, sparse

MANY = 19_000_000  # just within the limit on vertices


def assert_refused_cheaply(read, path, words):
    tracemalloc.start()
    try:
        with pytest.raises(MeshkinError, match=f"{re.escape(path.name)}.*{words}"):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def zeros(file, count, kind="VEC3"):
    return file.add("accessors", {"componentType": 5126, "count": count, "type": kind})


def animate(file, times, channels=1):
    sampler = {"input": times, "output": times}
    channel = {"sampler": 0, "target": {"node": 0, "path": "weights"}}
    file["animations"] = [{"samplers": [sampler], "channels": [channel] * channels}]


def long_sparse(file):
    sparse(file)
    file["accessors"][-1]["sparse"]["count"] = 2**31


def many_instances(file):
    instances(file)
    file.node["extensions"]["EXT_mesh_gpu_instancing"]["attributes"] = {"SCALE": zeros(file, 10**9)}


def doubling_nodes(file):
    for index in range(60):
        file.add("nodes", {"children": [index, index]})


def chain_of_nodes(file):
    for index in range(500):
        file.add("nodes", {"children": [index]})


def long_meshopt(file):
    packed_by_meshopt(file)
    view = file["bufferViews"][0]
    view["byteLength"], view["extensions"]["EXT_meshopt_compression"]["count"] = 12 * 10**8, 10**8


def many_morph_targets(file):
    file.attributes["POSITION"] = file.accessor(np.zeros((90_000, 3), "f4"))
    file.primitive["targets"] = [{"POSITION": file.attributes["POSITION"]}] * 3000
    del file.primitive["indices"]


GLTF_LIES = {
    "positions": (lambda file: file["accessors"][0].update(count=MANY), "accessor 0 claims more"),
    "indices": (lambda file: file["accessors"][1].update(count=3 * 10**9), "limit is 20,000,000"),
    "negative": (lambda file: file["accessors"][1].update(count=-3), "not a whole number"),
    "zero positions": (lambda file: file.attributes.update(POSITION=zeros(file, MANY)), "does not hold"),
    "zero normals": (lambda file: file.attributes.update(NORMAL=zeros(file, 10**9)), "does not hold"),
    "zero times": (lambda file: animate(file, zeros(file, MANY, "SCALAR")), "does not hold"),
    "shared keys": (lambda file: animate(file, file.accessor(np.zeros(50_000, "f4")), 500), "animation keys"),
    "view": (lambda file: file["bufferViews"][0].update(byteLength=2 * 10**9), "cut off"),
    "sparse": (long_sparse, "claims more"),
    "instances": (many_instances, "limit is 100,000"),
    "cycle": (lambda file: file.node.update(children=[0]), "must be a tree"),
    "doubling": (doubling_nodes, "must be a tree"),
    "chain": (chain_of_nodes, "501 levels"),
    "meshopt": (long_meshopt, "does not hold"),
    "morph targets": (many_morph_targets, "limit is 200,000,000"),
}


@pytest.mark.parametrize("name", GLTF_LIES)
def test_no_count_of_a_gltf_is_trusted(tmp_path, name):
    lie, words = GLTF_LIES[name]
    lie(file := Gltf(egg()))
    assert_refused_cheaply(check_for_blender, file.write(tmp_path / "egg.glb"), words)


@pytest.mark.parametrize("content", [PLY, PLY_TEXT], ids=["binary", "text"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"vertex 162", b"vertex %d" % MANY),
        (b"face 320", b"face %d" % MANY),
        (b"face 320", b"face +%d" % MANY),
        (b"end_header", b"element edge 900000000\nproperty list uchar int ends\nend_header"),
        (b"end_header", b"element nothing 900000000000\nend_header"),
        (b"element face 320", b"element tristrips 900000000"),
    ],
)
def test_no_count_of_a_ply_is_trusted(tmp_path, content, old, new):
    (tmp_path / "egg.ply").write_bytes(content.replace(old, new))
    assert_refused_cheaply(check_for_blender, tmp_path / "egg.ply", "(it claims|not a whole number)")


@pytest.mark.parametrize("length", [2**31 - 1, -5])
def test_the_length_of_a_plys_list_is_not_trusted(tmp_path, length):
    points = PLY[: -13 * 320].replace(b"list uchar", b"list int")
    (tmp_path / "egg.ply").write_bytes(points + struct.pack("<i", length) + bytes(4000))
    assert_refused_cheaply(check_for_blender, tmp_path / "egg.ply", "cut off")


@pytest.mark.parametrize("offset", [-13, -9, -5, 9, 17], ids=["end", "count", "length", "items", "stored"])
def test_no_count_of_a_binary_fbx_is_trusted(blender, hero, tmp_path, offset):
    blender.ops.export_scene.fbx(filepath=str(path := tmp_path / "hero.fbx"))
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.index(b"Vertices") + offset, 900_000_000)
    path.write_bytes(content)
    assert_refused_cheaply(check_for_blender, path, "claims")


@pytest.mark.parametrize(
    "line",
    ["a." * 20_000 + "a = 1", "'a' . " * 9000 + "a = 1", "[" + '"a".' * 9000 + "a]", "b = [" + "[]," * 600_000 + "]"],
    ids=["dotted", "quoted", "table", "items"],
)
def test_a_job_file_is_measured_before_it_is_parsed(tmp_path, line):
    (tmp_path / "job.toml").write_text(f'source = "a.obj"\n{line}\n')
    assert_refused_cheaply(read_job, tmp_path / "job.toml", "the limit is")


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_dots_in_a_job_files_strings_and_comments_do_not_count(tmp_path, quote):
    name = "a." * 20 + "#.obj"
    (tmp_path / "job.toml").write_text(f"# it's {name}\nsource = {quote}{name}{quote}\ntargets = ['{name}']\n")
    assert read_job(tmp_path / "job.toml").source.name == name


def test_landmarks_are_counted_before_they_are_placed(tmp_path):
    path = landmark_file(tmp_path / "pairs.json", [(0, 999)] * 2001)
    assert_refused_cheaply(lambda path: read_pairs(path, egg(), egg()), path, "limit is 2,000")


def add_action(rig, frames):
    for frame in frames:
        rig.pose.bones[0].keyframe_insert("location", frame=frame)
    return rig.animation_data.action


@pytest.mark.parametrize("far", ["key", "negative key", "range", "strip"])
def test_a_file_with_too_long_an_animation_is_refused_as_source_or_target(blender, hero, tmp_path, far):
    rig = blender.data.objects["Hero"].find_armature()
    action = add_action(rig, [1, {"key": 1_000_000, "negative key": -1_000_000}.get(far, 1001)])
    if far == "range":
        action.use_frame_range, action.frame_end = True, 1_000_000
    if far == "strip":
        rig.animation_data.nla_tracks.new().strips.new("Loop", 1, action).repeat = 1000
    blender.ops.wm.save_as_mainfile(filepath=str(long := tmp_path / "long.blend"), copy=True)
    for pair in ((hero, long), (long, hero)):
        with pytest.raises(MeshkinError, match=r"long\.blend: The animation .* limit is 50,000 frames"):
            transferred(*pair, tmp_path / "out.glb")
    assert not (tmp_path / "out.glb").exists()


def test_the_add_on_refuses_a_far_key_and_takes_a_short_clip_at_a_far_frame(blender):
    from scenes import add_mesh, carry, contents

    source, target = add_rigged_egg(), add_mesh("Target", egg(1))
    action, before = add_action(source.find_armature(), [1, 1_000_000]), contents()
    with pytest.raises(MeshkinError, match="from frame 1 to 1,000,000"):
        carry(source, target)
    assert contents() == before
    blender.data.actions.remove(action)
    add_action(source.find_armature(), [500_000, 500_004])
    assert "1 action" in carry(source, blender.data.objects["Target"])


def test_too_large_a_texture_size_is_refused_by_each_command(tmp_path):
    mesh = write_obj(tmp_path / "egg.obj", egg())
    for command, output in (("transfer", "out.glb"), ("batch", "out")):
        status, _, error = here(command, mesh, mesh, "-o", tmp_path / output, "--texture-size", 16384)
        assert (status, error) == (1, "Error: The texture size is 16,384, and the limit is 8,192.\n")


def test_the_operator_refuses_too_large_a_texture_size(blender):
    from scenes import add_mesh, run

    add_rigged_egg("Source"), add_mesh("Target", egg(1))
    with pytest.raises(RuntimeError, match="limit is 8,192"):
        run(textures="ALWAYS", texture_size=16384)


def test_all_the_new_images_and_their_tiles_count():
    check_new_images([4096] * 4, 16)
    with pytest.raises(MeshkinError, match="on 17 UV tiles"):
        check_new_images([4096] * 4, 17)


@pytest.mark.parametrize("is_packed", [False, True])
def test_an_image_is_refused_by_its_header(blender, tmp_path, is_packed):
    from meshkin.addon.scene.images import read_image
    from PIL import Image

    Image.new("RGB", (1, 1)).save(path := tmp_path / "skin.png")
    content = bytearray(path.read_bytes())
    struct.pack_into(">II", content, 16, 30_000, 20_000)
    struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    path.write_bytes(content)
    image = blender.data.images.load(str(path))
    if is_packed:
        image.pack(), path.unlink()
    with pytest.raises(MeshkinError, match=r"skin\.png is 30,000 by 20,000 pixels"):
        read_image(image)
    assert not image.has_data
