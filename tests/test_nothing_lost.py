"""Under default settings, nothing of the user's is destroyed: in the scene, or on the disk."""

import sys
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pytest
import trimesh
from commands import add_rigged_egg, egg, here, meshkin, obj_text, write_obj
from meshkin import MeshkinError, match
from meshkin.addon.scene import armature as rig
from meshkin.addon.scene.arrays import write
from meshkin.addon.transfer import actions, appearance, old_rig, rigging
from meshkin.addon.transfer import write as transfer
from scenes import (
    add_image,
    add_key,
    add_material,
    add_mesh,
    add_socket,
    add_uvs,
    carry,
    corners_of,
    seen,
    weigh,
    weights,
)
from shapes import box, sheet
from whole_file import whole_file

X, Y, _ = sheet(11, 11).vertices.T
WRITERS = (transfer.write, appearance.write_appearance, rig.new_armature, actions.copy_actions, old_rig.Handover.move)
WRITERS = {one.__code__ for one in (*WRITERS, rigging.Rigging.write_rig, rigging.Rigging.bind)}


class Failure(Exception):
    pass


@contextmanager
def failing_at(step, steps):
    """Fail as the writing makes its call of that number. A line in a loop counts twice, for one object and the next."""
    counts = Counter()

    def watch(frame, *_):
        caller = frame.f_back
        if caller.f_code in WRITERS and "addon" in frame.f_code.co_filename and frame.f_code.co_name[0] != "<":
            counts[place := f"{caller.f_code.co_name}:{caller.f_lineno}"] += 1
            if counts[place] <= 2 and frame.f_code.co_name != "__iter__":
                steps.append(place)
                if len(steps) == step:
                    raise Failure

    sys.settrace(watch)
    try:
        yield
    finally:
        sys.settrace(None)


@pytest.fixture
def crowded(blender):
    """A source with everything, and a target of three objects that other things hang on."""
    source = add_mesh("Source", box([0, 0, 0], [1, 1, 2], 0))
    weigh(source, {"Low": 0.5, "High": 0.5, "mask": 0.25})
    source.find_armature().pose.bones[0].keyframe_insert("location")
    add_uvs(source, corners_of(source)[:, ::2] / 2)
    add_image(add_material(source), np.ones((4, 4, 4)))
    add_key(source, "Lift", seen(source) + [0, 0, 0.5]).vertex_group = "mask"

    body, eye = add_mesh("Body", box([0, 0, 0], [1, 1, 2], 0)), add_mesh("Eye", box([0, 0, 1], [0.1, 0.1, 1.1], 0))
    blender.context.scene.collection.objects.link(other_eye := eye.copy())  # of the same mesh
    other_eye.location.x = 0.9
    weigh(body, {"Old": 1, "High": 0.125, "mask": 0.5})
    body.find_armature().data.bones["High"].use_deform = False
    body.parent, body.data.use_fake_user = body.find_armature(), True
    eye.parent, eye.parent_type, eye.parent_bone = body.parent, "BONE", "Old"
    body.modifiers.new("Hide", "SMOOTH").vertex_group = "High"
    add_key(body, "Own", seen(body) * 1.1)
    for owner, path in (
        (eye, "hide_render"),
        (add_material(eye).node_tree.nodes["Principled BSDF"].inputs["Alpha"], "default_value"),
    ):
        watched = owner.driver_add(path).driver.variables.new().targets[0]
        watched.id_type, watched.id, watched.data_path = "KEY", body.data.shape_keys, 'key_blocks["Own"].value'
    coat = add_mesh("Coat", box([0, 0, 1], [1, 1, 2], 0))
    coat.modifiers.new("Armature", "ARMATURE").object, coat.hide_viewport = body.parent, True
    weigh(coat, {"Old": 1})
    add_socket(body.parent, "Old")
    return source.name, [body.name, eye.name, other_eye.name]


@pytest.mark.slow
@pytest.mark.parametrize("is_again", [False, True])
def test_a_failure_at_any_step_leaves_the_whole_file_as_it_was(blender, crowded, monkeypatch, is_again):
    def attempt(step):
        source, targets = blender.data.objects[crowded[0]], [blender.data.objects[name] for name in crowded[1]]
        with failing_at(step, steps := []):
            try:
                carry(source, targets, textures="ALWAYS", texture_size=16, shape="WRAP", rest_pose=True)
            except Failure:
                return steps[-1]

    if is_again:
        attempt(0)
    computed, compute = [], transfer.carry
    monkeypatch.setattr(transfer, "carry", lambda *job: (computed or computed.append(compute(*job)) or computed)[0])
    before, failed = whole_file(), []
    while place := attempt(len(failed) + 1):
        failed.append(place)
        after = whole_file()
        assert {key for key in before | after if before.get(key) != after.get(key)} == set(), place
    assert len(failed) > 30 and any(one.startswith("bind") for one in failed)
    assert is_again or whole_file() != before


@pytest.fixture
def sheets(blender):
    source, target = add_mesh("Source", sheet(6, 6)), add_mesh("Target", sheet(11, 11))
    x, y, _ = sheet(6, 6).vertices.T
    weigh(source, {"Left": 1 - x, "Right": x, "mask": y})
    add_key(source, "Lift", seen(source) + [0, 0, 1]).vertex_group = "mask"
    return source, target


def paint_group(item, name, column):
    group = item.vertex_groups.get(name) or item.vertex_groups.new(name=name)
    for vertex, weight in enumerate(column):
        group.add([vertex], weight, "REPLACE")


@pytest.mark.parametrize("choices", [{}, {"vertex_groups": False}, {"mask": "mask"}])
def test_a_mask_is_not_overwritten_by_its_namesake(sheets, choices):
    paint_group(target := sheets[1], "mask", own := 1.0 * (X > 0.5))
    carry(*sheets, **choices)
    assert weights(target)["mask"] == pytest.approx(own)
    assert weights(target)["mask.001"] == pytest.approx(Y * (own if "mask" in choices else 1), abs=1e-6)
    assert target.data.shape_keys.key_blocks["Lift"].vertex_group == "mask.001"


def test_a_mask_that_meshkin_wrote_is_written_again_until_the_artist_edits_it(sheets):
    source, target = sheets
    for points in (sheet(11, 11).vertices / 2, None):
        carry(source, target, points, rig=False)
    assert target.vertex_groups.keys() == ["Left", "Right", "mask"] and weights(target)["mask"] == pytest.approx(Y)
    paint_group(target, "mask", X)
    for points in (sheet(11, 11).vertices / 2, None):
        carry(source, target, points, rig=False)
    assert target.vertex_groups.keys() == ["Left", "Right", "mask", "mask.001"]
    assert weights(target)["mask"] == pytest.approx(X) and weights(target)["mask.001"] == pytest.approx(Y)


def test_a_mask_that_is_asked_for_by_name_is_replaced(sheets):
    paint_group(sheets[1], "mask", X)
    carry(*sheets, groups="mask")
    assert sheets[1].vertex_groups.keys() == ["mask"] and weights(sheets[1])["mask"] == pytest.approx(Y)


def test_a_mask_that_has_a_bones_name_makes_way_with_all_that_uses_it(sheets):
    target = sheets[1]
    paint_group(target, "Left", Y), paint_group(target, "Right", Y)  # nothing uses the second, as with old weights
    raised = target.modifiers.new("Raised", "DISPLACE")
    raised.vertex_group, raised.direction = "Left", "Z"
    key = add_key(target, "Own", sheet(11, 11).vertices + [0, 1, 0])
    key.vertex_group, key.value = "Left", 1
    before = seen(target)
    carry(*sheets)
    assert seen(target) == pytest.approx(before, abs=1e-5) and weights(target)["Left"] == pytest.approx(1 - X)
    assert sorted(target.vertex_groups.keys()) == ["Left", "Left.001", "Right", "mask"]


@pytest.mark.parametrize("has_uvs", [False, True])
@pytest.mark.parametrize(
    "kind", ["ShaderNodeVertexColor", "ShaderNodeAttribute", "ShaderNodeTexNoise", "paint", "grey"]
)
def test_a_painted_or_procedural_target_keeps_its_look(sheets, kind, has_uvs):
    source, target = sheets
    for item in sheets[: 1 + has_uvs]:
        add_uvs(item, corners_of(item)[:, :2])
    add_image(add_material(source), np.ones((4, 4, 4)))
    colours = np.full((len(X), 4), 0.75) if kind == "grey" else np.column_stack([X, Y, X, X * 0 + 1])
    write(target.data.color_attributes.new("Paint", "FLOAT_COLOR", "POINT").data, "color", colours)
    if kind.startswith("Shader"):
        tree = add_material(target, "Own").node_tree
        tree.links.new(tree.nodes.new(kind).outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    before = list(target.data.materials)
    carry(source, target, texture_size=16)
    assert (list(target.data.materials) == before) == (kind != "grey")


@pytest.mark.slow
def test_a_batch_keeps_the_files_that_it_did_not_write(hero, tmp_path):
    target, out = write_obj(tmp_path / "ogre.obj", egg(1)), tmp_path / "out"
    out.mkdir()
    for name in (names := ["ogre.obj", "ogre.mtl", "report.json", "report.html"]):
        (out / name).write_text(f"my {name}")
    for _ in range(2):
        assert meshkin("batch", hero, target, "-o", out, "--format", "obj", "--force").returncode == 0
        assert sorted(path.read_text() for path in (out / "edited").iterdir()) == sorted(f"my {one}" for one in names)
    assert "newmtl" in (out / "ogre.mtl").read_text()


@pytest.mark.parametrize("option", ["-o", "--preview"])
@pytest.mark.slow
def test_what_the_source_refers_to_is_not_overwritten(blender, tmp_path, option):
    blender.data.materials.new("Shared").use_fake_user = True
    blender.ops.wm.save_as_mainfile(filepath=str(library := tmp_path / "library.blend"), copy=True)
    with blender.data.libraries.load(str(library), link=True) as (_, wanted):
        wanted.materials = ["Shared"]
    add_rigged_egg().data.materials.append(wanted.materials[0])
    [image] = blender.data.images
    image.save(filepath=str(skin := tmp_path / "skin.png"))
    image.unpack(method="REMOVE")
    image.filepath = str(skin)
    blender.ops.wm.save_as_mainfile(filepath=str(tmp_path / "hero.blend"), copy=True)
    target = write_obj(tmp_path / "egg.obj", egg(1))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outputs = ["-o", library] if option == "-o" else ["-o", tmp_path / "out.glb", "--preview", skin]
    done = meshkin("transfer", tmp_path / "hero.blend", target, *outputs)
    assert done.returncode == 1 and f"{outputs[-1]} is used by the inputs" in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("line", ["map_Kd maps/my skin.png", "  map_Bump -bm 0.5 maps\\my skin.png\r", "ply"])
@pytest.mark.slow
def test_a_matchs_preview_does_not_overwrite_a_texture(tmp_path, line):
    (tmp_path / "maps").mkdir()
    (skin := tmp_path / "maps" / "my skin.png").write_text("pixels")
    (tmp_path / "a.mtl").write_text(f"newmtl a\n{line}\n")
    (source := tmp_path / "a.obj").write_text("mtllib a.mtl\n" + obj_text(egg().vertices, egg().triangles))
    if line == "ply":
        content = trimesh.Trimesh(egg().vertices, egg().triangles).export(file_type="ply")
        (source := tmp_path / "a.ply").write_bytes(
            content.replace(b"comment", b"comment TextureFile maps/my skin.png\ncomment")
        )
    files = source, write_obj(tmp_path / "b.obj", egg(1)), "-o", tmp_path / "map.npz", "--preview"
    status, _, error = here("match", *files, skin)
    assert status == 1 and "used by the inputs" in error and skin.read_text() == "pixels"
    assert not (tmp_path / "map.npz").exists()
    assert [here("match", *files, tmp_path / "match.png")[0] for _ in range(2)] == [0, 0]


def test_a_read_only_file_is_not_replaced(tmp_path):
    files = write_obj(tmp_path / "a.obj", egg()), write_obj(tmp_path / "b.obj", egg(1))
    (final := tmp_path / "b.npz").write_text("approved")
    final.chmod(0o444)
    status, _, error = here("match", *files, "-o", final)
    assert status == 2 and "read-only" in error
    status, _, error = here("batch", *files, "-o", tmp_path, "--format", "npz")
    assert status == 1 and "read-only" in error
    with pytest.raises(MeshkinError, match="read-only"):
        match(egg(), egg(1)).save(final)
    assert final.read_text() == "approved"
