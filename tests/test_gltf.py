"""Each way in which glTF can hold a mesh gives that mesh, with Blender and without."""

from codecs import BOM_UTF8

import meshopt
import numpy as np
import pytest
from commands import egg, here, is_rigged_egg, write_obj
from gltf_files import Gltf
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from meshkin import Mesh
from meshkin.cli.meshes import read_mesh
from PIL import Image
from readings import assert_both_read, assert_same_surface, in_blender
from scipy.spatial.transform import Rotation
from shapes import joined, true_match
from test_formats import transferred

EGG = egg()
QUARTER_TURN = [0, 0.5**0.5, 0, 0.5**0.5]  # about glTF's up


def moved(offset=0, scale=1, turns=0):
    return Mesh(Rotation.from_euler("z", 90 * turns, degrees=True).apply(EGG.vertices * scale) + offset, EGG.triangles)


def shift(offset):
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


# Each of these changes the egg's file, and returns the mesh that it then holds if that is not the egg.


def sparse(file):
    rows = np.flatnonzero(file.points[:, 0] > 0).astype("u1")
    indices = {"bufferView": file.view(rows), "componentType": 5121}
    changes = {"count": len(rows), "indices": indices, "values": {"bufferView": file.view(file.points[rows])}}
    file.attributes["POSITION"] = file.accessor(file.points * (file.points[:, :1] <= 0), sparse=changes)


def sparse_over_zeros(file):
    indices = {"bufferView": file.view(np.arange(162, dtype="u2")), "componentType": 5123}
    position = file["accessors"][0]
    position["sparse"] = {"count": 162, "indices": indices, "values": {"bufferView": position.pop("bufferView")}}


def quantise(file, normalised):
    """As 16-bit numbers in rows of 8 bytes. Returns the scale that undoes it."""
    file.require("KHR_mesh_quantization")
    rows = np.pad(np.rint(file.points * 32767 / 2), ((0, 0), (0, 1))).astype("i2")
    file["accessors"][0] |= {
        "bufferView": file.view(rows, byteStride=8),
        "componentType": 5122,
        "normalized": normalised,
    }
    return 2 if normalised else 2 / 32767


def normalised(file):
    file.node["scale"] = [quantise(file, True)] * 3


def quantised_skin(file):
    undo = np.diag([*[quantise(file, False)] * 3, 1])
    hips = file.add_root({"translation": [0, 1, 0]})
    file.bind([hips], [shift([0, -1, 0]) @ undo], np.ones((162, 1)), skeleton=hips)


def interleaved(file):
    view = file.view(np.hstack([np.ones_like(file.points), file.points]), byteStride=24)
    file["accessors"][0] |= {"bufferView": view, "byteOffset": 12}


def no_indices(file):
    file.attributes["POSITION"] = file.accessor(file.points[file.corners.ravel()])
    del file.primitive["indices"]


def strip(file):
    file.primitive |= {"mode": 5, "indices": file.accessor(file.corners[:, [0, 0, 0, 1, 2, 2]].ravel())}


def fan(file):
    file.primitive |= {"mode": 6, "indices": file.accessor(np.array([0, 1, 2, 3, 4], "u1"))}
    return Mesh(EGG.vertices, [[0, 1, 2], [0, 2, 3], [0, 3, 4]])


def points_and_lines(file):
    far = {"POSITION": file.accessor(file.points + 9)}
    file["meshes"][0]["primitives"][:0] = [{"attributes": far, "mode": mode} for mode in range(4)]


def several_nodes(file):
    file.add_root({"translation": [4, 0, 0], "children": [file.add("nodes", {"mesh": 0, "rotation": QUARTER_TURN})]})
    return joined(EGG, moved([4, 0, 0], turns=1))


def instances(file):
    file.require("EXT_mesh_gpu_instancing")
    attributes = {
        "TRANSLATION": file.accessor(np.array([[0, 0, 0], [4, 0, 0]], "f4")),
        "ROTATION": file.accessor(np.array([[0, 0, 0, 1], QUARTER_TURN], "f4")),
        "SCALE": file.accessor(np.array([[1, 1, 1], [2, 2, 2]], "f4")),
    }
    file.node |= {"translation": [0, 1, 0], "extensions": {"EXT_mesh_gpu_instancing": {"attributes": attributes}}}
    return joined(moved([0, 0, 1]), moved([4, 0, 1], 2, 1))


def no_scenes(file):
    del file["scene"], file["scenes"]


def second_scene(file):
    file["scene"] = file.add("scenes", {"nodes": [file.add("nodes", {"mesh": 0, "translation": [4, 0, 0]})]})
    return moved([4, 0, 0])


def no_default_scene(file):
    second_scene(file)
    del file["scene"]


def node_in_no_scene(file):
    file.add("nodes", {"mesh": 0, "translation": [4, 0, 0]})


def skinned_node_with_a_matrix(file):
    file.bind([file.add_root({})], [np.eye(4)], np.ones((162, 1)))
    file.node |= {"rotation": QUARTER_TURN, "scale": [0, 0, 0]}


def skeleton_under_a_node(file):
    joint = file.add("nodes", {})
    file.add_root({"children": [joint], "scale": [2, 2, 2]})
    file.bind([joint], [np.eye(4)], np.ones((162, 1)))
    return moved(scale=2)


def posed_with_a_prop(file):
    """At rest the head is not turned, and neither is what it wears."""
    prop = file.add(
        "nodes", {"mesh": file.add("meshes", {"primitives": [file.primitive | {"attributes": {"POSITION": 0}}]})}
    )
    head = file.add("nodes", {"translation": [0, 3, 0], "rotation": QUARTER_TURN, "children": [prop]})
    upper = file.points[:, 1:2] > 0
    file.bind([file.add_root({"children": [head]}), head], [np.eye(4), shift([0, -3, 0])], np.hstack([~upper, upper]))
    return joined(EGG, moved([0, 0, 3]))


def packed_by_meshopt(file):
    file.require("EXT_meshopt_compression")
    file["buffers"] = [{"byteLength": len(file.binary), "extensions": {"EXT_meshopt_compression": {"fallback": True}}}]
    parts = [
        (
            meshopt.encode_filter_exp(file.points, 24, "Separate"),
            {"mode": "ATTRIBUTES", "byteStride": 12, "filter": "EXPONENTIAL"},
        ),
        (file.corners.ravel(), {"mode": "TRIANGLES", "byteStride": 2}),
    ]
    for view, (array, packing) in zip(file["bufferViews"], parts, strict=True):
        packing |= file.store(meshopt.encode_gltf_buffer(array, packing["mode"])) | {"count": len(array)}
        view |= {"buffer": 1, "extensions": {"EXT_meshopt_compression": packing}}


WAYS = [
    *(sparse, sparse_over_zeros, normalised, quantised_skin, interleaved, packed_by_meshopt),
    *(no_indices, strip, fan, points_and_lines),
    *(several_nodes, instances, no_scenes, second_scene, no_default_scene, node_in_no_scene),
    *(skinned_node_with_a_matrix, skeleton_under_a_node, posed_with_a_prop),
]


@pytest.mark.parametrize("way", WAYS)
def test_both_readers_find_the_mesh_that_the_format_describes(blender, tmp_path, way):
    expected = way(file := Gltf(EGG)) or EGG
    assert_both_read(file.write(tmp_path / "egg.glb"), expected)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [("egg.gltf", BOM_UTF8, b"\r\n"), ("egg.glb", BOM_UTF8, b""), ("egg.glb", b"", bytes(7)), ("egg.VRM", b"", b"")],
)
def test_a_container_may_be_saved_in_any_usual_way(blender, tmp_path, name, before, after):
    assert_both_read(Gltf(EGG).write(tmp_path / name, before, after), EGG)


def test_a_file_that_blender_gets_a_copy_of_keeps_its_buffer_and_image(blender, tmp_path):
    (folder := tmp_path / "50% où").mkdir()
    Image.new("RGB", (3, 5)).save(folder / "my skin.png")
    file = Gltf(EGG)
    file["bufferViews"][0]["buffer"], file["buffers"] = 1, [{"uri": "my%20egg.bin", "byteLength": file.points.nbytes}]
    file.points.tofile(folder / "my egg.bin")
    texture = file.add("textures", {"source": file.add("images", {"uri": "my%20skin.png"})})
    file.primitive["material"] = file.add(
        "materials", {"pbrMetallicRoughness": {"baseColorTexture": {"index": texture}}}
    )
    assert_both_read(file.write(folder / "egg.gltf", BOM_UTF8), EGG)
    assert [tuple(image.size) for image in blender.data.images] == [(3, 5)]


def test_a_packed_vrm_serves_as_a_target_and_a_vrm_as_a_source(blender, hero, known_match, tmp_path):
    known_match(lambda vertices: vertices * egg().vertices.max(axis=0) / egg(1).vertices.max(axis=0))
    blender.ops.export_scene.gltf(filepath=str(tmp_path / "hero.glb"))
    file = Gltf(egg(1))
    packed_by_meshopt(file), file.require("VRMC_vrm")
    source = (tmp_path / "hero.glb").rename(tmp_path / "hero.vrm")
    transferred(source, file.write(tmp_path / "egg.vrm"), tmp_path / "out.blend")
    assert is_rigged_egg(tmp_path / "out.blend", 1)
    assert here("transfer", source, source, "-o", tmp_path / "out.vrm")[0] == 2  # its extensions would be lost


def test_a_map_that_was_made_without_the_skin_is_still_accepted(blender, tmp_path):
    source, file = write_obj(tmp_path / "a.obj", EGG), Gltf(EGG)
    unskinned = read_mesh(file.write(tmp_path / "egg.glb"))
    true_match(EGG, EGG.vertices).between(read_mesh(source), unskinned).save(tmp_path / "map.npz")
    skeleton_under_a_node(file)
    target = file.write(tmp_path / "egg.glb")
    assert read_mesh(target).fingerprint() != unskinned.fingerprint()
    assert (
        "wrapped" in transferred(source, target, tmp_path / "out.blend", map=tmp_path / "map.npz", shape="WRAP").carried
    )


def test_vertices_are_numbered_by_mesh_then_primitive_then_node_name(tmp_path):
    file = Gltf(EGG)
    other = file.add("meshes", {"name": "Other", "primitives": [file.primitive]})
    file.node |= {"mesh": other, "translation": [8, 0, 0]}
    file.add_root({"mesh": 0, "name": "B", "translation": [4, 0, 0]}), file.add_root({"mesh": 0, "name": "A"})
    expected = joined(EGG, moved([4, 0, 0]), moved([8, 0, 0]))
    assert read_mesh(file.write(tmp_path / "eggs.glb")).vertices == pytest.approx(expected.vertices, abs=1e-6)
    del file.node["name"]
    assert_same_surface(read_mesh(file.write(tmp_path / "eggs.glb"), ["Other"]), moved([8, 0, 0]))


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 2**32))
def test_any_skeleton_rests_where_blender_puts_it(blender, tmp_path, seed):
    rng, file = np.random.default_rng(seed), Gltf(EGG)
    for index in range(1, 7):
        node = {"translation": rng.normal(size=3).tolist(), "rotation": Rotation.random(None, rng).as_quat().tolist()}
        file.add("nodes", node | {"scale": [rng.uniform(0.5, 2)] * 3})
        parent = int(rng.integers(index))
        (file["nodes"][parent].setdefault("children", []) if parent else file["scenes"][0]["nodes"]).append(index)
    binds = [shift(rng.normal(size=3)) for _ in range(3)]
    for bind in binds:
        bind[:3, :3] = Rotation.random(None, rng).as_matrix()
    file.bind((1 + rng.permutation(6)[:3]).tolist(), binds, rng.dirichlet([1, 1, 1], 162))
    path = file.write(tmp_path / "egg.glb")
    assert read_mesh(path).vertices == pytest.approx(in_blender(path).vertices, abs=1e-3)
