"""Landmarks, excluded regions, symmetry, and what the match says of itself."""

import igl
import meshkin
import numpy as np
import pytest
from conftest import LEEWAY
from hypothesis import given
from hypothesis import strategies as st
from meshkin import Mesh, MeshkinError, SurfacePoint
from meshkin.core.analysis.surface import prepare_surface
from meshkin.core.analysis.symmetry import find_mirror
from meshkin.core.geometry.closest_points import closest_points, closest_within
from meshkin.core.geometry.primitives import area_vectors
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from shapes import box, chair, coarser, joined, misses, soup, sphere, tube, welded


def nearest(mesh, point):
    return int(np.linalg.norm(mesh.vertices - point, axis=1).argmin())


def surface_point(mesh, point):
    closest = closest_points(np.array([point], float), mesh.vertices, mesh.triangles)
    return SurfacePoint(int(closest.faces[0]), closest.barycentric[0])


def folded(found, source, target):
    """The share of the target's triangles that lie face down."""
    under = area_vectors(source.vertices, source.triangles)[found.faces[target.triangles]].sum(axis=1)
    return ((area_vectors(found.carry(source.vertices), target.triangles) * under).sum(axis=1) <= 0).mean()


@pytest.fixture(scope="module")
def body(woman):
    return coarser(welded(woman), 8000)


@pytest.fixture(scope="module")
def plain(woman, body):
    return meshkin.match(woman, body).carry(woman.vertices)


@pytest.mark.parametrize("shift", [0.02, 0.06])
@pytest.mark.slow
def test_a_click_that_is_off_moves_its_neighbourhood_smoothly_and_nothing_else(woman, body, plain, shift):
    vertex = nearest(body, [0.08, -0.3, 1.0])
    wanted = surface_point(woman, plain[vertex] + [0, 0, shift])
    found = meshkin.match(woman, body, [(wanted, vertex)])
    moved, distance = found.carry(woman.vertices) - plain, np.linalg.norm(body.vertices - body.vertices[vertex], axis=1)
    assert found.barycentric[vertex] == pytest.approx(wanted.barycentric) and found.confidence[vertex] == 1
    assert np.median(moved[distance.argsort()[1:4], 2]) > 0.3 * moved[vertex, 2]
    assert np.quantile(np.linalg.norm(moved[distance > 0.4], axis=1), 0.99) < 0.005
    assert folded(found, woman, body) < 0.01


@pytest.mark.slow
def test_the_map_passes_through_points_inside_faces():
    source, target = chair(), chair(seat=0.55, levels=2)
    on_source, on_target = surface_point(source, [0.3, 0.15, 0.5]), surface_point(target, [0.25, 0.2, 0.6])
    points = meshkin.match(source, target, [(on_source, on_target)]).carry(source.vertices)
    assert on_target.barycentric @ points[target.triangles[on_target.triangle]] == pytest.approx(
        [0.3, 0.15, 0.5], abs=1e-3
    )


@pytest.mark.slow
def test_a_landmark_on_a_split_vertex_holds_for_those_welded_to_it():
    source, target = sphere(2), soup(sphere(1))
    points = meshkin.match(source, target, [[7, 0]]).carry(source.vertices)
    assert (points[(target.vertices == target.vertices[0]).all(axis=1)] == source.vertices[7]).all()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_landmarks_choose_the_orientation(seed):
    source, target, rotation = sphere(3), sphere(4), Rotation.random(random_state=seed)
    truth = rotation.apply(target.vertices)
    found = meshkin.match(source, target, [(surface_point(source, truth[index]), index) for index in (0, 1, 30)])
    assert misses(found, source, truth).mean() < 2 * LEEWAY and not found.mirrored


@pytest.mark.slow
def test_one_landmark_turns_a_tube_end_for_end():
    source, target = tube(24, 20)[0], tube(30, 17)[0]
    found = meshkin.match(source, target, [[nearest(source, [1, 0, 4]), nearest(target, [1, 0, 0])]])
    assert found.carry(source.vertices)[:, 2] == pytest.approx(4 - target.vertices[:, 2], abs=0.25)


@pytest.mark.slow
def test_landmarks_from_left_to_right_mirror_the_match(woman, body):
    clicks = [body.vertices[:, 0].argmax(), body.vertices[:, 0].argmin(), nearest(body, [0.2, -0.2, 0])]
    found = meshkin.match(woman, body, [[nearest(woman, body.vertices[one] * [-1, 1, 1]), one] for one in clicks])
    assert found.mirrored and misses(found, woman, body.vertices * [-1, 1, 1]).mean() < 0.5


@pytest.mark.slow
def test_landmarks_overrule_the_network_on_which_limb_is_which(woman, body):
    """Hands to feet and feet to hands."""
    x, _, z = body.vertices.T
    hands, feet = [x.argmax(), x.argmin()], [np.where(side * x > 0, z, 9).argmin() for side in (1, -1)]
    pairs = [[nearest(woman, body.vertices[a]), b] for a, b in zip(hands + feet, feet + hands, strict=True)]
    points = meshkin.match(woman, body, pairs).carry(woman.vertices)
    assert (points[np.abs(x) > 0.42 * np.ptp(x), 2] < 0.45).mean() > 0.9
    assert (np.abs(points[z < 0.2, 0]) > 0.25).mean() > 0.9


@pytest.mark.parametrize(
    ("landmarks", "words"),
    [
        ([[0, 10**6]], "vertex 1000000"),
        ([[0.5, 1]], "whole"),
        ([0, 1], "shape"),
        ([[0, 1], [2, 1]], "two places"),
        ([[SurfacePoint(999, (1, 0, 0)), 1]], "triangle 999"),
        ([[SurfacePoint(0, (1, 1, -1)), 1]], "off triangle 0"),
        ([[SurfacePoint(0, (np.nan, 0, 1)), 1]], "off triangle 0"),
    ],
)
def test_bad_landmarks_are_refused(landmarks, words):
    with pytest.raises(MeshkinError, match=words):
        meshkin.match(sphere(1), sphere(2), landmarks)


@pytest.mark.slow
def test_excluded_regions_take_no_part():
    slab = box([-1, -1, -0.1], [1.5, 1.5, 0])
    source, target = joined(slab, chair(levels=1)), joined(box([0.5, 0, 0], [2, 0.4, 2]), chair(levels=2))
    found = meshkin.match(source, target, exclude_source=range(8), exclude_target=np.arange(len(target.vertices)) < 8)
    assert found.corners.min() >= 8 and np.array_equal(found.corners, source.triangles[found.faces])
    assert misses(found, source, target.vertices)[8:].mean() < 0.1 and not found.confidence[:8].any()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"exclude_source": [True, False]}, "each of its 42"),
        ({"exclude_target": range(162)}, "Every face"),
        ({"exclude_source": [3], "landmarks": [[3, 0]]}, "landmark lies in"),
    ],
)
def test_bad_exclusions_are_refused(options, words):
    with pytest.raises(MeshkinError, match=words):
        meshkin.match(sphere(1), sphere(2), **options)


def test_a_mirror_plane_is_found_however_the_mesh_is_turned_and_only_if_there_is_one(woman, man):
    rotation = Rotation.random(random_state=0)
    mirror = find_mirror(prepare_surface(Mesh(rotation.apply(woman.vertices), woman.triangles)), np.array([1.0, 0, 0]))
    assert abs(mirror.normal @ rotation.apply([1, 0, 0])) == pytest.approx(1, abs=1e-6)
    assert find_mirror(prepare_surface(man), np.array([1.0, 0, 0])) is None


@pytest.mark.slow
def test_symmetric_shapes_get_a_symmetric_match(woman):
    body = welded(woman)
    target = Mesh(*igl.upsample(body.vertices * [1.3, 1.2, 0.75], body.triangles))
    gaps, opposite = cKDTree(target.vertices).query(target.vertices * [-1, 1, 1])
    points = meshkin.match(woman, target).carry(woman.vertices)
    assert np.linalg.norm(points - points[opposite] * [-1, 1, 1], axis=1)[gaps < 1e-4].mean() < 2e-4


@pytest.mark.slow
def test_confidence_is_low_on_what_the_source_lacks_and_a_landmark_is_asked_for_there(woman, body):
    target = joined(body, box([-0.2, 0.05, 1.0], [0.2, 0.5, 1.35], 3))
    found, pack = meshkin.match(woman, target), np.arange(len(target.vertices)) >= len(body.vertices)
    assert found.confidence[pack].mean() < 0.75 * found.confidence[~pack].mean()
    assert np.linalg.norm(target.vertices[found.next_landmark] - [0, 0.25, 1.2]) < 0.4


@given(st.integers(0, 1000))
def test_the_closest_point_in_a_triangle_is_libigls(seed):
    rng = np.random.default_rng(seed)
    corners, points = rng.normal(size=(3, 3)), rng.normal(size=(30, 3))
    weights = closest_within(points, np.tile(corners, (30, 1, 1)))
    assert weights == pytest.approx(closest_points(points, corners, np.array([[0, 1, 2]])).barycentric, abs=1e-7)
