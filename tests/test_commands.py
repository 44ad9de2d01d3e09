import threading

import numpy as np
import pytest
import trimesh
from commands import egg, here, meshkin, write_obj
from conftest import DEMO, slow
from meshkin import Correspondence, MeshkinError
from meshkin.cli.meshes import read_mesh
from meshkin.core.geometry.primitives import vertex_normals
from meshkin.core.io.files import write_whole
from processes import perform_unless_on_gpu, windows_only
from shapes import chair, only, welded

SOURCE, TARGET = DEMO / "source.glb", DEMO / "target.ply"
QUADS = "v 0 0 0\nv 1 0 0\nv 9 9 9\nv 1 2 0\nv 0 2 0\nvt 0 0\nvt 1 1\nf 1/1 2/1 4/1 5/1\nusemtl b\nf 2/2 1/2 5/2\n"


@pytest.mark.slow
def test_match_writes_the_librarys_map(tmp_path, man_on_woman):
    done = meshkin("match", SOURCE, TARGET, "-o", tmp_path / "map.npz", "--device", "cpu")
    assert done.returncode == 0 and "Good match" in done.stdout
    stored = Correspondence.load(tmp_path / "map.npz").arrays()
    assert all(np.array_equal(values, stored[name]) for name, values in man_on_woman.arrays().items())


@pytest.mark.slow
def test_match_obeys_a_landmark_file(tmp_path):
    trimesh.Trimesh(chair().vertices, chair().triangles).export(tmp_path / "chair.ply")
    trimesh.Trimesh(chair().vertices, chair().triangles).subdivide().export(tmp_path / "finer.ply")
    pairs = '{"format": "meshkin landmarks", "version": 1, "landmarks": [{"source": 2, "target": 0}]}'
    (tmp_path / "pairs.json").write_text(pairs)
    files = (tmp_path / name for name in ("chair.ply", "finer.ply"))
    assert meshkin("match", *files, "-o", tmp_path / "map.npz", "--landmarks", tmp_path / "pairs.json").returncode == 0
    vertices = read_mesh(tmp_path / "chair.ply").vertices
    assert Correspondence.load(tmp_path / "map.npz").carry(vertices)[0] == pytest.approx(vertices[2])


@pytest.mark.slow
def test_a_doubtful_match_is_written_and_exits_with_3(tmp_path):
    trimesh.Trimesh(chair().vertices, chair().triangles).export(tmp_path / "chair.stl")
    done = meshkin("match", tmp_path / "chair.stl", TARGET, "-o", tmp_path / "map.npz")
    assert done.returncode == 3 and Correspondence.load(tmp_path / "map.npz").doubtful


@pytest.mark.parametrize("suffix", [".blend", *slow(".glb", ".fbx")])
def test_transfer_writes_the_rigged_target_alone(tmp_path, tmp_path_factory, blender, man, man_on_woman, suffix):
    """Only for one format does the command make the match itself."""
    from meshkin.addon.files.imports import open_scene
    from meshkin.addon.scene.character import read_character

    man_on_woman.save(saved := tmp_path_factory.mktemp("map") / "map.npz")
    options = [] if suffix == ".glb" else ["--map", saved]
    done = meshkin("transfer", SOURCE, TARGET, "-o", tmp_path / f"out{suffix}", *options)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 1), done.stderr
    assert [path.name for path in tmp_path.iterdir()] == [f"out{suffix}"]
    [target] = open_scene(tmp_path / f"out{suffix}")
    vertices = read_character([target]).mesh.vertices
    assert np.percentile(vertices, [0, 100], axis=0) == pytest.approx(
        np.percentile(man.vertices, [0, 100], axis=0), abs=1e-4
    )
    assert "hand.L" in target.vertex_groups and "hand.L" in target.find_armature().data.bones
    assert "Belly" in target.data.shape_keys.key_blocks and target.data.uv_layers
    assert [tuple(node.image.size) for node in target.active_material.node_tree.nodes if node.type == "TEX_IMAGE"] == [
        (1024, 1024)
    ]


@pytest.mark.slow
def test_a_garment_is_written_with_the_bodys_own_armature(tmp_path, blender, woman):
    from meshkin.addon.files.imports import open_scene

    body = welded(woman)
    middles = body.vertices[body.triangles].mean(axis=1)
    vest, used = only(body, (np.abs(middles - [0, 0, 1.1]) < [0.2, 1, 0.15]).all(axis=1))
    cloth = vest.vertices + 0.01 * vertex_normals(body.vertices, body.triangles)[used]
    trimesh.Trimesh(cloth, vest.triangles).export(tmp_path / "vest.ply")
    assert "Garment" in meshkin("transfer", SOURCE, tmp_path / "vest.ply", "-o", tmp_path / "out.glb").stdout
    [target] = open_scene(tmp_path / "out.glb")
    assert target.find_armature().data.bones["hand.L"].head_local.x > 0.3


@pytest.mark.parametrize(("command", "output"), [("match", "map.npz"), ("transfer", "out.blend")])
def test_a_damaged_file_fails_by_name_and_leaves_the_old_output(tmp_path, command, output):
    (tmp_path / "[bad].glb").write_bytes(SOURCE.read_bytes()[:5000])
    (tmp_path / output).write_text("old")
    done = meshkin(command, tmp_path / "[bad].glb", TARGET, "-o", tmp_path / output)
    assert done.returncode == 1 and "[bad].glb" in done.stderr.splitlines()[-1]
    assert (tmp_path / output).read_text() == "old"


def test_a_match_that_crashes_on_a_gpu_is_made_on_the_cpu(tmp_path, monkeypatch):
    monkeypatch.setattr("meshkin.cli.work.perform", perform_unless_on_gpu)
    files = write_obj(tmp_path / "a.obj", egg()), write_obj(tmp_path / "b.obj", egg(1))
    status, _, error = here("match", *files, "-o", tmp_path / "map.npz", "--device", "best")
    assert status == 0 and error.startswith("Warning: ") and "using the CPU" in error
    assert Correspondence.load(tmp_path / "map.npz").carry(egg().vertices) == pytest.approx(egg().vertices)


@pytest.mark.slow
def test_verbose_shows_what_blender_printed_as_text(hero, tmp_path):
    done = meshkin("transfer", hero, write_obj(tmp_path / "雪.obj", egg(1)), "-o", tmp_path / "雪.fbx", "-v")
    assert done.returncode == 0 and "雪.fbx" in done.stderr and "\0" not in done.stderr


@windows_only
def test_an_output_that_is_open_elsewhere_is_named_and_keeps_its_materials(hero, tmp_path):
    files = hero, write_obj(tmp_path / "egg.obj", egg(1))
    (tmp_path / "out.obj").write_text("old"), (tmp_path / "out.mtl").write_text("old")
    with (tmp_path / "out.obj").open():
        done = meshkin("transfer", *files, "-o", tmp_path / "out.obj")
    assert done.returncode == 1 and "out.obj: another program has it open" in done.stderr
    assert (tmp_path / "out.obj").read_text() == (tmp_path / "out.mtl").read_text() == "old"


def test_a_file_that_is_open_for_a_moment_is_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr("meshkin.core.io.files._PATIENCE", 60)
    threading.Timer(0.2, (tmp_path / "map.npz").open("w").close).start()
    write_whole(tmp_path / "map.npz", b"new")
    assert (tmp_path / "map.npz").read_bytes() == b"new"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["match", "absent.obj", TARGET, "-o", "map.npz"], "absent.obj"),
        (["match", SOURCE, TARGET, "-o", "map.txt"], ".npz"),
        (["match", SOURCE, TARGET, "-o", "absent/map.npz"], "no folder"),
        (["transfer", SOURCE, TARGET, "-o", SOURCE], "never overwritten"),
    ],
)
def test_wrong_usage_exits_with_2(arguments, words):
    done = meshkin(*arguments)
    assert done.returncode == 2 and words in done.stderr


@pytest.mark.parametrize(
    "content",
    [
        QUADS.encode(),
        QUADS.replace("f 1/1 2/1 4/1", "l 1 2\nf -5 -4 \\\n -2").replace("5/2", "5//2 # last").encode(),
        QUADS.replace("\n", "\r\n").encode("utf-8-sig"),
        ("# caf\xe9\n" + QUADS.strip()).encode("latin-1"),
    ],
)
def test_an_obj_keeps_its_vertices_and_is_turned_z_up(tmp_path, content):
    (tmp_path / "tête.OBJ").write_bytes(content)
    mesh = read_mesh(tmp_path / "tête.OBJ")
    assert mesh.vertices.tolist() == [[0, 0, 0], [1, 0, 0], [9, -9, 9], [1, 0, 2], [0, 0, 2]]
    assert mesh.triangles.tolist() == [[0, 1, 3], [0, 3, 4], [1, 0, 4]]


def test_a_number_with_a_thousands_comma_is_refused(tmp_path):
    (tmp_path / "mesh.obj").write_text(QUADS.replace("9 9 9", "9 9 1,234.5"))
    with pytest.raises(MeshkinError, match="malformed"):
        read_mesh(tmp_path / "mesh.obj")


def test_a_ply_may_name_its_texture_in_any_language(tmp_path, man):
    (tmp_path / "mesh.ply").write_bytes(TARGET.read_bytes().replace(b"comment", "comment tête.png".encode(), 1))
    assert np.array_equal(read_mesh(tmp_path / "mesh.ply").vertices, man.vertices)


@pytest.mark.parametrize("suffix", ["obj", "ply", "stl", "glb"])
def test_a_file_from_blender_is_read_as_blender_has_it(tmp_path, blender, suffix):
    blender.ops.mesh.primitive_cone_add(vertices=8, location=(1, 2, 3))  # triangles and an octagon
    export = blender.ops.export_scene.gltf if suffix == "glb" else getattr(blender.ops.wm, f"{suffix}_export")
    export(filepath=str(tmp_path / f"cone.{suffix}"))
    mesh = read_mesh(tmp_path / f"cone.{suffix}")
    assert len(mesh.triangles) == 14
    assert mesh.vertices[mesh.vertices[:, 2].argmax()] == pytest.approx([1, 2, 4], abs=1e-5)


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"format": "meshkin map", "version": 99}, "Update"),
        ({"format": "meshkin map", "version": 1}, "no release has written"),
        ({"format": "meshkin map", "version": 2}, "no release has written"),
        ({"format": "meshkin map", "version": 3}, "damaged"),
        ({"format": "meshkin model", "version": 1}, "not a meshkin map"),
        ({"format": np.array([{}])}, "not a meshkin map"),
    ],
)
def test_another_file_is_not_taken_for_a_map(tmp_path, arrays, words):
    np.savez(tmp_path / "map.npz", **arrays)
    with pytest.raises(MeshkinError, match=words):
        Correspondence.load(tmp_path / "map.npz")
