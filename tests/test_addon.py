import numpy as np
import pytest
from conftest import DEMO
from meshkin import match
from meshkin.addon import session
from meshkin.addon.arrays import read_floats, read_indices
from meshkin.addon.character import read_character
from meshkin.addon.transfer import Choices, transfer
from meshkin.addon.vertex_groups import read_groups
from shapes import only, sphere


def add_mesh(bpy, name, mesh):
    data = bpy.data.meshes.new(name)
    data.from_pydata(mesh.vertices.tolist(), [], mesh.triangles.tolist())
    item = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(item)
    return item


def seen(bpy, item):
    """World positions, with modifiers and shape keys."""
    shown = item.evaluated_get(bpy.context.evaluated_depsgraph_get())
    matrix = np.array(shown.matrix_world)
    return read_floats(shown.data.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]


def contents(bpy):
    names = {kind: sorted(getattr(bpy.data, kind).keys()) for kind in ("objects", "meshes", "armatures", "materials")}
    meshes = [item for item in bpy.data.objects if item.type == "MESH"]
    return names, [
        (item.vertex_groups.keys(), item.data.uv_layers.keys(), item.modifiers.keys(), bool(item.data.shape_keys))
        for item in meshes
    ]


@pytest.fixture
def balls(blender):
    """A rigged ball with a mask, UVs and two keys, and a bare one of the same topology."""
    source, target = (add_mesh(blender, name, sphere(2)) for name in ("Source", "Target"))
    blender.ops.object.armature_add()
    source.modifiers.new("Armature", "ARMATURE").object = blender.context.object
    source.vertex_groups.new(name="Bone").add(range(len(source.data.vertices)), 1, "REPLACE")
    source.vertex_groups.new(name="Mask").add([3], 0.25, "REPLACE")
    source.data.uv_layers.new(name="UVMap")
    source.shape_key_add(name="Basis")
    for name in ("First", "Second"):
        source.shape_key_add(name=name, from_mix=False).points[0].co.z += 0.5
    return source, target


def run(bpy, **options):
    return bpy.ops.meshkin.transfer(source="Source", target="Target", **options)


def test_a_bare_body_gets_a_working_rig_uvs_and_a_key(blender, man):
    blender.ops.import_scene.gltf(filepath=str(DEMO / "source.glb"))
    source, target = blender.data.objects["Source"], add_mesh(blender, "Target", man)
    target.location, target.scale, target.rotation_euler = (3, 0, 0), (2, 2, 2), (0, 0, 1)
    rest, source_rest = seen(blender, target), seen(blender, source)
    assert blender.ops.meshkin.match(source="Source", target="Target") == {"FINISHED"}
    found = session.latest.found
    assert run(blender) == {"FINISHED"}
    assert session.latest.found is found

    assert seen(blender, target) == pytest.approx(rest, abs=1e-4)
    assert np.array_equal(seen(blender, source), source_rest)
    groups = read_groups(read_character([target]))
    assert groups.weights.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert (groups.weights > 0).sum(axis=1).max() <= 4

    rig = target.find_armature()
    assert rig != source.find_armature()
    hand = groups.weights[:, groups.names.index("hand.L")] > 0.9
    assert man.vertices[hand, 0].min() > 0.1 and man.vertices[hand, 2].min() > 1.4
    wrist = np.array(rig.matrix_world @ rig.data.bones["hand.L"].head_local)
    assert np.linalg.norm(rest[hand] - wrist, axis=1).min() < 0.12
    rig.pose.bones["forearm.L"].rotation_quaternion = (0.7, 0.7, 0, 0)
    moved = np.linalg.norm(seen(blender, target) - rest, axis=1)
    assert moved[hand].min() > 0.3 and moved[man.vertices[:, 2] < 1.2].max() < 1e-4

    key = target.data.shape_keys.key_blocks["Belly"]
    offsets = read_floats(key.points, "co", 3) - man.vertices
    largest = np.linalg.norm(offsets, axis=1).argmax()
    assert offsets[largest, 1] < -0.04 and 0.8 < man.vertices[largest, 2] < 1.2

    uvs = read_floats(target.data.uv_layers[0].uv, "vector", 2).reshape(-1, 3, 2)
    stretch = np.ptp(uvs, axis=1).sum(axis=1) / np.ptp(man.vertices[man.triangles], axis=1).sum(axis=1)
    assert (stretch > 8 * np.median(stretch)).mean() < 0.003
    assert target.material_slots[0].material.name == "Checker"
    assert read_indices(target.data.edges, "use_seam").any()


def test_key_settings_are_kept_and_so_is_the_targets_look(blender, balls):
    source, target = balls
    first, second = source.data.shape_keys.key_blocks[1:]
    first.relative_key, first.slider_max, first.slider_min, first.vertex_group, first.mute = second, 3, -2, "Mask", True
    target.scale = (2, 2, 2)
    target.shape_key_add(name="Basis")
    own = target.shape_key_add(name="First")
    own.points[5].co.x, own.value = 4, 0.5
    before = seen(blender, target)
    run(blender)
    assert seen(blender, target) == pytest.approx(before, abs=1e-5)
    copy = target.data.shape_keys.key_blocks["First.001"]
    assert (copy.relative_key.name, copy.slider_min, copy.slider_max) == ("Second", -2, 3)
    assert (copy.vertex_group, copy.mute) == ("Mask", True)
    assert copy.points[0].co.z - target.data.vertices[0].co.z == pytest.approx(0.5, abs=1e-5)


def test_old_deform_weights_go_while_locked_groups_masks_uvs_and_materials_stay(blender, balls):
    _, target = balls
    blender.ops.object.armature_add()
    blender.context.object.data.bones[0].name = "Old"
    target.modifiers.new("Armature", "ARMATURE").object = blender.context.object
    for name in ("Old", "Mask", "Own"):
        target.vertex_groups.new(name=name).add([1], 0.5, "REPLACE")
    target.vertex_groups["Mask"].lock_weight = True
    target.data.uv_layers.new(name="UVMap")
    target.data.materials.append(blender.data.materials.new("Own"))
    run(blender)
    groups = read_groups(read_character([target]))
    assert dict(zip(groups.names, groups.weights[1], strict=True)) == {"Old": 0, "Mask": 0.5, "Own": 0.5, "Bone": 1}
    assert target.data.uv_layers.keys() == ["UVMap", "UVMap.001"] and target.data.uv_layers[0].active_render
    assert target.data.materials.keys() == ["Own"] and len(target.modifiers) == 1


def test_carried_materials_are_drawn_by_the_carried_uvs(blender, balls):
    source, target = balls
    source.data.materials.append(blender.data.materials.new("Skin"))
    target.data.uv_layers.new(name="Own")
    run(blender)
    assert target.data.materials.keys() == ["Skin"]
    assert [(layer.name, layer.active_render) for layer in target.data.uv_layers] == [("Own", False), ("UVMap", True)]


def test_constraints_point_at_the_new_rig(blender, balls):
    source, target = balls
    source.find_armature().pose.bones[0].constraints.new("COPY_SCALE").target = source.find_armature()
    run(blender)
    assert target.find_armature().pose.bones[0].constraints[0].target == target.find_armature()


def test_only_what_is_asked_for_is_written(blender, balls):
    run(blender, rig=False, uvs=False, shape_keys=False)
    assert contents(blender)[1][1] == (["Bone", "Mask"], [], [], False)


def test_an_object_that_shares_the_targets_mesh_is_not_changed(blender, balls):
    source, target = balls
    target.data = source.data
    run(blender)
    assert len(source.data.uv_layers) == 1 and len(target.data.uv_layers) == 2


@pytest.mark.parametrize("stop_at", [0.6, 1])
def test_a_cancelled_transfer_leaves_the_file_as_it_was(blender, balls, stop_at):
    def cancel(done, doing):
        if done >= stop_at:
            raise KeyboardInterrupt

    before, (source, target) = contents(blender), (read_character([item]) for item in balls)
    found = session.matched(source.mesh, target.mesh, lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        transfer(found, source, target, Choices(), cancel)
    assert contents(blender) == before


def test_a_stale_match_is_never_applied(blender, balls):
    blender.ops.meshkin.match(source="Source", target="Target")
    balls[1].data = add_mesh(blender, "Finer", sphere(3)).data
    run(blender)
    assert read_groups(read_character([balls[1]])).weights[:, 0] == pytest.approx(np.ones(642))


def test_a_linked_target_is_refused(blender, balls, tmp_path):
    blender.data.libraries.write(str(tmp_path / "library.blend"), {balls[1].data})
    with blender.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.meshes = ["Target"]
    balls[1].data = wanted.meshes[0]
    with pytest.raises(RuntimeError, match="Target is linked"):
        run(blender)


@pytest.mark.parametrize(
    ("source", "target", "words"),
    [
        ("", "Target", "Pick a source"),
        ("Source", "Nobody", "'Nobody'"),
        ("Source", "Source", "both"),
        ("Armature", "Target", "Armature is not a mesh"),
        ("Target", "Source", "Target has none"),
    ],
)
def test_a_bad_choice_is_refused_by_name(blender, balls, source, target, words):
    before = contents(blender)
    with pytest.raises(RuntimeError, match=words):
        blender.ops.meshkin.transfer(source=source, target=target)
    assert contents(blender) == before


def test_a_source_that_is_half_modifier_is_refused(blender, balls):
    balls[0].modifiers.new("Mirror", "MIRROR")
    with pytest.raises(RuntimeError, match="Source has a Mirror"):
        run(blender)


def test_a_posed_mirrored_source_in_centimetres_gives_its_rest_data(blender, balls):
    source, target = balls
    source.scale = (-0.01, 0.01, 0.01)
    source.find_armature().pose.bones[0].location.x = 5
    source.data.shape_keys.key_blocks["First"].value = 1
    assert np.ptp(read_character([source]).mesh.vertices, axis=0) == pytest.approx([0.02] * 3, rel=0.05)
    before = seen(blender, target)
    run(blender)
    assert seen(blender, target) == pytest.approx(before, abs=1e-4)


def test_several_objects_are_one_character_with_equal_values_along_their_borders(blender, man):
    blender.ops.import_scene.gltf(filepath=str(DEMO / "source.glb"))
    upper = man.vertices[man.triangles[:, 0], 2] > 1
    (top, top_vertices), (bottom, bottom_vertices) = only(man, upper), only(man, ~upper)
    source = read_character([blender.data.objects["Source"]])
    target = read_character([add_mesh(blender, "Top", top), add_mesh(blender, "Bottom", bottom)])
    transfer(match(source.mesh, target.mesh), source, target, Choices())
    _, in_top, in_bottom = np.intersect1d(top_vertices, bottom_vertices, return_indices=True)
    weights = read_groups(target).weights
    assert len(in_top) and weights[in_top] == pytest.approx(weights[len(top_vertices) + in_bottom], abs=1e-6)
    assert len({part.object.find_armature() for part in target} - {None}) == 1


def test_a_prop_on_a_posed_bone_is_read_at_rest_and_weighted_to_it(blender, balls):
    prop, rig = add_mesh(blender, "Prop", sphere(1)), balls[0].find_armature()
    prop.parent, prop.parent_type, prop.parent_bone = rig, "BONE", "Bone"
    rest = seen(blender, prop)
    rig.pose.bones[0].rotation_quaternion = (0.7, 0.7, 0, 0)
    character = read_character([prop])
    assert character.mesh.vertices == pytest.approx(rest, abs=1e-5)
    assert read_groups(character).names == ["Bone"] and read_groups(character).weights.min() == 1


def test_edit_mode_is_refused(blender, balls):
    blender.ops.object.mode_set(mode="EDIT")
    with pytest.raises(RuntimeError, match="Object Mode"):
        run(blender)
