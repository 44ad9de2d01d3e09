import numpy as np
import pytest
from meshkin import Mesh
from scenes import add_key, add_mesh, carry, offsets, run, seen, weigh, weights
from scipy.spatial.transform import Rotation
from shapes import sheet, slit, sphere, tube


def test_offsets_turn_and_scale_with_a_limb_that_is_bent_and_grown(blender):
    source_mesh, target_mesh = tube(24, 41)[0], tube(30, 50)[0]
    source = add_mesh("Source", source_mesh)

    def bulge(points):
        return 0.1 * points * [1, 1, 0] * np.exp(-(((points[:, 2:] - 3.2) / 0.4) ** 2))

    add_key(source, "Bulge", source_mesh.vertices + bulge(source_mesh.vertices))
    bend = Rotation.from_rotvec(np.outer(np.clip(target_mesh.vertices[:, 2] - 1, 0, 1), [1.2, 0, 0]))
    target = add_mesh("Target", Mesh(3 * bend.apply(target_mesh.vertices - [0, -1.5, 1.5]), target_mesh.triangles))
    carry(source, target, target_mesh.vertices)
    true = 3 * bend.apply(bulge(target_mesh.vertices))
    assert np.linalg.norm(offsets(target, "Bulge") - true) < 0.05 * np.linalg.norm(true)


def test_a_dense_target_shows_no_facets_of_a_low_poly_source(blender):
    source_mesh, target_mesh = sheet(7, 7), sheet(121, 121)
    source, target = add_mesh("Source", source_mesh), add_mesh("Target", target_mesh)

    def dome(points):
        return np.maximum(np.cos(1.5 * np.pi * (points[:, :2] - 0.5)), 0).prod(axis=1) ** 2

    add_key(source, "Dome", source_mesh.vertices + np.outer(dome(source_mesh.vertices), [0, 0, 0.1]))
    carry(source, target)
    found, true = offsets(target, "Dome")[:, 2].reshape(121, 121), 0.1 * dome(target_mesh.vertices).reshape(121, 121)
    assert np.abs(found - true).max() < 0.015 and not found[:20].any()
    # Straight interpolation would bend by 0.01 at each of the source's edges.
    assert np.abs(np.diff(found, 2)).max() < 0.002


@pytest.mark.parametrize("opening", [0.05, 0.2])
def test_a_blink_closes_an_eye_of_another_shape(blender, opening):
    source_mesh, (target_mesh, points) = slit(21, 0.1)[0], slit(41, opening)
    source, target, (x, y, _) = add_mesh("Source", source_mesh), add_mesh("Target", target_mesh), source_mesh.vertices.T
    drop = 0.1 * np.interp(y, [0.5, 0.55, 0.85], [0, 1, 0]) * np.interp(np.abs(x - 0.5), [0.2, 0.3], [1, 0])
    add_key(source, "Blink", source_mesh.vertices - np.outer(drop, [0, 1, 0]))
    carry(source, target, points)
    lid = (np.abs(points[:, :2] - [0.5, 0.55]) < [0.15, 1e-6]).all(axis=1)
    assert (target_mesh.vertices + offsets(target, "Blink"))[lid, 1] == pytest.approx(
        0.5 - opening / 2, abs=0.1 * opening
    )


@pytest.mark.slow
def test_lips_that_touch_part_when_the_jaw_opens(blender):
    def head(levels):
        """A ball with a deep mouth whose lips are shut, and which vertices are the jaw's."""
        x, y, z = (mesh := sphere(levels)).vertices.T
        depth = np.exp(-((z / 0.25) ** 2)) * np.clip(-2 * y, 0, 1)
        shut = np.column_stack(
            [1.2 * x, y * (1 - 0.7 * depth), z * (1 - 0.98 * np.minimum(3 * depth, 1)) + 0.2 * y**2 * (y > 0)]
        )
        return Mesh(shut, mesh.triangles), np.clip(-8 * z, 0, 1) * np.clip(-y, 0, 1)

    (source_mesh, jaw), (target_mesh, true) = head(4), head(5)
    source, target = (
        add_mesh("Source", source_mesh),
        add_mesh("Target", Mesh(target_mesh.vertices * [1.05, 1, 0.95], target_mesh.triangles)),
    )
    add_key(source, "Open", source_mesh.vertices - np.outer(jaw, [0, 0, 0.3]))
    run()
    drop, lips = (
        -offsets(target, "Open")[:, 2],
        (np.abs(target_mesh.vertices[:, 2]) < 0.01) & (target_mesh.vertices[:, 1] < -0.55),
    )
    assert lips.sum() > 50 and np.abs(drop - 0.3 * true)[lips].max() < 0.1


@pytest.fixture
def balls(blender):
    source, target = add_mesh("Source", sphere(2)), add_mesh("Target", sphere(2))
    weigh(source, {"Bone": 1, "mask": 0.25})
    for name in ("First", "Second"):
        add_key(source, name, sphere(2).vertices + [0, 0, 0.5])
    return source, target


def test_settings_and_relative_keys_are_kept_and_so_is_the_targets_look(balls):
    source, target = balls
    first, second = source.data.shape_keys.key_blocks[1:]
    first.relative_key, first.slider_max, first.slider_min, first.vertex_group, first.mute = second, 3, -2, "mask", True
    second.value, target.scale = 1, (2, 2, 2)
    add_key(target, "First", sphere(2).vertices * 3).value = 0.5
    before = seen(target)
    run(vertex_groups=False)
    assert seen(target) == pytest.approx(before, abs=1e-5)
    copy = target.data.shape_keys.key_blocks["First.001"]
    assert (copy.relative_key.name, copy.slider_min, copy.slider_max, copy.mute) == ("Second", -2, 3, True)
    assert copy.vertex_group == "mask" and weights(target) == {"mask": pytest.approx(0.25)}
    assert offsets(target, "First.001") - [0, 0, 1] == pytest.approx(0, abs=1e-5)  # its own key doubles its size


def test_drivers_are_copied_and_look_at_the_target_and_its_armature(blender, balls):
    source, target = balls
    add_key(target, "First", sphere(2).vertices)
    first, second = source.data.shape_keys.key_blocks[1:]
    curve = first.driver_add("value")
    curve.keyframe_points.clear()
    (curve.modifiers[0] if curve.modifiers else curve.modifiers.new("GENERATOR")).coefficients = (0, 2)
    variable = curve.driver.variables.new()
    variable.type, curve.driver.expression = "TRANSFORMS", "var / 4"
    aim = variable.targets[0]
    aim.id, aim.bone_target, aim.transform_space = source.find_armature(), "Bone", "LOCAL_SPACE"
    curve = second.driver_add("value")
    curve.keyframe_points.clear()
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    for x, y in ((0, 0), (1, 0.5)):
        curve.keyframe_points.insert(x, y).interpolation = "LINEAR"
    curve.driver.type, aim = "SUM", curve.driver.variables.new().targets[0]
    aim.id_type, aim.id, aim.data_path = "KEY", source.data.shape_keys, 'key_blocks["First"].value'
    run()
    target.find_armature().pose.bones["Bone"].location.x = 1
    blender.context.view_layer.update()
    assert [key.value for key in target.data.shape_keys.key_blocks[1:]] == pytest.approx([0, 0.5, 0.25])
    assert (first.value, second.value) == (0, 0)
