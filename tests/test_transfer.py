"""The mathematics of the transfers, with no Blender."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from meshkin import Mesh
from meshkin.core.geometry.polygons import Polygons
from meshkin.core.transfer.job import TransferJob, carry
from meshkin.core.transfer.pair import MatchedPair
from meshkin.core.transfer.rig.fitting import fit_rig
from meshkin.core.transfer.rig.skeleton import Bones
from meshkin.core.transfer.rigidity import rigid_offsets
from meshkin.core.transfer.shape_keys.cubic import CubicInterpolation
from meshkin.core.transfer.textures.sampling import Texture
from meshkin.core.transfer.textures.texels import Layout, texel_bands
from meshkin.core.transfer.weights.vertex_groups import limit_influences
from scipy import sparse
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation
from shapes import sheet, soup, sphere, true_match, tube

SEEDS = st.integers(0, 1000)


@given(SEEDS, st.integers(1, 6))
def test_limited_weights_sum_to_one_and_keep_the_largest(seed, most):
    weights = np.random.default_rng(seed).integers(1, 5, (20, 6)) / 4  # with many ties
    kept = limit_influences(sparse.csr_array(weights), most).toarray()
    assert kept.sum(axis=1) == pytest.approx(1)
    assert ((kept > 0).sum(axis=1) <= most).all()
    assert np.array_equal(kept.argmax(axis=1), weights.argmax(axis=1))


@given(SEEDS, st.floats(0.01, 100), st.sampled_from([sphere(2), sheet(), soup(sphere(1))]), st.booleans())
def test_offsets_turn_scale_and_mirror_with_the_surface(seed, scale, source, mirrored):
    linear = scale * Rotation.random(random_state=seed).as_matrix() * (-1) ** mirrored
    target, offsets = Mesh(source.vertices @ linear + 3, source.triangles), np.sin(source.vertices[:, ::-1] + 1) / 50
    found = replace(true_match(source, source.vertices), mirrored=mirrored)
    job = TransferJob(found, *map(Polygons.of_triangles, (source, target)), np.zeros(len(offsets), int), keys=[offsets])
    assert carry(job).keys[0] == pytest.approx(offsets @ linear, abs=1e-6 * scale)


@given(SEEDS)
def test_cubic_interpolation_keeps_what_is_linear(seed):
    source, target, slope = sheet(4, 5), sheet(17, 13), np.random.default_rng(seed).normal(size=(3, 2))
    cubic = CubicInterpolation(
        MatchedPair(true_match(source, target.vertices), *map(Polygons.of_triangles, (source, target)))
    )
    assert cubic(source.vertices @ slope + 9) == pytest.approx(target.vertices @ slope + 9)


@given(SEEDS)
def test_a_rigid_motion_is_found_despite_a_quarter_that_strays(seed):
    rng, points = np.random.default_rng(seed), sphere(2).vertices
    true = Rotation.from_rotvec(rng.normal(0, 0.1, 3)).apply(points) + rng.normal(size=3) - points
    found = rigid_offsets(
        np.zeros(len(points), int), points, true + (rng.random((len(points), 1)) < 0.25) * [0, 0, 0.5]
    )
    assert found == pytest.approx(true, abs=0.01)


@given(SEEDS, st.sampled_from([("REPEAT", "grid-wrap"), ("EXTEND", "nearest"), ("MIRROR", "reflect")]))
def test_sampling_agrees_with_scipys(seed, modes):
    rng = np.random.default_rng(seed)
    pixels, (u, v) = rng.random((5, 7, 4), np.float32), rng.uniform(-2, 3, (2, 50))
    expected = map_coordinates(pixels[..., 2], [5 * v - 0.5, 7 * u - 0.5], order=1, mode=modes[1])
    assert Texture({(0, 0): pixels}, extension=modes[0]).sample(u, v)[:, 2] == pytest.approx(expected, abs=1e-5)


@given(st.floats(0, np.pi), st.floats(-0.3, 0.3), st.sampled_from([50, 64, 150]))
def test_interpolated_texels_never_bridge_a_seam(angle, shift, side):
    uvs = sheet(2, 2).vertices[sheet(2, 2).triangles, :2] * 1.2 - 0.1

    def torn(points):
        beyond = (points - 0.5) @ [np.cos(angle), np.sin(angle)] > shift + 1e-4
        return np.column_stack([points[:, 0] + beyond / 3, 0 * beyond])

    def lookup(points):
        return torn(np.einsum("nk,nkd->nd", points.barycentric, uvs[points.faces]))

    bands = [band for _, band in texel_bands(Layout(uvs), (0, 0), side, lookup, np.array([0.5 / side, 0.01]))]
    true = torn((np.indices((side, side))[::-1].reshape(2, -1).T + 0.5) / side)
    assert np.concatenate(bands, axis=1)[0].ravel() == pytest.approx(true[:, 0], abs=1e-3)


def test_joints_stay_inside_a_limb_that_is_shorter_and_fatter():
    source = tube(24, 41)[0]
    target, ends = Mesh(source.vertices * [2, 2, 0.5], source.triangles), np.array([[0.0, 0, 0], [0, 0, 4]])
    bones, weights = Bones(ends[:1], ends[1:], np.eye(3)[1:2], np.array([-1])), np.ones((len(source.vertices), 1))
    fitted = fit_rig(true_match(source, source.vertices), source, target, bones, sparse.csr_array(weights)).bones
    assert np.vstack([fitted.heads, fitted.tails]) == pytest.approx(ends / 2, abs=0.15)


@pytest.mark.parametrize("hand", [1, -1])
def test_joints_follow_a_limb_that_is_bent_and_grown(hand):
    source = tube(24, 41)[0]
    bend, lower = Rotation.from_euler("x", 70, degrees=True), source.vertices[:, 2:] <= 2
    bent = np.where(lower, source.vertices, bend.apply(source.vertices - [0, 0, 2]) + np.array([0, 0, 2]))
    target, joints = Mesh(1.5 * bent * [hand, 1, 1], source.triangles), np.array([[0.0, 0, 0], [0, 0, 2], [0, 0, 4]])
    bones = Bones(joints[:2], joints[1:], np.eye(3)[[1, 1]], np.array([-1, 0]))
    found = replace(true_match(source, source.vertices), mirrored=hand < 0)
    fitted = fit_rig(found, source, target, bones, sparse.csr_array(np.hstack([lower, ~lower]).astype(float)))
    assert fitted.bones.heads == pytest.approx(1.5 * joints[:2], abs=1e-6)
    assert fitted.bones.tails[1] == pytest.approx(1.5 * (bend.apply([0, 0, 2]) + joints[1]), abs=0.05)
    assert fitted.bones.z_axes == pytest.approx(np.array([[0, 1, 0], bend.apply([0, 1, 0])]), abs=0.02)
    assert np.linalg.det(fitted.heading) == pytest.approx(hand)
