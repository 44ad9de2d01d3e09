"""Files in and out. A transfer is run here in the tests' own Blender, as a worker would run it."""

import json
import re
import struct
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from commands import add_rigged_egg, egg, here, is_rigged_egg, meshkin, obj_text, top_weights, write_obj
from hypothesis import given
from hypothesis import strategies as st
from meshkin import Correspondence, Mesh, MeshkinError
from meshkin.cli.meshes import read_mesh
from meshkin.cli.tasks import Task
from meshkin.cli.work import perform
from meshkin.core.matching.reindexing import laid_over, with_source, with_target
from meshkin.core.options.command import TransferSettings
from meshkin.core.runtime.progress import silent
from processes import posix_only
from scipy.spatial import cKDTree
from shapes import joined, shuffled, soup, sphere, true_match

EGG = trimesh.Trimesh(egg().vertices, egg().triangles, process=False)
OBJ = obj_text(egg().vertices, egg().triangles).encode()
PLY, PLY_TEXT = EGG.export(file_type="ply"), EGG.export(file_type="ply", encoding="ascii")
STL, STL_TEXT = EGG.export(file_type="stl"), EGG.export(file_type="stl_ascii").encode()
OFF, GLB = EGG.export(file_type="off").encode(), EGG.export(file_type="glb")


def transferred(source, target, output, saved_map=None, **settings):
    return perform(Task(source, target, output, TransferSettings(**settings), saved_map), silent)


def edited_glb(edit):
    end = 20 + struct.unpack_from("<I", GLB, 12)[0]
    edit(document := json.loads(GLB[20:end]))
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(GLB) - end, len(text), b"JSON") + text + GLB[end:]


def with_points(count):
    return edited_glb(lambda one: [it.update(count=count) for it in one["accessors"] if it["type"] == "VEC3"])


BAD = {
    **{f"empty.{suffix}": (b"", "empty") for suffix in ("obj", "ply", "stl", "off", "glb", "gltf")},
    "cut.obj": (OBJ[: OBJ.rindex(b"\n", 0, OBJ.index(b"f ") + 900)], "cut off"),
    "cut in a face.obj": (OBJ[: OBJ.rindex(b" ")], "cut off"),
    "cut.ply": (PLY[:-100], "cut off"),
    "cut text.ply": (PLY_TEXT[:-100], "cut off"),
    "cut.stl": (STL[:-100], "cut off"),
    "cut text.stl": (STL_TEXT[:-300], "cut off"),
    "cut.off": (OFF[:-100], "cut off"),
    "cut.glb": (GLB[:-100], "cut off"),
    "points.obj": (OBJ[: OBJ.index(b"f ")], "no faces"),
    "points.ply": (trimesh.PointCloud(egg().vertices).export(file_type="ply"), "no faces"),
    "nan.obj": (re.sub(rb"v \S+", b"v nan", OBJ, count=1), "not a finite number"),
    "nan.glb": (GLB[:-4] + struct.pack("<f", np.nan), "not a finite number"),
    "stray.obj": (OBJ + b"f 1 2 999\n", "names vertex 998"),
    "stray.off": (OFF[: OFF.rindex(b" ")] + b" 999\n", "names vertex 999"),
    "stray.glb": (with_points(100), "names vertex 161"),
    "flat.obj": (obj_text(egg().vertices * [1, 0, 0], egg().triangles).encode(), "no area"),
    "claim.ply": (PLY.replace(b"vertex 162", b"vertex 2000000000"), "limit is 20,000,000"),
    "claim.off": (OFF.replace(b"162 ", b"2000000000 ", 1), "limit is 20,000,000"),
    "claim.stl": (STL[:80] + struct.pack("<I", 2_000_000_000) + STL[84:], "limit is 20,000,000"),
    "claim.glb": (with_points(2_000_000_000), "limit is 20,000,000"),
    "lonely.gltf": (trimesh.Scene(EGG).export(file_type="gltf")["model.gltf"], "It needs"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(tmp_path, name):
    (tmp_path / name).write_bytes(BAD[name][0])
    status, out, error = here(
        "match", write_obj(tmp_path / "a.obj", egg()), tmp_path / name, "-o", tmp_path / "map.npz"
    )
    assert (status, out, error.count("\n")) == (1, "", 1) and name in error and BAD[name][1] in error
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.slow
def test_a_transfer_refuses_the_same_files_and_those_that_only_blender_reads(hero, tmp_path):
    bad = dict(BAD)
    for suffix in (".blend", ".fbx", ".usda", ".usdc", ".usdz"):
        transferred(hero, write_obj(tmp_path / "egg.obj", egg(1)), whole := tmp_path / f"whole{suffix}")
        bad[f"cut{suffix}"] = whole.read_bytes()[: whole.stat().st_size // 2], "annot read"
    for name, (content, words) in bad.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(MeshkinError, match=f"{re.escape(name)}.*{words}|{words}.*{re.escape(name)}"):
            transferred(hero, tmp_path / name, tmp_path / "out.glb")
    assert not (tmp_path / "out.glb").exists()


BOM = b"\xef\xbb\xbf"
ORDINARY = {
    "Tête brûlée.OBJ": b"# caf\xe9\r\n" + OBJ.replace(b"\n", b"\r\n"),
    "marked.obj": BOM + OBJ,
    "relative.obj": re.sub(rb"(?<= )\d+(?=[ \n])", lambda number: b"%d" % (int(number[0]) - 163), OBJ),
    "unused.obj": OBJ.replace(b"f ", b"v 9 9 9\nf ", 1).strip(),
    "binary.PLY": PLY,
    "text.ply": BOM + PLY_TEXT.replace(b"\n", b" \r\n"),
    "binary.STL": b"solid but binary".ljust(80) + STL[80:] + b"\0\0",
    "text.stl": BOM + STL_TEXT.replace(b"\n", b"\r\n"),
    "commented.Off": b"# an egg\r\n" + OFF.replace(b"\n", b" # a line\r\n\r\n"),
    "one line.off": OFF.replace(b"OFF\n", b"OFF "),
    "shouted.GLB": GLB,
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_file_is_the_same_surface_with_blender_and_without(blender, tmp_path, name):
    from meshkin.addon.scene.character import read_character
    from meshkin.cli.opening import open_checked

    (tmp_path / name).write_bytes(ORDINARY[name])
    expected = egg().vertices[:, [0, 2, 1]] * [1, -1, 1] if name.endswith("GLB") else egg().vertices
    for mesh in (read_mesh(tmp_path / name), read_character(open_checked(tmp_path / name, ())[0]).mesh):
        assert mesh.vertices[mesh.triangles] == pytest.approx(expected[egg().triangles], abs=1e-5)


def test_a_gltf_may_keep_its_buffer_in_a_file_with_a_space(tmp_path):
    parts = trimesh.Scene(EGG).export(file_type="gltf", merge_buffers=True)
    (tmp_path / "my egg.bin").write_bytes(parts["gltf_buffer.bin"])
    (tmp_path / "egg.gltf").write_bytes(parts["model.gltf"].replace(b"gltf_buffer", b"my%20egg"))
    assert np.array_equal(read_mesh(tmp_path / "egg.gltf").triangles, egg().triangles)


@pytest.mark.parametrize("suffix", [".blend", ".glb", ".gltf", ".fbx", ".usdz", ".usd", ".usda", ".GLB", ".USDC"])
@pytest.mark.slow
def test_a_rigged_scene_is_written_and_serves_as_a_source(hero, tmp_path, suffix):
    from meshkin.addon.files.imports import open_scene

    (folder := tmp_path / "où").mkdir()
    result = transferred(hero, write_obj(tmp_path / "egg.obj", egg(1)), folder / f"an egg{suffix}")
    assert set(result.outputs) == {path for path in folder.rglob("*") if path.is_file()}
    output = folder.rename(tmp_path / "moved") / f"an egg{suffix}"
    assert is_rigged_egg(output, 1)
    [item] = open_scene(output)
    assert "Swell" in item.data.shape_keys.key_blocks and item.data.uv_layers
    assert {tuple(node.image.size) for node in item.active_material.node_tree.nodes if node.type == "TEX_IMAGE"} == {
        (8, 8)
    }
    transferred(output, tmp_path / "egg.obj", tmp_path / "again.blend", garment=True)  # the nearest points
    assert is_rigged_egg(tmp_path / "again.blend", 1)


def test_the_bone_shape_that_blender_makes_for_a_gltf_is_not_written(blender, hero, tmp_path):
    blender.ops.export_scene.gltf(filepath=str(tmp_path / "hero.glb"))
    transferred(hero, tmp_path / "hero.glb", tmp_path / "out.fbx", garment=True)
    assert is_rigged_egg(tmp_path / "out.fbx", 0)


def test_an_obj_is_written_with_its_materials_and_images(hero, tmp_path):
    from meshkin.addon.files.imports import open_scene

    result = transferred(hero, write_obj(tmp_path / "egg.obj", egg(1)), tmp_path / "an egg.obj")
    assert "OBJ cannot hold" in result.carried and [path.suffix for path in sorted(result.outputs)] == [
        ".mtl",
        ".obj",
        ".png",
    ]
    assert read_mesh(tmp_path / "an egg.obj").vertices == pytest.approx(egg(1).vertices, abs=1e-5)
    [item] = open_scene(tmp_path / "an egg.obj")
    assert {tuple(node.image.size) for node in item.active_material.node_tree.nodes if node.type == "TEX_IMAGE"} == {
        (8, 8)
    }


def test_an_inputs_materials_are_not_overwritten_by_an_outputs(hero, tmp_path):
    (tmp_path / "egg.obj").write_bytes(b"mtllib out.mtl\n" + OBJ)
    (tmp_path / "out.mtl").write_text("newmtl mine\n")
    with pytest.raises(MeshkinError, match=r"out\.mtl"):
        transferred(hero, tmp_path / "egg.obj", tmp_path / "out.obj")
    assert (tmp_path / "out.mtl").read_text() == "newmtl mine\n" and not (tmp_path / "out.obj").exists()


@posix_only("limit on a file's size")
@pytest.mark.parametrize("suffix", [".blend", ".glb", ".gltf", ".fbx", ".obj", ".usda", ".usdc", ".usdz"])
def test_a_full_disk_leaves_the_old_output(hero, tmp_path, suffix):
    """The system refuses to let any file grow past a few kilobytes."""
    import resource

    from meshkin.addon.files.exports import save_scene

    (folder := tmp_path / "full").mkdir()
    (output := folder / f"out{suffix}").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        with pytest.raises(MeshkinError, match=f"annot write .*out{suffix}") as refusal:
            save_scene(output)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "too large" in str(refusal.value)
    assert list(folder.iterdir()) == [output] and output.read_text() == "old"


@posix_only("limit on a file's size")
def test_a_map_is_not_left_half_written_on_a_full_disk(tmp_path):
    import resource

    files = write_obj(tmp_path / "a.obj", egg()), write_obj(tmp_path / "b.obj", egg(1))
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))  # noqa: E731
    done = meshkin("match", *files, "-o", tmp_path / "map.npz", preexec_fn=limit)
    assert (done.returncode, done.stderr) == (1, f"Error: Cannot write {tmp_path / 'map.npz'}: File too large.\n")
    assert len(list(tmp_path.iterdir())) == 2


def test_the_scripts_of_a_blend_do_not_run(blender, hero, tmp_path):
    script = blender.data.texts.new("on_load.py")
    script.write(f"open({str(tmp_path / 'ran')!r}, 'w')")
    script.use_module = True
    blender.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scripted.blend"), copy=True)
    transferred(hero, tmp_path / "scripted.blend", tmp_path / "out.blend")
    assert not (tmp_path / "ran").exists()
    blender.ops.wm.open_mainfile(filepath=str(tmp_path / "scripted.blend"), use_scripts=True)
    assert (tmp_path / "ran").exists()


def export(blender, path):
    """As Blender writes it: with polygons, UV seams, sharp edges and several objects."""
    if path.suffix == ".off":
        export(blender, path.with_suffix(".obj"))
        lines = [line.split() for line in path.with_suffix(".obj").read_text().splitlines()]
        vertices = [f"{x} {-float(z)} {y}" for _, x, y, z in (one for one in lines if one[0] == "v")]
        faces = [[int(word.split("/")[0]) - 1 for word in one[1:]] for one in lines if one[0] == "f"]
        rows = [" ".join(map(str, [len(face), *face])) for face in faces]
        path.write_text("\n".join([f"OFF\n{len(vertices)} {len(faces)} 0", *vertices, *rows, ""]))
    elif path.suffix in (".glb", ".gltf"):
        kind = "GLB" if path.suffix == ".glb" else "GLTF_SEPARATE"
        blender.ops.export_scene.gltf(filepath=str(path), export_format=kind)
    else:
        getattr(blender.ops.wm, f"{path.suffix[1:]}_export")(filepath=str(path))
    if path.suffix == ".obj":
        path.write_text(path.read_text() + "v 5 5 5\n")
    return path


def two_monkeys(blender, path, levels):
    blender.ops.wm.read_homefile(use_empty=True)
    for name, place in (("Zed", (0, 0, 0)), ("Abe", (3, 0, 1))):
        blender.ops.mesh.primitive_monkey_add(location=place, rotation=(0.3, 0, place[0]))
        blender.context.object.name = name
        if levels:
            blender.ops.object.modifier_add(type="SUBSURF")
            blender.ops.object.modifier_apply(modifier=blender.context.object.modifiers[0].name)
    return export(blender, path)


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".stl", ".off", ".glb", ".gltf"])
@pytest.mark.slow
def test_a_map_from_match_is_accepted_by_transfer_and_means_the_same(blender, tmp_path, known_match, suffix):
    from meshkin.addon.files.imports import open_scene
    from meshkin.addon.scene.character import read_character
    from meshkin.cli.opening import open_checked

    source, target = (two_monkeys(blender, tmp_path / f"{name}{suffix}", name == "b") for name in "ab")
    known_match()
    assert here("match", source, target, "-o", tmp_path / "map.npz")[0] == 0
    known_match(lambda _: pytest.fail("The map was not used"))
    transferred(source, target, tmp_path / "out.blend", tmp_path / "kept.npz", map=tmp_path / "map.npz", shape="WRAP")

    source_mesh, target_mesh = read_mesh(source), read_mesh(target)
    expected = Correspondence.load(tmp_path / "map.npz").carry(source_mesh.vertices)
    in_blender = [read_character(open_checked(path, ())[0]).mesh for path in (source, target)]
    landed = Correspondence.load(tmp_path / "kept.npz").carry(in_blender[0].vertices)
    misses = np.linalg.norm(landed - expected[cKDTree(target_mesh.vertices).query(in_blender[1].vertices)[1]], axis=1)
    assert np.median(misses) < 1e-5 and misses.max() < 0.05  # a bent quad may be split the other way
    assert all(item.data.shape_keys for item in open_scene(tmp_path / "out.blend"))


@pytest.mark.slow
def test_the_commands_hand_a_real_match_from_one_to_the_other(hero, blender, tmp_path):
    blender.ops.export_scene.gltf(filepath=str(tmp_path / "hero.glb"))
    target = write_obj(tmp_path / "egg.obj", shuffled(egg(), np.random.default_rng(0))[0])
    assert here("match", tmp_path / "hero.glb", target, "-o", tmp_path / "map.npz")[0] == 0
    done = meshkin("transfer", tmp_path / "hero.glb", target, "-o", tmp_path / "out.glb", "--map", tmp_path / "map.npz")
    assert done.returncode == 0 and is_rigged_egg(tmp_path / "out.glb", 0)


def test_a_stale_or_unmarked_map_is_refused(hero, tmp_path):
    target, kept = write_obj(tmp_path / "egg.obj", egg(1)), tmp_path / "map.npz"
    transferred(hero, target, tmp_path / "first.glb", kept)
    transferred(hero, target, tmp_path / "second.glb", map=kept)
    assert is_rigged_egg(tmp_path / "second.glb", 1)
    replace(Correspondence.load(kept), source_fingerprint="").save(tmp_path / "unmarked.npz")
    with pytest.raises(MeshkinError, match=r"unmarked\.npz does not say"):
        transferred(hero, target, tmp_path / "third.glb", map=tmp_path / "unmarked.npz")
    with pytest.raises(MeshkinError, match=r"map\.npz is stale: .*egg\.obj is not the source"):
        transferred(target, target, tmp_path / "third.glb", map=kept)
    nudged = egg(1)
    nudged.vertices[7] += 1e-4
    with pytest.raises(MeshkinError, match=r"map\.npz is stale: .*egg\.obj is not the target"):
        transferred(hero, write_obj(target, nudged), tmp_path / "third.glb", map=kept)
    assert not (tmp_path / "third.glb").exists()


@given(st.integers(0, 2**32))
def test_a_fingerprint_sees_vertices_and_triangles_but_not_the_triangles_order(seed):
    mesh, rng = egg(seed), np.random.default_rng(seed)
    assert (
        Mesh(mesh.vertices * (1 + 1e-15), rng.permutation(np.roll(mesh.triangles, 1, 1))).fingerprint()
        == mesh.fingerprint()
    )
    others = shuffled(mesh, rng)[0], Mesh(mesh.vertices, mesh.triangles[1:]), Mesh(mesh.vertices * 2, mesh.triangles)
    assert mesh.fingerprint() not in [other.fingerprint() for other in others]


@given(st.integers(0, 2**32), st.booleans(), st.booleans())
def test_a_match_keeps_its_meaning_on_meshes_that_are_split_or_renumbered(seed, is_split, was_split):
    rng = np.random.default_rng(seed)
    before = [soup(one) if was_split else one for one in (egg(seed), sphere(1))]
    source, target = (shuffled(soup(one) if is_split else one, rng)[0] for one in (egg(seed), sphere(1)))
    moved = with_target(with_source(true_match(before[0], before[1].vertices), before[0], source), before[1], target)
    assert np.array_equal(moved.corners, source.triangles[moved.faces])
    expected = true_match(before[0], target.vertices).carry(before[0].vertices)
    assert moved.carry(source.vertices) == pytest.approx(expected, abs=1e-7)


def test_pieces_are_found_again_in_another_order_and_another_bind_pose():
    body, eyes = egg(), [sphere(1, 0.1, (x, -1, 0)) for x in (-0.3, 0.3)]
    moved = [Mesh(one.vertices * 1.05 + [0, 0.1, 0.2], one.triangles) for one in (body, *eyes)]
    laid = laid_over(joined(body, *eyes), [slice(0, 162), slice(162, 204), slice(204, 246)], joined(*moved[::-1]))
    assert laid.vertices == pytest.approx(joined(*moved).vertices)


@pytest.mark.parametrize("suffix", [".obj", ".glb"])
def test_objects_are_chosen_by_name_without_blender(blender, tmp_path, suffix):
    path = two_monkeys(blender, tmp_path / f"two{suffix}", 0)
    abe = read_mesh(path, ["Abe"])
    assert len(abe.triangles) == 968 and abe.vertices[abe.triangles].mean(axis=(0, 1)) == pytest.approx(
        [3, 0, 1], abs=0.5
    )
    with pytest.raises(MeshkinError, match=r"no object called 'Bob'\. Its meshes are: Abe, Zed"):
        read_mesh(path, ["Bob"])


def test_objects_are_chosen_by_name_and_the_rest_of_the_scene_is_kept(blender, tmp_path):
    from meshkin.addon.files.imports import open_scene
    from scenes import add_mesh, weights

    add_rigged_egg(), add_mesh("Extra", egg(1)), add_mesh("Prop", sphere(1))
    blender.ops.wm.save_as_mainfile(filepath=str(both := tmp_path / "both.blend"), copy=True)
    transferred(both, both, tmp_path / "out.blend", source_objects=("Hero",), target_objects=("Extra",))
    items = {item.name: item for item in open_scene(tmp_path / "out.blend")}
    assert items.keys() == {"Hero", "Extra", "Prop"} and not items["Prop"].vertex_groups
    assert weights(items["Extra"])["Top"] == pytest.approx(top_weights(), abs=1e-3)
    with pytest.raises(MeshkinError, match=r"both\.blend.*'Bob'.*Hero, Extra, Prop"):
        transferred(both, both, tmp_path / "out.blend", source_objects=("Hero",), target_objects=("Bob",))


def landmark_file(path, pairs, **more):
    entries = [{"source": source, "target": target} for source, target in pairs]
    path.write_text(json.dumps({"format": "meshkin landmarks", "version": 1, "landmarks": entries} | more))
    return path


@pytest.mark.parametrize(
    ("pairs", "words"),
    [([(0, 999)], "lacks"), ([(0, 162)], "off the surface"), ([(0, 5), (9, 5)], "two places"), ([(0, None)], "both")],
)
def test_a_bad_landmark_names_its_file(tmp_path, pairs, words):
    target = write_obj(tmp_path / "b.obj", Mesh([*egg(1).vertices, [9, 9, 9]], egg().triangles))
    options = "-o", tmp_path / "map.npz", "--landmarks", landmark_file(tmp_path / "pairs.json", pairs)
    status, _, error = here("match", write_obj(tmp_path / "a.obj", egg()), target, *options)
    assert (status, error.count("\n")) == (1, 1) and "pairs.json" in error and words in error


def test_landmarks_mean_the_same_vertices_where_blender_drops_unused_ones(hero, tmp_path):
    target = write_obj(tmp_path / "b.obj", Mesh([[9, 9, 9], *egg(1).vertices], egg().triangles + 1))
    with pytest.raises(MeshkinError, match=r"pairs\.json is ambiguous"):
        transferred(hero, target, tmp_path / "out.glb", landmarks=landmark_file(tmp_path / "pairs.json", [(5, 6)]))
    for count, vertex in ((163, 6), (162, 5)):
        pairs = landmark_file(tmp_path / "pairs.json", [(5, vertex)], target_vertex_count=count)
        assert transferred(hero, target, tmp_path / "out.glb", landmarks=pairs).quality == 1
