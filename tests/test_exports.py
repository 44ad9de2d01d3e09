"""Each format is read back, and holds what the message says."""

import json

import numpy as np
import pytest
from columns import FINE, add_clip, add_source, add_target, bowed, rig_column
from meshkin import Mesh
from meshkin.addon.files.exports import save_scene
from meshkin.addon.files.imports import open_scene
from meshkin.addon.files.modifiers import apply_modifiers
from meshkin.addon.scene.character import armature_of, read_character
from meshkin.addon.scene.images import read_image
from meshkin.addon.scene.nodes import image_nodes, purpose
from meshkin.cli.meshes import read_mesh
from meshkin.cli.tasks import Task
from meshkin.cli.work import perform
from meshkin.core.options.command import TransferSettings
from meshkin.core.runtime.progress import silent
from scenes import (
    add_image,
    add_key,
    add_material,
    add_mesh,
    add_socket,
    add_uvs,
    corners_of,
    offsets,
    seen,
    uvs_of,
    weigh,
)
from scipy.spatial import cKDTree
from shapes import sphere, true_match

SIDEWAYS = (np.cos(0.4), 0, 0, np.sin(0.4))


@pytest.fixture
def transferred(blender, tmp_path, known_match):
    """Saves the source. What it returns transfers that onto the open scene, by the nearest points."""
    source = add_source()
    add_clip(source.parent, "Lean", "Low", SIDEWAYS)
    add_image(source.active_material, np.full((8, 8, 4), 0.25), "Roughness", is_data=True).image.pack()
    source.data.color_attributes.new("Tint", "BYTE_COLOR", "POINT")
    blender.ops.wm.save_as_mainfile(filepath=str(tmp_path / "source.blend"), copy=True)
    blender.ops.wm.read_homefile(use_empty=True)
    known_match()

    def run(suffix, target=tmp_path / "knight.blend", **settings):
        if not target.exists():
            blender.ops.wm.save_as_mainfile(filepath=str(target), copy=True)
        output = tmp_path / f"{target.stem} out{suffix}"
        said = perform(Task(tmp_path / "source.blend", target, output, TransferSettings(**settings)), silent).carried
        return said, output, max(open_scene(output), key=lambda item: len(item.data.vertices))

    return run


def add_half():
    """Half a column, with modifiers that make it whole and finer."""
    kept = FINE.triangles[(FINE.vertices[FINE.triangles, 0] > -1e-6).all(axis=1)]
    used = np.unique(kept)
    item = add_mesh("Body", Mesh(FINE.vertices[used], np.searchsorted(used, kept)))
    item.modifiers.new("Mirror", "MIRROR")
    item.modifiers.new("Subdivision", "SUBSURF").levels = 1
    return item


def clip_frames(blender, path):
    """Each clip's action, and its last frame."""
    if not path.suffix.startswith(".usd"):
        actions = [
            one for one in blender.data.actions if "|" not in one.name or " rig|" in one.name
        ]  # FBX has object|take
        return {action.name.split("|")[-1]: (action, action.frame_range[1]) for action in actions}
    blender.utils.expose_bundled_modules()
    from pxr import Usd

    stage = Usd.Stage.Open(str(path))
    [noted] = [one.Get(1) for prim in stage.Traverse() if (one := prim.GetAttribute("userProperties:clips"))]
    [action] = [one for one in blender.data.actions if one.slots[0].target_id_type == "OBJECT"]
    return {one.split(": ")[0]: (action, int(one.split("-")[-1])) for one in noted.split("; ")}


@pytest.mark.parametrize("suffix", [".blend", ".glb", ".fbx", ".usdc", ".usdz"])
@pytest.mark.slow
def test_a_rigged_target_with_modifiers_comes_out_whole_with_the_new_clips_alone(blender, transferred, suffix):
    body = add_half()
    whole = seen(body)
    old = rig_column(body, rig_name="Old")  # with the source's bones, so that its clips would fit the new rig
    own_bow = add_clip(old, "Bow", "Low")
    add_clip(old, "Dance")
    key = add_key(body, "Blink", read_character([body]).mesh.vertices * 1.01)
    key.id_data.animation_data_create().action = own_bow
    for frame, key.value in ((9, 1), (1, 0)):
        key.keyframe_insert("value", frame=frame)
    old.animation_data.nla_tracks.remove(old.animation_data.nla_tracks["Dance"])
    blender.data.actions["Dance"].use_fake_user = True
    add_socket(old, "High")
    add_mesh("Cage", sphere(1)).hide_set(True)
    blender.context.scene.collection.objects.link(blender.data.objects.new("Shot", blender.data.cameras.new("Shot")))
    body["team"] = "red"
    said, output, item = transferred(suffix)

    assert "a rig that replaces Old, 2 actions, 1 shape key" in said
    rest, objects = seen(item), blender.context.scene.objects
    assert max(cKDTree(one).query(other)[0].max() for one, other in ((rest, whole), (whole, rest))) < 0.01
    assert np.abs(offsets(item, "Swell") @ np.array(item.matrix_world)[:3, :3].T).max() == pytest.approx(0.1, abs=0.02)
    assert sum(one.type == "CAMERA" for one in objects) == 1 and item["team"] == "red"
    clips, top = clip_frames(blender, output), rest[:, 2] > 1.6
    if suffix == ".blend":
        assert sorted(clips) == ["Bow", "Bow (Old)", "Dance", "Lean"] and {"Old", "Cage"} < set(objects.keys())
    else:
        assert sorted(clips) == ["Bow", "Lean"] and not {"Old", "Cage"} & set(objects.keys())
        assert not [
            key for one in objects for block in (one, one.data or {}) for key in dict(block) if "meshkin" in key
        ]
    animation, (action, frame) = armature_of(item).animation_data_create(), clips["Bow"]
    animation.action, animation.action_slot = action, action.slots[0]
    blender.context.scene.frame_set(round(frame))
    assert seen(item)[top] == pytest.approx(bowed(rest[top]), abs=0.03)
    assert objects["Socket"].matrix_world.translation[:] == pytest.approx(bowed(np.array([[0, 0, 2]]))[0], abs=0.03)


@pytest.mark.parametrize(
    ("suffix", "lacking"),
    [
        (".glb", "glTF cannot hold 1 mask, 1 other attribute"),
        (".fbx", "FBX cannot hold 1 mask, 1 other attribute"),
        (".usda", "USD cannot hold 1 mask"),
        (".obj", "OBJ cannot hold 2 bone weight groups, 1 mask, 1 other attribute, a rig, 2 actions, 1 shape key"),
    ],
)
def test_baked_textures_come_out_on_their_map_and_what_is_left_out_is_said(blender, transferred, suffix, lacking):
    add_material(add_target(), "Old")
    said, _, item = transferred(suffix, textures="ALWAYS", texture_size=64)
    assert "2 textures" in said and said.endswith(f"{lacking})")
    assert len(item.data.color_attributes) >= 1 and ("wear" in item.data.attributes) == (suffix == ".usda")
    nodes = image_nodes(item.active_material.node_tree)
    images = {purpose(node): node.image for node in nodes}
    assert read_image(images["Roughness"])[0, 0][..., 1] == pytest.approx(64, abs=1)
    # The source's image gets brighter towards the top of the column.
    middles = uvs_of(item).reshape(-1, 3, 2).mean(axis=1)
    found = read_image(images["Base Color"])[0, 0][tuple((64 * middles[:, ::-1]).astype(int).T)][:, 0] / 255
    heights = np.array([(item.matrix_world @ face.center).z for face in item.data.polygons])
    assert np.corrcoef(found, heights)[0, 1] > 0.95


@pytest.mark.parametrize(("textures", "garment"), [("auto", False), ("always", False), ("auto", True)])
@pytest.mark.slow
def test_an_output_that_is_transferred_to_again_has_each_thing_once(blender, transferred, textures, garment):
    add_target()
    _, output, _ = transferred(".blend", textures=textures, texture_size=16, garment=garment)
    assert (len(blender.data.materials), len(blender.data.images)) == (1, 2)
    kinds = ("objects", "actions", "materials", "images", "armatures")
    before = {kind: getattr(blender.data, kind).keys() for kind in kinds}
    transferred(".blend", output, texture_size=16, garment=garment)
    assert {kind: getattr(blender.data, kind).keys() for kind in kinds} == before


def test_a_hidden_target_that_is_named_is_written_with_one_skin(transferred):
    add_target().hide_viewport = True
    content = transferred(".gltf", target_objects=("Target",))[1].read_bytes()
    assert len(json.loads(content)["skins"]) == 1


@pytest.mark.parametrize("kind", ["SOLIDIFY", "DECIMATE", "ARRAY"])
def test_keys_go_through_any_modifier_with_their_masks(blender, kind):
    item = add_mesh("Ball", ball := sphere(3))
    weigh(item, {"half": 0.5})
    key = add_key(item, "Rise", ball.vertices + [0, 0, 1] * (1 + 0.2 * ball.vertices[:, 2:]))
    key.vertex_group, modifier = "half", item.modifiers.new(kind, kind)
    if kind == "DECIMATE":
        modifier.ratio = 0.3
    before = seen(item)
    apply_modifiers(item)
    assert seen(item) == pytest.approx(before, abs=1e-5) and [one.type for one in item.modifiers] == ["ARMATURE"]
    assert offsets(item, "Rise") == pytest.approx([0, 0, 0.5] * (1 + 0.2 * before[:, 2:]), abs=0.005)


@pytest.mark.parametrize("suffix", [".fbx", ".obj", ".usdc"])
@pytest.mark.parametrize("is_unlit", [False, True])
def test_images_come_out_from_behind_other_nodes(blender, tmp_path, suffix, is_unlit):
    add_uvs(item := add_target(), corners_of(item)[:, ::2])
    tree = (material := add_material(item)).node_tree
    colour = add_image(material, np.full((4, 8, 4), (0.2, 0.4, 0.6, 1)))
    packed = add_image(material, np.full((4, 8, 4), (0, 0.8, 0.2, 1)), "Roughness", is_data=True)
    kinds = ("Emission" if is_unlit else "Gamma", "SeparateColor")
    (between, split), shader = (tree.nodes.new(f"ShaderNode{kind}") for kind in kinds), tree.nodes["Principled BSDF"]
    tree.links.new(colour.outputs[0], between.inputs[0])
    tree.links.new(between.outputs[0], (tree.nodes["Material Output"] if is_unlit else shader).inputs[0])
    tree.links.new(packed.outputs[0], split.inputs[0])
    tree.links.new(split.outputs["Green"], shader.inputs["Roughness"])
    save_scene(tmp_path / f"out{suffix}")
    [item] = open_scene(tmp_path / f"out{suffix}")
    found = {purpose(node): read_image(node.image)[0, 0][0, 0] for node in image_nodes(item.active_material.node_tree)}
    assert found["Base Color"][:3].tolist() == [51, 102, 153] and (is_unlit or found["Roughness"][0] == 204)


def test_a_map_is_accepted_for_a_gltf_whose_morph_is_turned_up(blender, transferred, tmp_path):
    add_key(add_target(), "Tall", FINE.vertices * [1.2, 1.2, 1.1]).value = 1
    blender.ops.export_scene.gltf(filepath=str(target := tmp_path / "tall.glb"))
    blender.ops.wm.open_mainfile(filepath=str(tmp_path / "source.blend"))
    source, mesh = read_character([blender.data.objects["Source"]]).mesh, read_mesh(target)
    true_match(source, mesh.vertices).between(source, mesh).save(tmp_path / "map.npz")
    item = transferred(".blend", target, map=tmp_path / "map.npz")[2]
    assert armature_of(item).data.bones["High"].head_local.z == pytest.approx(1.1, abs=0.03)
