"""Dense meshes, and the use of several cores."""

import threading

import igl
import meshkin
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from meshkin import Mesh, MeshkinError
from meshkin.core.geometry import decimation
from meshkin.core.geometry.boundaries import boundary_edges
from meshkin.core.geometry.closest_points import at_vertices, closest_points
from meshkin.core.geometry.primitives import area_vectors, best_by, half_edges, in_chunks, unique_edges
from meshkin.core.geometry.rotations import nearest_rotations
from meshkin.core.matching.special_cases.dense import to_full_meshes
from meshkin.core.runtime import threads
from shapes import chair, joined, misses, sheet, soup, sphere, true_match, welded
from threadpoolctl import threadpool_info, threadpool_limits


@pytest.mark.slow
def test_a_dense_pair_is_matched_to_its_own_vertices_and_through_a_landmark(woman):
    body = welded(woman)
    source = Mesh(*igl.upsample(body.vertices, body.triangles, 2))
    truth, triangles = igl.upsample(body.vertices, body.triangles[1:], 2)
    target, vertex = Mesh(truth * [1.1, 1.05, 0.9], triangles), 5000
    assert len(target.vertices) > 3 * decimation.DENSE
    found = meshkin.match(source, target, [[vertex, vertex]])
    assert np.array_equal(found.corners, source.triangles[found.faces])
    assert misses(found, source, truth).mean() < 0.35 and misses(found, source, truth)[vertex] < 1e-6
    under = area_vectors(source.vertices, source.triangles)[found.faces[triangles]].sum(axis=1)
    folded = (area_vectors(found.carry(source.vertices), triangles) * under).sum(axis=1) <= 0
    assert np.average(folded, weights=np.linalg.norm(area_vectors(truth, triangles), axis=1)) < 0.005


def test_a_soup_is_welded_as_it_is_decimated_and_gains_no_border():
    light = decimation.decimate(soup(sphere(6))).mesh
    assert len(light.vertices) < decimation.DENSE and not len(boundary_edges(light.triangles))
    assert np.linalg.norm(light.vertices, axis=1) == pytest.approx(1, abs=1e-3)


def test_an_open_border_stays_where_it_is():
    assert decimation.decimate(sheet(400, 400)).mesh.size() == pytest.approx(1, abs=1e-3)


@pytest.mark.slow
def test_a_true_match_stays_true_through_the_light_meshes_even_on_sheets_that_touch():
    lower = sheet(260, 260)
    layers = joined(lower, Mesh(lower.vertices + [0.3, 0.2, 0], lower.triangles))
    light = decimation.decimate(layers)
    count, points = len(light.mesh.vertices), at_vertices(light.mesh, np.arange(len(light.mesh.vertices)))
    same = meshkin.Correspondence.at(points, light.mesh, np.ones(count), quality=1.0)
    found = to_full_meshes(same, light, light)
    assert found.next_landmark == -1
    assert misses(found, layers, layers.vertices).max() < 1
    assert (
        (found.corners[:, 0] < len(lower.vertices)) == (np.arange(len(layers.vertices)) < len(lower.vertices))
    ).all()


@pytest.mark.slow
def test_a_light_target_lands_on_a_dense_sources_nearest_triangles():
    source, target = decimation.decimate(sphere(7)), sphere(1)
    found = to_full_meshes(true_match(source.mesh, target.vertices), source, decimation.decimate(target))
    wanted = closest_points(target.vertices, source.full.vertices, source.full.triangles).interpolate(
        source.full.vertices
    )
    assert found.carry(source.full.vertices) == pytest.approx(wanted, abs=1e-3)


@pytest.mark.slow
def test_the_match_is_the_same_on_any_number_of_cores_and_blas_gets_its_threads_back():
    results = []
    for count in (1, 4):
        with threadpool_limits(count, "blas"):
            before = threadpool_info()
            results.append(meshkin.match(chair(), chair(seat=0.55, levels=1)).barycentric)
            assert threadpool_info() == before
    assert np.array_equal(*results)


def test_work_is_shared_out_in_order_and_its_error_comes_through():
    def fail(_):
        raise MeshkinError("no")

    meeting = threading.Barrier(2, timeout=30)
    with threadpool_limits(4, "blas"), threads.all_cores():
        assert threads.each(lambda one: (meeting.wait() * 0 + one, threads.cores()), [1, 2]) == [(1, 2), (2, 2)]
        with pytest.raises(MeshkinError):
            threads.each(fail, range(3))
    assert threads.cores() == 1


@given(st.integers(0, 1000), st.integers(0, 3))
def test_nearest_rotations_are_the_svds_at_any_rank(seed, rank):
    matrices = np.random.default_rng(seed).normal(size=(50, 3, 3)) * (np.arange(3) < rank)
    found, values = nearest_rotations(matrices), np.linalg.svd(matrices, compute_uv=False)
    values[:, 2] *= np.sign(np.linalg.det(matrices))
    assert found @ found.swapaxes(1, 2) == pytest.approx(np.tile(np.eye(3), (50, 1, 1)), abs=1e-6)
    assert (found * matrices).sum(axis=(1, 2)) == pytest.approx(values.sum(axis=1))


@given(st.integers(0, 1000))
def test_the_quick_helpers_agree_with_sorting(seed):
    rng = np.random.default_rng(seed)
    triangles, labels, scores = (
        rng.integers(12, size=(seed % 30, 3)),
        rng.integers(9, size=40),
        rng.integers(4, size=40),
    )
    edge = unique_edges(half_edges(triangles))[1]
    assert np.array_equal(boundary_edges(triangles), np.flatnonzero(np.bincount(edge)[edge] == 1))
    assert best_by(labels, scores).tolist() == [
        np.where(labels == one, scores, -1).argmax() for one in np.unique(labels)
    ]
    rows = np.arange(50 * seed)
    assert np.array_equal(in_chunks(np.add, rows, rows), 2 * rows)
