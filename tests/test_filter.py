"""The product manifold filter as a function and as a command."""

from functools import cache

import meshkin
import numpy as np
import pytest
from commands import here, write_obj
from hypothesis import given
from hypothesis import strategies as st
from manual import samples_of
from meshkin import Bijection, Mesh, MeshkinError
from meshkin.core.analysis.proxy import farthest_points, make_proxy
from meshkin.core.analysis.surface import prepare_surface
from meshkin.core.geometry.heat_method import geodesic_distances
from meshkin.core.geometry.primitives import unit
from meshkin.core.geometry.sampling import sample_evenly
from meshkin.core.geometry.spectrum import Spectrum
from meshkin.core.geometry.surface_points import SurfacePoints
from meshkin.core.matching.pmf import kernels
from meshkin.core.matching.pmf.assignment import assign_sparse
from meshkin.core.matching.pmf.filter import filter_plan
from meshkin.core.matching.pmf.projections import ExactBijection
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation
from shapes import only, sphere

BALL = sphere(4)
EGG = Mesh(BALL.vertices * [1, 0.7, 1.6], BALL.triangles)
TURNED = Mesh(Rotation.random(random_state=0).apply(EGG.vertices), EGG.triangles)
COUNT = len(EGG.vertices)
TWENTY = np.column_stack([farthest_points(EGG.vertices, 20)] * 2)
NOISY = np.where(np.arange(COUNT) % 3, np.random.default_rng(0).integers(COUNT, size=COUNT), np.arange(COUNT))
BASIS = np.column_stack([np.ones(COUNT), BALL.vertices, BALL.vertices * np.roll(BALL.vertices, 1, axis=1)])


def error(found, target=TURNED, truth=EGG.vertices):
    wanted = SurfacePoints(target.triangles, found.target_faces, found.target_barycentric).interpolate(truth)
    return 100 * np.linalg.norm(found.points(EGG, target)[0] - wanted, axis=1) / EGG.size()


@cache
def proxy():
    return make_proxy(prepare_surface(BALL).outer)


def exact_rounds(source, target, count, plan, affinity):
    """The bijection and its energy after each round."""
    projection, rounds = ExactBijection(affinity), []

    def record(kernel, plan):
        rounds.append((plan, projection.energy(kernel, plan)))

    filter_plan(plan, [kernels.ProductKernel(source, target)] * count, projection, record)
    return rounds


def random_spectrum(rng, count):
    return Spectrum(np.ones(count), np.sort(rng.uniform(0, 300, 12)), rng.normal(size=(count, 12)))


@pytest.mark.parametrize(
    "start",
    [
        {"landmarks": TWENTY},
        {"landmarks": TWENTY, "kernel": "gaussian"},
        {"landmarks": TWENTY, "device": "torch-cpu", "times": [1e-2, 3e-3, 1e-3]},
        {"point_map": NOISY},
        {"soft_map": sparse.eye_array(COUNT).tocsr()[NOISY] + sparse.eye_array(COUNT)},
        {"functional_map": (-np.eye(7)[:6], BASIS, -BASIS[:, :6])},
        {"descriptors": (BALL.vertices, BALL.vertices)},
    ],
    ids=lambda start: "-".join(start),
)
@pytest.mark.slow
def test_every_kind_of_start_ends_in_the_true_bijection(start):
    if "device" in start:
        pytest.importorskip("torch")
    found = meshkin.filter_map(EGG, TURNED, samples=500, **start)
    assert [len(np.unique(points, axis=0)) for points in found.points(EGG, TURNED)] == [500, 500]
    assert error(found).mean() < 3.5
    assert 100 * np.linalg.norm(EGG.vertices[found.point_map] - EGG.vertices, axis=1).mean() / EGG.size() < 4


@pytest.mark.parametrize("kernel", ["heat", "gaussian"])
@pytest.mark.slow
def test_coarse_to_fine_is_a_bijection_with_no_stray_point(kernel):
    found = meshkin.filter_map(EGG, TURNED, TWENTY, samples=5000, kernel=kernel, times=[1e-2, 3e-3, 1e-3, 5e-4])
    assert [len(np.unique(points, axis=0)) for points in found.points(EGG, TURNED)] == [5000, 5000]
    assert error(found).mean() < 2 and error(found).max() < 6


def test_with_slack_a_piece_covers_its_own_part_alone():
    piece, old = only(TURNED, EGG.vertices[EGG.triangles[:, 0], 2] > 0)
    points = farthest_points(piece.vertices, 12)
    found = meshkin.filter_map(EGG, piece, np.column_stack([old[points], points]), samples=1200, slack=0.5)
    assert error(found, piece, EGG.vertices[old]).mean() < 3.5


@given(st.integers(0, 1000), st.integers(0, 10), st.floats(1e-4, 3e-2))
def test_the_energy_never_falls_with_a_fixed_kernel(seed, spare, time):
    rng = np.random.default_rng(seed)
    source, target = (kernels.even_heat(random_spectrum(rng, count), time) for count in (40 + spare, 40))
    plan, affinity = rng.random((40, 40 + spare)), 0.1 * rng.random((40, 40 + spare))
    rounds = exact_rounds(source, target, 8, plan, affinity)
    assert (np.diff([energy for _, energy in rounds]) > -1e-9).all()
    chosen = rounds[-1][0]
    blurred = target.left @ target.right.T @ chosen @ source.left @ source.right.T
    assert rounds[-1][1] == pytest.approx((chosen * (blurred + 2 * affinity)).sum() / 40)


@given(st.integers(0, 1000))
def test_low_rank_kernels_give_the_same_bijections_as_dense_ones(seed):
    rng = np.random.default_rng(seed)
    low = [kernels.even_heat(random_spectrum(rng, 30), 2e-3) for _ in range(2)]
    dense, plan = [kernels.Kernel(one.left @ one.right.T) for one in low], rng.random((30, 30))
    runs = [exact_rounds(*pair, 3, plan, 0 * plan) for pair in (low, dense)]
    for (found, energy), (expected, same) in zip(*runs, strict=True):
        assert np.array_equal(found, expected) and energy == pytest.approx(same)


@given(st.integers(0, 1000), st.integers(0, 5))
def test_the_sparse_assignment_is_the_dense_one_and_is_complete_with_too_few_candidates(seed, spare):
    scores = np.random.default_rng(seed).integers(-9, 9, (20, 20 + spare)).astype(float)
    rows, columns = np.indices(scores.shape).reshape(2, -1)
    found = assign_sparse(rows, columns, scores.ravel(), scores.shape)
    assert scores[np.arange(20), found].sum() == scores[linear_sum_assignment(scores, maximize=True)].sum()
    assert len(set(assign_sparse(rows[::7], columns[::7] % 3, scores.ravel()[::7], scores.shape))) == 20


def test_the_heat_method_gives_great_circles():
    directions = unit(proxy().coarse.points)
    errors = geodesic_distances(proxy().coarse) - np.arccos((directions @ directions.T).clip(-1, 1)) / np.sqrt(
        4 * np.pi
    )
    assert np.abs(errors).mean() < 0.005 and np.abs(errors).max() < 0.03


@given(st.integers(50, 1300))
def test_samples_are_distinct_and_even(count):
    samples = sample_evenly(proxy().outer, count, proxy().coarsest_of[proxy().coarse_of])
    assert len(set(samples.fine)) == count and np.array_equal(samples.sample_of[samples.fine], np.arange(count))
    assert np.linalg.norm(samples.clusters.points.mean(axis=0)) < 0.25 / count**0.5


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"samples": 10**6}, "100,000"),
        ({"slack": 1}, "slack"),
        ({"kernel": "box"}, "'box'"),
        ({"times": []}, "times"),
        ({"point_map": np.full(COUNT, COUNT)}, "point map"),
        ({"soft_map": np.ones((3, 3))}, "soft map"),
        ({"functional_map": (np.eye(3), BASIS, BASIS)}, "functional map"),
        ({"descriptors": (BASIS, BASIS[:, :2])}, "Descriptors"),
    ],
)
def test_bad_input_is_refused(options, words):
    with pytest.raises(MeshkinError, match=words):
        meshkin.filter_map(EGG, TURNED, **{"samples": 50} | options)


def test_the_command_reads_other_programs_maps_and_writes_a_bijection_or_a_list(tmp_path):
    pair = write_obj(tmp_path / "a.obj", EGG), write_obj(tmp_path / "b.obj", TURNED), "--samples", 300
    np.savetxt(tmp_path / "noisy.txt", NOISY, "%d")
    np.savez(tmp_path / "c.npz", C=np.eye(7), source_basis=BASIS, target_basis=BASIS)
    assert here("filter", *pair, "--point-map", tmp_path / "noisy.txt", "-o", tmp_path / "out.npz")[0] == 0
    assert error(Bijection.load(tmp_path / "out.npz")).mean() < 4.5
    assert here("filter", *pair, "--functional-map", tmp_path / "c.npz", "-o", tmp_path / "out.txt")[0] == 0
    assert np.linalg.norm(EGG.vertices[np.loadtxt(tmp_path / "out.txt", int)] - EGG.vertices, axis=1).mean() < 0.25
    status, _, message = here("filter", *pair, "--descriptors", tmp_path / "c.npz", "-o", tmp_path / "none.npz")
    assert status == 1 and "c.npz" in message and not (tmp_path / "none.npz").exists()


def test_the_manuals_sample_runs():
    names = {}
    exec(samples_of("python.md")[1], names)
    assert np.linalg.norm(names["on_source"] * [1, 1, 1.3] - names["on_target"], axis=1).mean() < 0.25
