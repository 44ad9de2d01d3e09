"""A rigged target keeps its build, its clothes on, and its props whole."""

import numpy as np
import pytest
from meshkin import Mesh
from scenes import add_mesh, add_rig, animate, carry, play, seen, weigh, weights
from scipy.spatial.transform import Rotation
from shapes import box, joined, tube


def add_trunk(mesh):
    """A column that is 4 high, with four short bones up it."""
    source, z = add_mesh("Source", mesh), mesh.vertices[:, 2]
    add_rig(source, {f"B{n}": ((0, 0, n), (0, 0, n + 1), *[f"B{n - 1}"] * (n > 0)) for n in range(4)})
    weigh(source, {f"B{n}": np.interp(z, np.arange(4) + 0.5, np.eye(4)[n]) for n in range(4)})
    return source


def test_a_stooped_build_is_kept_and_the_motion_is_added_to_it(blender):
    source_mesh = tube(16, 33)[0]
    source, (x, y, z) = add_trunk(source_mesh), source_mesh.vertices.T
    target = add_mesh("Target", Mesh(np.column_stack([1.6 * x, y + 0.04 * z**2, z]), source_mesh.triangles))
    animate(source.find_armature(), {("B0", "rotation_quaternion"): (np.cos(0.3), np.sin(0.3), 0, 0)})
    blender.context.scene.frame_set(1)
    rest = seen(target)
    carry(source, target, source_mesh.vertices)
    play(rig := target.find_armature())
    blender.context.scene.frame_set(1)
    assert seen(target) == pytest.approx(rest, abs=0.02)
    blender.context.scene.frame_set(9)
    pivot = np.array(rig.matrix_world @ rig.pose.bones["B0"].head)
    assert seen(target) == pytest.approx(Rotation.from_rotvec([0.6, 0, 0]).apply(rest - pivot) + pivot, abs=0.03)


def test_a_bent_trunk_is_a_pose_and_is_straightened(blender):
    source_mesh = tube(16, 33)[0]
    bend = Rotation.from_rotvec(np.outer(source_mesh.vertices[:, 2], [0.2, 0, 0]))
    bent = bend.apply(source_mesh.vertices * [1, 1, 0] + [0, 5, 0]) - [0, 5, 0]
    source, target = add_trunk(source_mesh), add_mesh("Target", Mesh(bent, source_mesh.triangles))
    carry(source, target, source_mesh.vertices, rest_pose=True)
    assert np.ptp(bent[:, 1]) > 3 and np.ptp(seen(target)[:, 1]) < 2.3


@pytest.mark.slow
def test_a_foot_that_stands_flat_stays_flat(blender):
    leg = joined(box([-0.2, -0.2, 0.5], [0.2, 0.2, 4], 3), box([-0.3, -1.2, 0], [0.3, 0.2, 0.4], 3))
    source, is_foot = add_mesh("Source", leg), leg.vertices[:, 2] < 0.45
    add_rig(source, {"Leg": ((0, 0, 4), (0, 0, 0.4)), "Foot": ((0, 0, 0.4), (0, -1.1, 0.1), "Leg")})
    weigh(source, {"Leg": ~is_foot, "Foot": is_foot})
    boot = leg.vertices.copy()
    boot[is_foot, 2] *= 2.5 + 1.7 * boot[is_foot, 1]
    target = add_mesh("Target", Mesh(boot, leg.triangles))
    carry(source, target, leg.vertices, rest_pose=True)
    assert np.ptp(seen(target)[leg.vertices[:, 2] == 0, 2]) < 0.02


def test_skin_has_the_weights_of_the_sleeve_over_it(blender):
    arm = tube(16, 33)[0]
    sleeve = Mesh(arm.vertices * [1.05, 1.05, 1], arm.triangles)
    source, target = add_trunk(arm), add_mesh("Target", joined(arm, sleeve))
    carry(source, target, np.vstack([arm.vertices + [0, 0, 0.25], arm.vertices]), rig=False)
    skin, cloth = np.split(weights_of(target), 2)
    inner = np.abs(arm.vertices[:, 2] - 2) < 1.9
    assert skin[inner] == pytest.approx(cloth[inner], abs=0.02) and np.ptp(cloth) == pytest.approx(1)


def weights_of(item):
    return np.column_stack(list(weights(item).values()))


@pytest.mark.slow
def test_a_prop_that_hung_from_a_bone_stays_in_one_piece(blender):
    source, body = add_trunk(tube(16, 33)[0]), add_mesh("Target", tube(12, 20)[0])
    axe = add_mesh("Axe", joined(box([1.1, 0, 0], [1.4, 0.3, 3], 2), box([1.1, -1, 3.1], [1.4, 1, 4], 2)))
    old = add_rig(body, {"Hand": ((0, -1, 0), (0, 0, 0))}, "Old")
    for item in (axe, body):
        item.parent, item.parent_type, item.parent_bone = old, "BONE", "Hand"
    carry(source, [body, axe])
    assert np.ptp(weights_of(body), axis=0).min() > 0.5
    assert np.ptp(weights_of(axe), axis=0) == pytest.approx(0) and weights_of(axe).sum(axis=1) == pytest.approx(1)
