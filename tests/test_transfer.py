import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from meshkin import Mesh
from meshkin.core.geometry import half_edges, unique_edges
from meshkin.core.transfer.rig import Bones, fit_bones
from meshkin.core.transfer.shape_keys import carry_offsets, surface_frames
from meshkin.core.transfer.uvs import carry_uvs, faces_under, seam_edges, uv_map
from meshkin.core.transfer.weights import carry_weights, limited
from scipy.spatial.transform import Rotation
from shapes import sheet, soup, sphere, true_match, tube


@given(st.integers(0, 1000), st.integers(1, 6))
def test_limited_weights_sum_to_one_and_keep_the_largest(seed, most):
    weights = np.random.default_rng(seed).integers(1, 5, (20, 6)) / 4  # with many ties
    kept = limited(weights, most)
    assert kept.sum(axis=1) == pytest.approx(1)
    assert ((kept > 0).sum(axis=1) <= most).all()
    assert np.array_equal(kept.argmax(axis=1), weights.argmax(axis=1))


def test_there_is_no_step_where_a_bone_drops_out():
    t = np.linspace(0, 0.4, 401)
    assert np.abs(np.diff(limited(np.column_stack([np.full_like(t, 0.6), t, 0.4 - t]), 2), axis=0)).max() < 0.01


def test_masks_are_interpolated_but_not_normalised():
    source, target = sheet(3, 3), sheet(8, 8)
    x, y, _ = source.vertices.T
    carried = carry_weights(
        true_match(source, target.vertices), np.column_stack([x / 2, (1 - x) / 2, y]), np.array([True, True, False])
    )
    x, y, _ = target.vertices.T
    assert carried == pytest.approx(np.column_stack([x, 1 - x, y]))


@given(st.integers(0, 1000), st.floats(0.01, 100), st.sampled_from([sphere(2), sheet(), soup(sphere(1))]))
def test_offsets_turn_and_scale_with_the_surface(seed, scale, source):
    turn, found = Rotation.random(random_state=seed), true_match(source, source.vertices)
    target, offsets = (
        Mesh(scale * turn.apply(source.vertices) + 3, source.triangles),
        np.sin(source.vertices[:, ::-1] + 1),
    )
    carried = carry_offsets(found, surface_frames(found, source, target), offsets)
    assert carried == pytest.approx(scale * turn.apply(offsets), abs=1e-6 * scale)


@pytest.mark.parametrize("around", [13, 90])
def test_no_face_is_smeared_across_a_seam_and_the_seam_is_found(around):
    (source, uvs), (target, own_uvs) = tube(32, 9), tube(around, 20, phase=0.37 / around)
    found = true_match(source, target.vertices)
    vertices, faces = target.triangles.ravel(), np.arange(target.triangles.size) // 3
    carried = carry_uvs(
        found, source, uv_map(source, uvs), vertices, faces, faces_under(found, source, vertices, faces)
    )
    assert np.ptp(carried.reshape(-1, 3, 2), axis=1) == pytest.approx(np.ptp(own_uvs, axis=1), abs=0.005)
    angle = np.arctan2(target.vertices[vertices, 1], target.vertices[vertices, 0]) / (2 * np.pi)
    assert (carried[:, 0] - angle + 0.5) % 1 == pytest.approx(0.5, abs=0.005)
    edges, edge = unique_edges(half_edges(target.triangles))
    seam = target.vertices[edges[seam_edges(carried, vertices, faces, edge)]]
    assert np.abs(seam[:, 0, 2] - seam[:, 1, 2]).sum() == pytest.approx(4)  # one line, from end to end


def test_joints_stay_inside_a_limb_that_is_shorter_and_fatter():
    source = tube(24, 41)[0]
    target, ends = Mesh(source.vertices * [2, 2, 0.5], source.triangles), np.array([[0.0, 0, 0], [0, 0, 4]])
    bones, weights = Bones(ends[:1], ends[1:], np.array([[0.0, 1, 0]])), np.ones((len(source.vertices), 1))
    fitted = fit_bones(true_match(source, source.vertices), source, target, bones, weights)
    assert np.vstack([fitted.heads, fitted.tails]) == pytest.approx(ends / 2, abs=0.15)


def test_joints_follow_a_limb_that_is_bent_and_grown():
    source = tube(24, 41)[0]
    bend, lower = Rotation.from_euler("x", 70, degrees=True), source.vertices[:, 2:] <= 2
    bent = np.where(lower, source.vertices, bend.apply(source.vertices - [0, 0, 2]) + np.array([0, 0, 2]))
    target = Mesh(1.5 * bent, source.triangles)
    joints = np.array([[0.0, 0, 0], [0, 0, 2], [0, 0, 4]])
    bones = Bones(joints[:2], joints[1:], np.array([[0.0, 1, 0]] * 2))
    fitted = fit_bones(
        true_match(source, source.vertices), source, target, bones, np.hstack([lower, ~lower]).astype(float)
    )
    assert fitted.heads == pytest.approx(1.5 * joints[:2], abs=1e-6)
    assert fitted.tails[1] == pytest.approx(1.5 * (bend.apply([0, 0, 2]) + joints[1]), abs=1e-6)
    assert fitted.z_axes == pytest.approx(np.array([[0, 1, 0], bend.apply([0, 1, 0])]), abs=1e-6)
