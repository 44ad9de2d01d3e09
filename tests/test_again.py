"""Transferring again replaces the last transfer, and keeps what the artist has edited since."""

import numpy as np
import pytest
from columns import BENT, FINE, HEIGHTS, SQUEEZED, add_clip, add_source, add_target, bowed, play_clip, rig_column, upper
from meshkin.addon.scene.arrays import read_floats, write
from meshkin.addon.scene.character import read_character
from meshkin.addon.scene.curves import curves_of
from meshkin.addon.scene.images import read_image
from meshkin.addon.scene.uv_maps import rendered_map, smart_project
from scenes import add_image, add_material, add_socket, add_uvs, carry, corners_of, offsets, seen, uvs_of, weights
from scipy.spatial.transform import Rotation

TOP = HEIGHTS > 1.6


@pytest.fixture
def columns(blender):
    return add_source(), add_target()


def unwrap(item):
    add_uvs(item, smart_project(read_character([item]).parts[0]), "Own")


def edit_bones(blender, rig):
    blender.context.view_layer.objects.active = rig
    blender.ops.object.mode_set(mode="EDIT")
    return rig.data.edit_bones


@pytest.mark.parametrize(
    ("has_uvs", "choices"),
    [(False, {"shape": "WRAP"}), (True, {"shape": "WRAP", "shape_as": "OBJECT"}), (False, {"textures": "ALWAYS"})],
)
def test_a_corrected_transfer_leaves_the_file_as_if_it_had_been_right_at_once(blender, has_uvs, choices):
    files, pixels = [], []
    for matches in ([SQUEEZED, SQUEEZED * 0.9, None], [None]):
        blender.ops.wm.read_homefile(use_empty=True)
        source, target = add_source(), add_target()
        if has_uvs:
            unwrap(target)
        for points in matches:
            carry(source, target, points, texture_size=16, **choices)
        pixels.append([read_image(image)[0, 0] for image in blender.data.images])
        data = target.data
        kinds = (blender.data.objects, blender.data.meshes, blender.data.armatures, blender.data.actions)
        kinds += (blender.data.materials, blender.data.images, data.attributes, data.materials, target.vertex_groups)
        rig = target.find_armature()
        play_clip(rig, "Bow")
        names = [sorted(kind.keys()) for kind in (*kinds, data.shape_keys.key_blocks, rig.animation_data.nla_tracks)]
        values = [uvs_of(target, rendered_map(data).name), offsets(target, "Swell"), *weights(target).values()]
        values += [seen(item) for item in blender.data.objects if item.type == "MESH"]
        files.append((names, [*values, read_floats(data.attributes["wear"].data, "value", 1)]))
    assert files[0][0] == files[1][0] and all(map(np.array_equal, *pixels))
    for corrected, right in zip(files[0][1], files[1][1], strict=True):
        assert corrected == pytest.approx(right, abs=1e-5)


def test_cutting_seams_in_a_correction_is_no_edit(columns):
    source, target = columns
    source.data.uv_layers.remove(source.data.uv_layers[0])
    unwrap(source)
    twisted = Rotation.from_euler("z", 0.2).apply(FINE.vertices)
    carry(source, target, SQUEEZED)
    assert "(" not in carry(source, target, twisted, cut_seams=True) and len(target.data.vertices) > len(HEIGHTS)
    assert [len(one) for one in (target.data.uv_layers, target.data.materials, target.vertex_groups)] == [1, 1, 3]


def test_weights_for_a_rig_that_the_artist_made_since_are_not_taken_for_paint(blender, columns):
    source, target = columns
    carry(source, target, SQUEEZED)
    target.modifiers.clear()
    rig_column(target, ("Leg", "Trunk"), "Own")
    assert "replaces Own" in carry(source, target)
    assert weights(target)["High"] == pytest.approx(upper(HEIGHTS), abs=1e-3) and not weights(target)["Trunk"].any()


def test_the_record_lasts_through_saving(blender, columns, tmp_path):
    unwrap(columns[1])
    carry(*columns, SQUEEZED, texture_size=16)
    blender.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    blender.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    kinds = [getattr(blender.data, kind) for kind in ("objects", "actions", "materials", "images")]
    before = [kind.keys() for kind in kinds]
    said = carry(blender.data.objects["Source"], target := blender.data.objects["Target"], texture_size=16)
    assert [kind.keys() for kind in kinds] == before and "(" not in said and "replaces" not in said
    assert target.data.uv_layers.keys() == ["Own", "UVMap"] and len(target.data.shape_keys.key_blocks) == 2


def test_an_edited_key_stays_and_others_keep_their_value_and_range(columns):
    source, target = columns
    source.shape_key_add(name="Other", from_mix=False).points[0].co.z -= 0.1
    carry(source, target, SQUEEZED)
    swell, other = target.data.shape_keys.key_blocks[1:]
    swell.points[5].co.x += 0.001
    other.slider_max, other.value, edited = 2, 1.5, offsets(target, "Swell")
    for _ in range(2):
        assert "kept your edits to the key Swell" in carry(source, target)
    assert target.data.shape_keys.key_blocks.keys() == ["Basis", "Swell", "Other", "Swell.001"]
    assert np.array_equal(offsets(target, "Swell"), edited) and (other.slider_max, other.value) == (2, 1.5)
    assert offsets(target, "Swell.001")[TOP].max() == pytest.approx(0.1, abs=0.01)


def test_sculpting_the_basis_is_no_edit_to_a_key(columns):
    carry(*columns, SQUEEZED)
    for key in columns[1].data.shape_keys.key_blocks:
        write(key.points, "co", read_floats(key.points, "co", 3) + 0.01 * np.sin(9 * FINE.vertices))
    carry(*columns)
    assert columns[1].data.shape_keys.key_blocks.keys() == ["Basis", "Swell"]


def test_painted_weights_stay_and_the_others_are_corrected(columns):
    target, painted = columns[1], np.flatnonzero(HEIGHTS < 0.1)
    carry(*columns, SQUEEZED)
    for name, weight in (("Low", 0.75), ("High", 0.25)):
        target.vertex_groups[name].add(painted.tolist(), weight, "REPLACE")
    for _ in range(2):
        assert f"painted on {len(painted)} of Target's" in carry(*columns)
    expected = np.where(HEIGHTS < 0.1, 0.25, upper(HEIGHTS))
    assert weights(target)["High"] == pytest.approx(expected, abs=1e-3) and weights(target)["Low"][painted[0]] == 0.75
    carry(*columns, groups="*")
    assert weights(target)["High"][painted].max() == 0


def test_what_was_done_to_the_rig_stays(blender, columns):
    source, target = columns
    carry(source, target, SQUEEZED)
    bones = edit_bones(blender, rig := target.find_armature())
    bones["High"].tail = (0, 0.3, 2.5)
    (tail := bones.new("Tail")).parent = bones["Low"]
    tail.head, tail.tail = (0, 0.2, 0.5), (0, 1, 0.5)
    blender.ops.object.mode_set(mode="OBJECT")
    rig.name, rig["hero"] = "Mine", 1
    rig.pose.bones["Tail"].constraints.new("LIMIT_ROTATION")
    add_clip(rig, "Wag", "Tail")
    socket = add_socket(rig, "High")
    blender.context.view_layer.update()
    place = np.array(socket.matrix_world)
    for _ in range(2):
        assert "kept your edits to 2 bones" in carry(source, target)
    rig, bones = target.find_armature(), target.find_armature().data.bones
    blender.context.view_layer.update()
    assert (rig.name, rig["hero"], len(blender.data.armatures)) == ("Mine", 1, 2) and rig.pose.bones["Tail"].constraints
    assert bones["High"].head_local[:] == pytest.approx((0, 0, 1), abs=0.02)
    assert [*bones["High"].tail_local, *bones["Tail"].tail_local] == pytest.approx([0, 0.3, 2.5, 0, 1, 0.5], abs=1e-5)
    assert rig.animation_data.nla_tracks.keys() == ["Bow", "Wag"] and socket.parent == rig
    assert np.array(socket.matrix_world) == pytest.approx(place, abs=1e-5)


def test_a_clip_that_is_playing_goes_on_playing_and_an_edited_one_stays(blender, columns):
    source, target = columns
    carry(source, target, SQUEEZED)
    play_clip(target.find_armature(), "Bow")
    carry(source, target)
    assert seen(target)[TOP] == pytest.approx(bowed(FINE.vertices[TOP]), abs=0.02)
    animation = target.find_armature().animation_data
    (key := curves_of(edited := animation.action, animation.action_slot).fcurves[0].keyframe_points[0]).co.y = 0.5
    for _ in range(2):
        assert "kept your edits to Bow (Target)" in carry(source, target)
    assert target.find_armature().animation_data.action == edited and key.co.y == 0.5 and len(blender.data.actions) == 3


def test_another_sources_rig_replaces_the_last_one_whole(blender, columns):
    carry(*columns)
    other = add_target("Other")
    add_clip(rig_column(other, ("Leg", "Trunk"), "Other bones"), "Nod", "Trunk", BENT)
    assert "replaces" not in carry(other, columns[1])
    assert blender.data.actions.keys() == ["Bow", "Nod", "Nod (Target)"] and len(blender.data.armatures) == 3
    assert sorted(columns[1].vertex_groups.keys()) == ["Leg", "Trunk", "mask"]


def test_a_duplicate_that_shares_the_rig_gets_its_own(blender, columns):
    source, target = columns
    carry(source, target)
    rig, twin = target.find_armature(), target.copy()
    blender.context.scene.collection.objects.link(twin)
    twin.location.x = 3
    carry(source, twin, FINE.vertices)
    assert target.find_armature() == rig != twin.find_armature() and rig.visible_get()


@pytest.mark.parametrize("edit", ["map", "material"])
def test_a_look_that_was_worked_on_stays(columns, edit):
    source, target = columns
    carry(source, target, SQUEEZED)
    if edit == "map":
        target.data.uv_layers[0].uv[0].vector.x += 0.01
    else:
        target.data.materials.clear()
        add_image(add_material(target, "Mine"), np.ones((4, 4, 4)))
    before, materials = uvs_of(target), list(target.data.materials)
    for _ in range(2):
        carry(source, target)
    assert target.data.uv_layers.keys() == ["UVMap", "UVMap.001"] and rendered_map(target.data).name == "UVMap"
    assert np.array_equal(uvs_of(target), before) and list(target.data.materials) == materials


def test_a_bake_that_was_painted_on_stays(blender, columns):
    unwrap(columns[1])
    carry(*columns, SQUEEZED, texture_size=16)
    blender.data.images["Target Base Color"].pixels[0] = 0.5
    materials = list(columns[1].data.materials)
    assert "texture" not in carry(*columns) and list(columns[1].data.materials) == materials


def test_a_bake_that_was_painted_on_stays_when_another_objects_was_not(blender, columns):
    source, parts = columns[0], [columns[1], add_target("Other", 0.9)]
    for part in parts:
        unwrap(part)
    carry(source, parts, texture_size=16)
    blender.data.images["Other Base Color"].pixels[0] = 0.5
    materials = list(parts[1].data.materials)
    assert "texture" not in carry(source, parts) and list(parts[1].data.materials) == materials


def test_a_change_to_the_sources_material_does_not_hold_a_correction_back(columns):
    source, target = columns
    carry(source, target, SQUEEZED)
    source.active_material.node_tree.nodes["Principled BSDF"].inputs["Metallic"].default_value = 1
    carry(source, target)
    assert target.data.uv_layers.keys() == ["UVMap"] and uvs_of(target)[:, 1].max() == pytest.approx(1, abs=0.02)


def test_the_rigging_recipe_does_not_repaint(blender, columns):
    add_uvs(target := columns[1], corners_of(target)[:, ::2])
    own = add_material(target, "Own")
    carry(*columns, uvs=False, attributes=False, influences=4)
    assert list(target.data.materials) == [own] and len(blender.data.images) == 1
