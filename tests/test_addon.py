"""What holds for every transfer."""

import numpy as np
import pytest
from meshkin.addon.scene.character import read_character
from meshkin.addon.scene.subjects import read_subjects
from meshkin.addon.transfer.write import transfer
from meshkin.core.options.transfer import Choices
from scenes import (
    add_image,
    add_key,
    add_material,
    add_mesh,
    add_uvs,
    add_woman,
    contents,
    corners_of,
    offsets,
    run,
    seen,
    uvs_of,
    weigh,
    weights,
)
from shapes import sphere


@pytest.fixture
def balls(blender):
    """A ball with a rig, an action, a mask, UVs, a texture and a key; and a bare one of the same topology."""
    source, target = (add_mesh(name, sphere(2)) for name in ("Source", "Target"))
    weigh(source, {"Bone": 1, "mask": 0.25})
    source.find_armature().pose.bones[0].keyframe_insert("location")
    add_uvs(source, corners_of(source)[:, :2])
    add_image(add_material(source), np.ones((128, 128, 4)))
    add_key(source, "Lift", sphere(2).vertices + [0, 0, 0.5])
    return source, target


def test_a_bare_body_gets_a_working_rig_uvs_and_a_key(blender, man):
    source, target = add_woman(), add_mesh("Target", man)
    source_rest = seen(source)
    assert run() == {"FINISHED"}
    assert seen(target) == pytest.approx(man.vertices, abs=1e-4) and np.array_equal(seen(source), source_rest)

    hand, rig = weights(target)["hand.L"] > 0.9, target.find_armature()
    assert rig != source.find_armature() and man.vertices[hand, 0].min() > 0.1 and man.vertices[hand, 2].min() > 1.4
    rig.pose.bones["forearm.L"].rotation_quaternion = (0.7, 0.7, 0, 0)
    moved = np.linalg.norm(seen(target) - man.vertices, axis=1)
    assert moved[hand].min() > 0.15 and moved[man.vertices[:, 2] < 1.2].max() < 1e-4

    belly = offsets(target, "Belly")
    largest = np.linalg.norm(belly, axis=1).argmax()
    assert belly[largest, 1] < -0.04 and 0.8 < man.vertices[largest, 2] < 1.2
    spans = np.ptp(uvs_of(target).reshape(-1, 3, 2), axis=1).sum(axis=1)
    stretch = spans / np.ptp(man.vertices[man.triangles], axis=1).sum(axis=1)
    assert (stretch > 8 * np.median(stretch)).mean() < 0.003 and target.active_material.name == "Checker"


def test_only_what_is_asked_for_is_written(balls):
    before = contents()
    run(rig=False, uvs=False, shape_keys=False)
    assert contents()[0] == before[0] and balls[1].vertex_groups.keys() == ["Bone", "mask"]
    assert not (balls[1].data.uv_layers or balls[1].modifiers or balls[1].data.materials)


@pytest.mark.parametrize("stop_at", [0.5, 0.85, 1])
def test_a_cancelled_transfer_leaves_the_file_as_it_was(balls, stop_at):
    def cancel(done, doing):
        if done >= stop_at:
            raise KeyboardInterrupt

    balls[0].modifiers.new("Subdivision", "SUBSURF")
    before, choices = (
        contents(),
        Choices(textures="ALWAYS", shape="WRAP", shape_as="OBJECT", cut_seams=True, rest_pose=True),
    )
    with pytest.raises(KeyboardInterrupt), read_subjects(balls[:1], balls[1:]) as subjects:
        transfer(subjects.request().matched(), subjects, choices, progress=cancel)
    assert contents() == before


def test_a_transfer_is_one_undo_step(blender, balls):
    before = contents()
    blender.ops.ed.undo_push()
    blender.ops.meshkin.transfer("EXEC_DEFAULT", True, source="Source", target="Target", textures="ALWAYS")
    assert contents() != before
    blender.ops.ed.undo()
    assert contents() == before


@pytest.mark.parametrize(
    ("source", "target", "words"),
    [
        ("", "Target", "Pick a source"),
        ("Source", "Nobody", "'Nobody'"),
        ("Source", "Source", "both"),
        ("Source bones", "Target", "Source bones is not a mesh"),
        ("Target", "Source", "Target has none"),
    ],
)
def test_a_bad_choice_is_refused_by_name(blender, balls, source, target, words):
    before = contents()
    with pytest.raises(RuntimeError, match=words):
        blender.ops.meshkin.transfer(source=source, target=target)
    assert contents() == before


def test_a_prop_on_a_posed_bone_is_read_at_rest_and_weighted_to_it(balls):
    prop, rig = add_mesh("Prop", sphere(1)), balls[0].find_armature()
    rig.animation_data_clear()
    prop.parent, prop.parent_type, prop.parent_bone = rig, "BONE", "Bone"
    rest = seen(prop)
    rig.pose.bones[0].rotation_quaternion = (0.7, 0.7, 0, 0)
    assert read_character([prop]).mesh.vertices == pytest.approx(rest, abs=1e-5)
    assert weights(prop) == {"Bone": pytest.approx(1)}
