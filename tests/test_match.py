import subprocess
import sys
from pathlib import Path

import igl
import meshkin
import numpy as np
import pytest
from conftest import LEEWAY
from meshkin import Mesh
from meshkin.core.matching.special_cases.garment import is_garment
from scipy.spatial.transform import Rotation
from shapes import box, chair, coarser, joined, misses, only, sheet, shuffled, soup, sphere, welded


def match(source, target, landmarks=None):
    found = meshkin.match(source, target, landmarks, device="cpu")
    count = len(target.vertices)
    assert found.barycentric.shape == (count, 3) and found.barycentric.min() >= 0
    assert found.barycentric.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(found.corners, source.triangles[found.faces])
    assert found.confidence.shape == (count,) and 0 <= found.confidence.min() <= found.confidence.max() <= 1
    return found


@pytest.fixture(scope="module")
def coarse_man(man):
    return coarser(man)


def test_hands_feet_and_head_find_their_own(woman, man, man_on_woman):
    x, _, z = man.vertices.T
    tips = [np.where(x > 0, z, -9).argmax(), np.where(x < -0.25, z, -9).argmax(), np.where(x > 0, -z, -9).argmax()]
    left_hand, right_hand, left_foot = man_on_woman.carry(woman.vertices)[tips]
    reach = woman.vertices[:, 0].max()
    assert left_hand[0] > 0.85 * reach and right_hand[0] < -0.85 * reach
    assert left_foot[0] > 0 and left_foot[2] < 0.06
    assert not man_on_woman.doubtful


@pytest.mark.slow
def test_every_run_gives_the_same(woman, man, man_on_woman):
    again = match(woman, man)
    assert all(np.array_equal(values, again.arrays()[name]) for name, values in man_on_woman.arrays().items())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_orientation_place_and_units_do_not_matter(woman, man, man_on_woman, seed):
    turned = Rotation.random(random_state=seed).apply(man.vertices) * 100.0 ** (seed - 1) + 7
    found = match(woman, Mesh(turned, man.triangles))
    assert misses(found, woman, man_on_woman.carry(woman.vertices)).mean() < 1


def test_another_tessellation_is_matched_closely(man, coarse_man):
    assert misses(match(man, coarse_man), man, coarse_man.vertices).mean() < 0.3


def test_a_broken_mesh_is_matched_and_every_vertex_gets_a_value(man, coarse_man):
    vertices, triangles = coarse_man.vertices, coarse_man.triangles.copy()
    count, (a, b) = len(vertices), triangles[0, :2]
    triangles[::3] = triangles[::3, ::-1]
    fin, loose = vertices[a] + 0.01, vertices[5] + 0.001
    extra = [[a, b, count], [a, a, b], triangles[7], triangles[9, ::-1]]
    broken = Mesh(np.vstack([vertices, fin, loose]), np.vstack([triangles[:-40], extra]))
    miss = misses(match(man, broken), man, broken.vertices)
    assert miss.mean() < 0.4 and miss[-2:].max() < 2


@pytest.mark.slow
def test_a_speck_far_away_does_no_harm(man, coarse_man):
    found = match(man, joined(coarse_man, box([1e3] * 3, [1e3 + 0.01] * 3)))
    assert misses(found, man, np.vstack([coarse_man.vertices, np.zeros((8, 3))]))[:-8].mean() < 0.5


@pytest.mark.slow
def test_split_vertices_get_equal_values(man, coarse_man):
    points = match(man, soup(coarse_man)).carry(man.vertices)
    whole = np.zeros_like(coarse_man.vertices)
    whole[coarse_man.triangles.ravel()] = points
    assert points == pytest.approx(whole[coarse_man.triangles.ravel()], abs=1e-9)


@pytest.mark.slow
def test_a_hidden_layer_and_a_loose_part_follow_the_skin(man, coarse_man):
    normals = igl.per_vertex_normals(coarse_man.vertices, coarse_man.triangles)
    chest = coarse_man.vertices[np.linalg.norm(coarse_man.vertices - [0, -0.3, 1.1], axis=1).argmin()]
    inner = Mesh(coarse_man.vertices - 0.002 * normals, coarse_man.triangles)
    dressed = joined(coarse_man, inner, box(chest - 0.015, chest + 0.015))
    miss = misses(match(man, dressed), man, dressed.vertices)
    assert miss[len(normals) :].mean() < 0.6 and miss[-8:].max() < 3


@pytest.mark.parametrize("side", [1, -1], ids=["upper", "lower"])
@pytest.mark.slow
def test_a_piece_finds_its_place_and_is_found(man, coarse_man, side):
    kept = (side * (coarse_man.vertices[coarse_man.triangles, 2] - 0.95) > 0).all(axis=1)
    piece = only(coarse_man, kept)[0]
    assert misses(match(man, Mesh(3 * piece.vertices, piece.triangles)), man, piece.vertices).mean() < 1
    found, height = match(piece, man), side * (man.vertices[:, 2] - 0.95)
    assert misses(found, piece, man.vertices)[height > 0.05].mean() < 1.5
    assert found.confidence[height < -0.3].mean() < 0.2 < 0.6 < found.confidence[height > 0.1].mean()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_a_thing_that_the_network_never_saw_is_matched(seed):
    source, truth, target = chair(), chair(levels=2), chair(seat=0.55, back=0.42, levels=2)
    turned = Mesh(Rotation.random(random_state=seed).apply(target.vertices), target.triangles)
    assert misses(match(source, turned), source, truth.vertices).mean() < 2.5


@pytest.mark.slow
def test_a_person_on_a_chair_is_doubtful(man):
    assert match(chair(), man).doubtful


@pytest.mark.parametrize("mesh", [Mesh(np.eye(3), [[0, 1, 2]]), sheet(), sphere(2), box([0, 0, 0], [50, 1, 1])])
@pytest.mark.slow
def test_the_plainest_shapes_match_their_own_subdivision(mesh):
    finer = Mesh(*igl.upsample(mesh.vertices, mesh.triangles))
    assert misses(match(mesh, finer), mesh, finer.vertices).mean() < 2.5


def test_the_same_topology_is_copied_exactly(woman):
    found = match(woman, Mesh(woman.vertices * [1.3, 1, 0.8], woman.triangles))
    assert np.array_equal(found.carry(woman.vertices), woman.vertices)


@pytest.mark.slow
def test_the_same_topology_in_another_order_is_copied_exactly(woman):
    target, old = shuffled(Mesh(woman.vertices * [1.3, 1, 0.8], woman.triangles), np.random.default_rng(0))
    assert np.array_equal(match(woman, target).carry(woman.vertices), woman.vertices[old])


@pytest.mark.slow
def test_unrelated_soups_of_one_size_are_not_taken_for_copies(coarse_man):
    target = soup(shuffled(Mesh(coarse_man.vertices * [1.1, 1, 1], coarse_man.triangles), np.random.default_rng(0))[0])
    assert misses(match(soup(coarse_man), target), soup(coarse_man), target.vertices / [1.1, 1, 1]).max() < 1e-6


@pytest.mark.slow
def test_fingers_lips_and_lids_of_another_build_find_their_own(woman):
    """The target is warped far more than a finger is wide, and has another topology."""
    body = welded(woman)
    truth = coarser(Mesh(*igl.upsample(body.vertices, body.triangles)), 20_000)
    x, y, z = truth.vertices.T
    target = Mesh(truth.vertices * [1.2, 1.15, 0.85] + 0.012 * np.sin(9 * np.column_stack([z, x, y])), truth.triangles)
    found = match(woman, target)
    miss = np.linalg.norm(found.carry(woman.vertices) - truth.vertices, axis=1)
    hands, face = np.abs(x) > 0.88 * x.max(), (z > z.max() - 0.2) & (y < y[z > z.max() - 0.2].min() + 0.05)
    assert np.quantile(miss[hands], 0.95) < 0.005 and np.quantile(miss[face], 0.9) < 0.005 * LEEWAY


@pytest.mark.slow
def test_eyes_that_are_nearly_hidden_land_on_eyes(man, coarse_man):
    def with_eyes(body, levels):
        sunk = man.vertices[np.linalg.norm(man.vertices - [0, -0.3, 1.1], axis=1).argmin()] + [0, 0.011, 0]
        return joined(body, *(sphere(levels, 0.012, sunk + [x, 0, 0]) for x in (-0.02, 0.02)))

    source, target = with_eyes(man, 2), with_eyes(coarse_man, 3)
    found = match(source, Mesh(target.vertices * [1.1, 1, 0.95], target.triangles))
    eye = (found.corners[len(coarse_man.vertices) :, 0] - len(man.vertices)) // 162
    assert np.array_equal(eye, np.repeat([0, 1], 642))


@pytest.mark.slow
def test_a_hat_is_a_garment_and_a_small_person_between_the_legs_is_not(woman, coarse_man):
    top = woman.vertices[woman.vertices[:, 2].argmax()]
    ball = sphere(3, 0.115, top - [0, 0, 0.09])
    assert is_garment(woman, only(ball, ball.vertices[ball.triangles[:, 0], 2] > top[2] - 0.07)[0])
    assert not is_garment(woman, Mesh(coarse_man.vertices / 3, coarse_man.triangles))
    assert not is_garment(woman, Mesh(woman.vertices * [1.0036, 1.1351, 0.8932], woman.triangles))


@pytest.mark.slow
def test_the_core_never_imports_bpy_and_a_cpu_match_never_imports_torch():
    pytest.importorskip("torch")
    program = """
import importlib, pkgutil, sys, meshkin, meshkin.core
from shapes import sphere
meshkin.match(sphere(1), sphere(2), device="cpu")
assert "torch" not in sys.modules
for module in pkgutil.walk_packages(meshkin.core.__path__, "meshkin.core."):
    importlib.import_module(module.name)
assert "meshkin.core.training.train" in sys.modules and not {"bpy", "mathutils"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parent, timeout=300).returncode == 0
