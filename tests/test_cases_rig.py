import igl
import numpy as np
import pytest
from meshkin import Mesh, MeshkinError
from meshkin.addon.scene.character import read_character
from meshkin.core.geometry.primitives import unit
from scenes import add_key, add_mesh, add_rig, add_woman, animate, carry, offsets, play, run, seen, weigh, weights
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from shapes import tube, welded

LIMBS = [f"{bone}.{side}" for bone in ("upperarm", "forearm", "thigh", "shin") for side in "LR"]


def heads(rig, names):
    return np.array([rig.matrix_world @ rig.pose.bones[name].head for name in names])


def directions(rig, names):
    return unit(np.array([rig.matrix_world.to_3x3() @ rig.pose.bones[name].y_axis for name in names]))


def degrees(first, second):
    return np.degrees(np.arccos(np.clip((first * second).sum(axis=1), -1, 1))).max()


@pytest.fixture
def legs(blender):
    """A leg with a hinged knee, an IK goal, a pole and a root; and one that is shorter, fatter and bent."""
    mesh = tube(16, 33)[0]
    mesh = Mesh(mesh.vertices * [0.3, 0.3, 1], mesh.triangles)
    source, z = add_mesh("Source", mesh), mesh.vertices[:, 2]
    bones = {"Root": ((0, 0, 0), (0, 1, 0)), "Hips": ((0, 0, 3.4), (0, 0, 4), "Root")}
    bones |= {"Thigh": ((0, 0, 3.4), (0, -0.1, 1.8), "Hips"), "Shin": ((0, -0.1, 1.8), (0, 0, 0.2), "Thigh")}
    rig = add_rig(
        source, bones | {"Goal": ((0, 0, 0.2), (0, -0.5, 0.2), "Root"), "Pole": ((0, -2, 2), (0, -2, 2.4), "Root")}
    )
    thigh = np.clip(2 * (z - 1.55), 0, 1)
    weigh(source, {"Hips": z > 3.4, "Thigh": thigh * (z <= 3.4), "Shin": 1 - thigh})
    shin = rig.pose.bones["Shin"]
    shin.lock_ik_y = shin.lock_ik_z = True
    ik = shin.constraints.new("IK")
    ik.target, ik.subtarget, ik.pole_target, ik.pole_subtarget = rig, "Goal", rig, "Pole"
    ik.chain_count, ik.pole_angle = 2, -np.pi / 2
    bend = Rotation.from_rotvec(np.outer(1 - thigh, [0.7, 0.15, 0]))
    bent = bend.apply((mesh.vertices - [0, 0, 1.8]) * [1.4, 1.4, 0.5]) + np.array([5, 0, 0.9])
    return source, add_mesh("Target", Mesh(bent, mesh.triangles)), mesh.vertices


def test_controls_and_constraints_survive_and_the_target_keeps_its_pose(legs):
    source, target, points = legs
    rest = seen(target)
    carry(source, target, points)
    rig, original = target.find_armature(), source.find_armature()
    assert seen(target) == pytest.approx(rest, abs=2e-3)
    assert [(b.name, b.parent and b.parent.name) for b in rig.data.bones] == [
        (b.name, b.parent and b.parent.name) for b in original.data.bones
    ]
    assert rig.pose.bones["Shin"].constraints[0].target == rig
    assert (rig.pose.bones["Goal"].head - rig.pose.bones["Shin"].tail).length < 1e-3
    assert heads(rig, ["Shin", "Root"]) == pytest.approx(np.array([[5, 0, 0.9], [5, 0, rest[:, 2].min()]]), abs=0.13)
    assert heads(rig, ["Pole"])[0, 1] < -0.5 and abs(rig.data.bones["Thigh"].matrix_local[0][0]) > 0.9


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
def test_an_action_plays_right_through_ik_with_its_root_motion_scaled(blender, legs, mode):
    source, target, points = legs
    original = source.find_armature()
    original.pose.bones["Hips"].rotation_mode = mode
    turn = {"QUATERNION": ("rotation_quaternion", (1, 0.1, 0.2, 0)), "ZXY": ("rotation_euler", (0.2, 0.4, 0.1))}
    channel, value = turn.get(mode, ("rotation_axis_angle", (0.4, 0.3, 1, 0)))
    animate(original, {("Goal", "location"): (0.2, 0.8, 1), ("Root", "location"): (0, -4, 0), ("Hips", channel): value})
    blender.context.scene.frame_set(1)
    rest = seen(target)
    carry(source, target, points)
    assert seen(target) == pytest.approx(rest, abs=2e-3)
    play(rig := target.find_armature())
    places = []
    for frame in range(1, 10):
        blender.context.scene.frame_set(frame)
        assert degrees(*(directions(one, ["Hips", "Thigh", "Shin"]) for one in (original, rig))) < 2
        places.append(heads(rig, ["Hips"])[0])
    assert places[-1] - places[0] == pytest.approx([0, -2, 0], abs=0.2)


def test_an_action_that_moves_the_armature_itself_moves_the_rig_from_where_it_is(blender, legs):
    source, target, points = legs
    animate(source.find_armature(), {("", "location"): (0, -4, 0)})
    blender.context.scene.frame_set(1)
    carry(source, target, points)
    play(rig := target.find_armature())
    blender.context.scene.frame_set(9)
    assert heads(rig, ["Hips"])[0, :2] == pytest.approx([5, -2], abs=0.2)


def test_the_target_takes_the_sources_rest_pose_on_request(legs):
    source, target, points = legs
    add_key(target, "Own", seen(target) + [0.1, 0, 0])
    carry(source, target, points, rest_pose=True)
    assert np.ptp(seen(target), axis=0) == pytest.approx([0.84, 0.84, 2], abs=0.17)
    assert degrees(*(directions(item.find_armature(), ["Thigh", "Shin"]) for item in (source, target))) < 1
    assert np.linalg.norm(offsets(target, "Own"), axis=1) == pytest.approx(0.1, abs=0.01)


def test_binding_needs_an_armature_with_the_sources_bones(legs):
    source, target, points = legs
    add_rig(add_mesh("Third", tube(4, 2)[0]), {"Hips": ((0, 0, 0), (0, 0, 1))}, "Other")
    for name, words in (("Other", "no bone called 'Thigh'"), ("Third", "no armature")):
        with pytest.raises(MeshkinError, match=words):
            carry(source, target, points, armature=name)
    carry(source, target, points, armature="Rig")
    assert target.find_armature() == source.find_armature()


def test_a_target_in_another_pose_gets_joints_inside_it_and_a_walk_that_faces_its_way(
    blender, woman, man, man_on_woman
):
    original, target = add_woman().find_armature(), add_mesh("Target", man)
    animate(original, {(name, "rotation_quaternion"): (1, 0.3, 0.1, 0.2) for name in LIMBS})
    target.location, target.scale, target.rotation_euler = (3, 0, 0), (2, 2, 2), (0, 0, np.pi / 2)
    rest = seen(target)
    carry(blender.data.objects["Source"], target, man_on_woman.carry(woman.vertices), man_on_woman.confidence)
    rig, quarter = target.find_armature(), Rotation.from_euler("z", np.pi / 2)
    assert seen(target) == pytest.approx(rest, abs=1e-4)
    assert igl.winding_number(rest, man.triangles, heads(rig, rig.pose.bones.keys())).min() > 0.9
    table = np.column_stack(list(weights(target).values()))
    assert table.sum(axis=1) == pytest.approx(1, abs=1e-5) and (table > 0).sum(axis=1).max() <= 4
    play(rig)
    for frame in (1, 5, 9):
        blender.context.scene.frame_set(frame)
        assert degrees(quarter.apply(directions(original, LIMBS)), directions(rig, LIMBS)) < 1
        assert frame > 1 or seen(target)[:, 2].min() == pytest.approx(0, abs=0.03)


@pytest.mark.slow
def test_a_symmetric_target_gets_symmetric_weights_and_joints(blender, woman):
    add_woman()
    body = welded(woman)
    finer = igl.upsample(body.vertices * [1.25, 1.2, 0.8] * (1 + 0.1 * body.vertices[:, 2:]), body.triangles)
    target = add_mesh("Target", Mesh(*finer))
    run(uvs=False, shape_keys=False)
    gaps, opposite = cKDTree(finer[0]).query(finer[0] * [-1, 1, 1])
    found, rig = weights(target), target.find_armature()
    for left, right in zip(LIMBS[::2], LIMBS[1::2], strict=True):
        assert np.quantile(np.abs(found[left] - found[right][opposite])[gaps < 1e-4], 0.999) < 0.02
    assert heads(rig, LIMBS[::2]) * [-1, 1, 1] == pytest.approx(heads(rig, LIMBS[1::2]), abs=1e-3)


@pytest.mark.slow
def test_a_rigify_rig_rests_and_plays(blender):
    blender.ops.preferences.addon_enable(module="rigify")
    try:
        blender.ops.object.armature_basic_human_metarig_add()
        blender.ops.pose.rigify_generate()
        original = blender.data.objects["rig"]
        bones = [bone for bone in original.data.bones if bone.use_deform]
        rings = np.array(
            [[np.cos(a) * 0.04, y, np.sin(a) * 0.04] for y in (0.1, 0.5, 0.9) for a in np.arange(6) * 1.047]
        )
        points = np.array(
            [bone.matrix_local @ type(bone.head)(one * [1, bone.length, 1]) for bone in bones for one in rings]
        )
        band = [[k + r, (k + 1) % 6 + r, k + 6 + r] for r in (0, 6) for k in range(6)]
        mesh = Mesh(points, np.vstack([np.add(band, 18 * index) for index in range(len(bones))]))
        source, target = add_mesh("Source", mesh), add_mesh("Target", Mesh(points * [0.8, 0.9, 0.6], mesh.triangles))
        source.modifiers.new("Armature", "ARMATURE").object = original
        weigh(source, {bone.name: np.arange(len(points)) // 18 == index for index, bone in enumerate(bones)})
        moves = {"hand_ik.L": (0.1, -0.2, 0), "foot_ik.R": (0, -0.2, 0.3), "torso": (0, 0, -0.1)}
        animate(original, {(name, "location"): move for name, move in moves.items()})
        blender.context.scene.frame_set(1)
        rest = read_character([target]).mesh.vertices
        for _ in range(2):
            carry(source, target, points)
        assert seen(target) == pytest.approx(rest, abs=3e-3)
        play(rig := target.find_armature())
        drivers = [curve.driver for owner in (rig, rig.data) for curve in owner.animation_data.drivers]
        assert {aim.id for one in drivers for variable in one.variables for aim in variable.targets} == {rig}
        limbs = [f"DEF-{name}.{side}" for name in ("upper_arm", "forearm", "thigh", "shin") for side in "LR"]
        for frame in (5, 9):
            blender.context.scene.frame_set(frame)
            assert degrees(directions(original, limbs), directions(rig, limbs)) < 5
    finally:
        blender.ops.preferences.addon_disable(module="rigify")
