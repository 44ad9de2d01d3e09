"""A target that has a rig already, and one whose transforms, keys or modifiers say how it is seen."""

import numpy as np
import pytest
from columns import BENT, FINE, HEIGHTS, add_clip, add_source, add_target, bowed, play_clip, rig_column, upper
from hypothesis import given
from hypothesis import strategies as st
from mathutils import Matrix
from meshkin import Mesh, match
from meshkin.addon.scene.subjects import read_subjects
from meshkin.addon.transfer.write import transfer
from meshkin.core.options.transfer import Choices
from meshkin.core.transfer.motion.pose_fitting import fit_pose
from meshkin.core.transfer.rig.skeleton import Bones
from meshkin.core.transfer.rig.skinning import linear_blend_skinning
from scenes import add_key, add_mesh, add_socket, animate, carry, offsets, play, seen, weigh, weights
from scipy import sparse
from scipy.spatial.transform import Rotation
from shapes import box, sphere, true_match

TOP = HEIGHTS > 1.6


@pytest.fixture
def rigged(blender):
    source, target = add_source(), add_target()
    return source, target, rig_column(target, ("Leg", "Trunk"), "Old")


def place_of(blender, item):
    blender.context.view_layer.update()
    return np.array([item.matrix_world.translation])


def test_the_old_rig_is_named_and_kept_with_its_clips(blender, rigged):
    source, target, old = rigged
    add_clip(old, "Nod", "Trunk")
    spare = add_clip(old, "Spare", "Trunk")
    old.animation_data.nla_tracks.remove(old.animation_data.nla_tracks["Spare"])
    assert "a rig that replaces Old, 1 action" in carry(source, target)
    assert old.animation_data.nla_tracks.keys() == ["Nod", "Spare"] and spare.users and not old.visible_get()


def test_sockets_props_and_hidden_outfits_come_along(blender, rigged, tmp_path):
    source, target, old = rigged
    socket, held, hat = add_socket(old, "Trunk"), add_socket(old, "Leg", "Held"), add_mesh("Hat", sphere(1, 0.1))
    hat.parent, held.parent, held.location = socket, None, (0, 0, 1.8)
    child_of = held.constraints.new("CHILD_OF")
    child_of.target, child_of.subtarget = old, "Trunk"
    coat = add_mesh("Coat", cloth := box([-0.3, -0.3, 0.5], [0.3, 0.3, 2], 2))
    coat.parent = coat.modifiers.new("Armature", "ARMATURE").object = old
    weigh(coat, {"Leg": 1 - upper(cloth.vertices[:, 2]), "Trunk": upper(cloth.vertices[:, 2])})
    coat.data.transform(Matrix.Translation((0, 0, -5)))
    coat.location.z = 5
    before = [place_of(blender, item) for item in (socket, held, hat)]
    coat.hide_viewport = hat.hide_viewport = socket.hide_viewport = True
    blender.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))  # which forgets where hidden things are
    blender.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    names = ("Source", "Target", "Old", "Socket", "Held", "Hat", "Coat")
    source, target, old, socket, held, hat, coat = (blender.data.objects[name] for name in names)
    carry(source, target)
    assert not old.children and not coat.visible_get()
    coat.hide_viewport = hat.hide_viewport = socket.hide_viewport = False
    assert weights(coat)["High"] == pytest.approx(upper(cloth.vertices[:, 2]), abs=0.15)
    play_clip(target.find_armature(), "Bow")
    for item, place in zip((socket, held, hat), before, strict=True):
        assert place_of(blender, item) == pytest.approx(bowed(place), abs=0.02)
    collar = cloth.vertices[:, 2] > 1.6
    assert seen(coat)[collar] == pytest.approx(bowed(cloth.vertices[collar]), abs=0.02)


def test_a_prop_goes_with_its_bone_wherever_it_is_matched(rigged):
    source, target, old = rigged
    axe = add_mesh("Axe", blade := sphere(1, 0.1))
    axe.parent = add_socket(old, "Trunk")
    for _ in range(2):
        carry(source, [target, axe], np.vstack([FINE.vertices, blade.vertices]))  # with the foot of the column
        assert weights(axe)["High"] == pytest.approx(1) and not weights(axe)["Low"].any()


@pytest.mark.parametrize("reach", [0.3, 0.9])
def test_a_rig_that_mostly_moves_something_else_stays_in_use(blender, rigged, reach):
    source, target, old = rigged
    cuff = add_mesh("Cuff", box([-0.3, -0.3, 1 - reach], [0.3, 0.3, 1 + reach], 2))
    cuff.modifiers.new("Armature", "ARMATURE").object = old
    carry(source, cuff)
    assert target.find_armature() == old != cuff.find_armature() and old.visible_get()


def test_a_posed_target_does_not_jump_and_its_clips_owe_nothing_to_that_pose(blender, rigged):
    source, target, old = rigged
    hat = add_mesh("Hat", sphere(1, 0.1))
    blender.context.view_layer.objects.active = old
    blender.ops.object.mode_set(mode="EDIT")
    (slot := old.data.edit_bones.new("Slot")).parent = old.data.edit_bones["Trunk"]
    slot.head, slot.tail = (0, 0, 1.8), (0, 0, 2)
    blender.ops.object.mode_set(mode="OBJECT")
    hat.parent = add_socket(old, "Slot")
    for name, turn in (("Slot", BENT), ("Leg", (0.95, 0, 0, 0.3)), ("Trunk", (0.9, -0.4, 0.1, 0))):
        old.pose.bones[name].rotation_quaternion = turn
    before = [seen(target), seen(hat)]
    carry(source, [target, hat], np.vstack([FINE.vertices, sphere(1, 0.1).vertices + [0, 0, 2]]))
    assert np.vstack([seen(target), seen(hat)]) == pytest.approx(np.vstack(before), abs=0.03)
    play_clip(target.find_armature(), "Bow")
    assert seen(target)[TOP] == pytest.approx(bowed(FINE.vertices[TOP]), abs=0.03)


@given(st.integers(0, 2**32), st.booleans())
def test_a_pose_is_found_again_from_the_skin(seed, is_connected):
    heads = np.array([[0.0, 0, 0], [0, 0, 1]])
    bones = Bones(heads, heads + [0, 0, 1], np.eye(3)[[1, 1]], np.array([-1, 0]))
    rng, share = np.random.default_rng(seed), sparse.csr_array(np.column_stack([1 - upper(HEIGHTS), upper(HEIGHTS)]))
    low, high = Rotation.from_rotvec(rng.uniform(-1, 1, (2, 3))).as_matrix()
    shift = rng.normal(size=3)
    motions = np.array([np.column_stack([low, shift]), np.column_stack([high, shift + (low - high) @ heads[1]])])
    posed = linear_blend_skinning(FINE.vertices, share, motions)[0]
    found = fit_pose(FINE.vertices, posed, share, bones, {0: -1, 1: 0}, np.array([False, is_connected]))
    assert found == pytest.approx(motions, abs=0.01)


def test_the_sources_skinning_comes_with_its_weights(blender):
    source, target = add_source(), add_target()
    second = source.modifiers.new("Volume", "ARMATURE")
    second.object, second.vertex_group = source.parent, "mask"
    second.use_multi_modifier = second.use_deform_preserve_volume = True
    for _ in range(2):
        carry(source, target)
    settings = [(one.use_deform_preserve_volume, one.use_multi_modifier, one.vertex_group) for one in target.modifiers]
    assert settings == [(False, False, ""), (True, True, "mask")]
    assert {one.object.name for one in target.modifiers} == {"Target rig"}


def test_a_stack_of_armature_modifiers_moves_over_whole(rigged):
    source, target, old = rigged
    weigh(target, {"volume": 0.5})
    second = target.modifiers.new("Volume", "ARMATURE")
    second.object, second.vertex_group, second.use_multi_modifier = old, "volume", True
    carry(source, target)
    assert [(one.object.name, one.vertex_group) for one in target.modifiers] == [
        ("Target rig", ""),
        ("Target rig", "volume"),
    ]


@pytest.mark.parametrize("choices", [{}, {"rest_pose": True}, {"shape": "WRAP"}])
def test_a_build_that_is_made_of_keys_counts(blender, choices):
    source, target = add_source(), add_target(scale=0.5)
    weigh(target, {"all": 0.5})
    key = add_key(target, "Tall", FINE.vertices * 1.5)
    key.value, key.vertex_group = 1, "all"
    carry(source, target, **choices)
    assert seen(target) == pytest.approx(FINE.vertices, abs=0.01)
    if "shape" in choices:
        assert np.abs(offsets(target, "Source")).max() < 0.01
    play_clip(target.find_armature(), "Bow")
    assert seen(target)[TOP] == pytest.approx(bowed(FINE.vertices[TOP]), abs=0.03)


def test_under_an_empty_it_moves_with_the_rig_and_the_rig_with_the_empty(blender):
    source, target = add_source(), add_target()
    root = blender.data.objects.new("Root", None)
    blender.context.scene.collection.objects.link(root)
    root.matrix_world = Matrix.LocRotScale((1, 2, 0), Matrix.Rotation(1.2, 3, "X"), (0.02,) * 3)
    target.parent, target.matrix_basis = root, root.matrix_world.inverted()
    (original := source.find_armature()).animation_data_clear()
    blender.data.actions.remove(blender.data.actions["Bow"])
    animate(original, {("", "location"): (0, -4, 0)})
    blender.context.scene.frame_set(1)
    for _ in range(2):
        carry(source, target)
    play(target.find_armature())
    root.location.z += 1
    blender.context.scene.frame_set(9)
    assert seen(target) == pytest.approx(FINE.vertices + [0, -4, 1], abs=0.05)


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_a_source_in_other_units_gives_the_same_rig(blender, scale):
    source, target = add_source(), add_target()
    source.data.transform(Matrix.Scale(scale, 4), shape_keys=True)
    source.find_armature().data.transform(Matrix.Scale(scale, 4))
    carry(source, target, FINE.vertices * scale)
    play_clip(target.find_armature(), "Bow")
    assert seen(target)[TOP] == pytest.approx(bowed(FINE.vertices[TOP]), abs=0.03)
    assert target.find_armature().data.bones["High"].length == pytest.approx(1, abs=0.05)


def test_a_mirrored_duplicate_moves_as_the_mirror_image(blender):
    rig_column(source := add_target("Source"))
    add_clip(source.find_armature(), "Bow", rotation=(BENT[0], 0.3, 0, 0.25))
    target = add_target()
    target.scale.x = -1
    with read_subjects([source], [target]) as subjects:
        transfer(found := subjects.request().matched(), subjects, Choices())
    for item in (source, target):
        play_clip(item.find_armature(), "Bow")
    assert found.mirrored and seen(target) == pytest.approx(seen(source) * [-1, 1, 1], abs=0.01)
    assert not match(FINE, Mesh(-FINE.vertices * [1, 1, -2], FINE.triangles)).mirrored


@pytest.mark.parametrize(("name", "expected"), [("", "Target"), ("Knight", "Knight")])
def test_the_rig_is_named_for_the_character_and_not_for_its_hair(blender, name, expected):
    source, parts = add_source(), [add_mesh("Hair", sphere(3, 0.2, (0, 0, 2))), add_target()]
    with read_subjects([source], parts, name) as subjects:
        transfer(true_match(subjects.source.mesh, subjects.seen.mesh.vertices), subjects, Choices())
    assert parts[0].find_armature().name == f"{expected} rig" and f"Bow ({expected})" in blender.data.actions
