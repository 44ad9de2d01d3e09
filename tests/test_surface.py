import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from meshkin import Mesh, MeshkinError
from meshkin.core.analysis.proxy import COARSE_CLUSTERS, make_proxy
from meshkin.core.analysis.surface import prepare_surface
from meshkin.core.geometry.closest_points import Finder
from meshkin.core.geometry.edge_splitting import split_long_edges
from meshkin.core.geometry.primitives import area_vectors, areas, components, half_edges, unique_edges, unit
from meshkin.core.geometry.spectrum import gradients
from meshkin.core.geometry.welding import weld
from shapes import box, joined, sheet, soup, sphere


def proxy_of(mesh):
    return make_proxy(prepare_surface(mesh).outer)


@pytest.mark.parametrize("mesh", [sphere(3), sphere(6), soup(sphere(3))], ids=["coarse", "dense", "soup"])
def test_the_proxy_has_the_spheres_spectrum(mesh):
    proxy = proxy_of(mesh)
    degrees = np.repeat(np.arange(5), 2 * np.arange(5) + 1)
    assert proxy.eigenvalues[:25] == pytest.approx(4 * np.pi * degrees * (degrees + 1), rel=0.1, abs=1e-6)
    assert (proxy.basis.T * proxy.coarse.areas) @ proxy.basis == pytest.approx(np.eye(proxy.basis.shape[1]), abs=1e-6)


def test_two_triangles_give_a_whole_proxy_with_the_squares_spectrum():
    proxy = proxy_of(sheet(2, 2))
    assert len(proxy.coarse) == COARSE_CLUSTERS
    assert proxy.eigenvalues[1:4] == pytest.approx(np.pi**2 * np.array([1, 1, 2]), rel=0.1)


def test_gradients_of_x_and_y_are_right_handed():
    clusters = proxy_of(sheet()).coarse
    (xu, yu), (xv, yv) = gradients(clusters, clusters.points[:, :2]).transpose(0, 2, 1)
    assert np.median((xu * yv - xv * yu) * clusters.normals[:, 2]) == pytest.approx(1, abs=0.2)


@given(st.integers(0, 1000), st.floats(0.15, 1))
def test_splitting_keeps_the_surface_and_leaves_no_crack(seed, longest):
    ball = sphere(1)
    vertices = ball.vertices * np.random.default_rng(seed).uniform(0.05, 2, 3)
    points, triangles, parents = split_long_edges(vertices, ball.triangles, longest)
    edges, edge = unique_edges(half_edges(triangles))
    assert np.linalg.norm(np.subtract(*points[edges.T]), axis=1).max() <= longest
    assert (np.bincount(edge) == 2).all()
    assert np.bincount(parents, areas(points, triangles)) == pytest.approx(areas(vertices, ball.triangles))


def test_split_vertices_are_welded_but_touching_shells_are_not():
    ball = sphere(2)
    assert len(np.unique(weld(soup(ball).vertices, soup(ball).triangles))) == len(ball.vertices)
    pair = joined(box([0, 0, 0], [1, 1, 1]), box([1, 0, 0], [2, 1, 1]))
    assert len(np.unique(weld(pair.vertices, pair.triangles))) == 16


@pytest.mark.parametrize("share", [0.3, 1.0])
def test_winding_is_turned_outwards(share):
    ball = sphere(3)
    flipped = np.random.default_rng(0).random((len(ball.triangles), 1)) < share
    surface = prepare_surface(Mesh(ball.vertices, np.where(flipped, ball.triangles[:, ::-1], ball.triangles)))
    outward = (area_vectors(surface.vertices, surface.triangles) * surface.vertices[surface.triangles[:, 0]]).sum(1)
    assert (outward > 0).all()


def test_an_inner_layer_is_hidden_and_follows_what_covers_it():
    surface = prepare_surface(joined(sphere(3), sphere(3, 0.9)))
    radii = np.linalg.norm(surface.fine.points, axis=1) * surface.size
    assert np.array_equal(surface.visible, radii > 0.95)
    assert (
        np.linalg.norm(surface.outer.points[surface.outer_of] - surface.fine.points, axis=1).max() * surface.size < 0.2
    )


@pytest.mark.slow
def test_a_wire_is_not_split_without_bound():
    assert len(prepare_surface(box([0, 0, 0], [1000, 0.01, 0.01])).triangles) < 1_500_000


def test_hundreds_of_loose_parts_become_one_outer_surface():
    centres = np.random.default_rng(0).uniform(0, 20, (300, 3))
    outer = prepare_surface(joined(*(sphere(1, 0.3, centre) for centre in centres))).outer
    assert not components(outer.edges, len(outer)).any()


@pytest.mark.parametrize(
    ("vertices", "triangles", "words"),
    [
        (np.eye(3), [], "no faces"),
        (np.eye(3)[:, :2], [[0, 1, 2]], r"\(n, 3\)"),
        (np.eye(4)[:, :3], [[0, 1, 2, 3]], "Triangulate"),
        (np.eye(3), [[0, 1, 2.0]], "whole numbers"),
        (np.eye(3), [[0, 1, 3]], "vertex 3"),
        (np.eye(3), [[0, 1, -1]], "vertex -1"),
        (np.eye(3), [[0, 1, 2], [0, 1]], "rectangular"),
        ([[0, 0, 0], [1, 0, 0], [0, np.nan, 0]], [[0, 1, 2]], "vertex 2"),
        ([[0, 0, 0], [1, 0, 0], [2, 0, 0]], [[0, 1, 2]], "no area"),
    ],
)
def test_a_bad_mesh_is_refused_by_name(vertices, triangles, words):
    with pytest.raises(MeshkinError, match=f"Hero.*{words}"):
        Mesh(vertices, triangles, "Hero")


@pytest.mark.parametrize("radius", [1e-4, 1, 1e3])
def test_a_ray_hits_however_small_the_triangles_are(radius):
    ball, directions = sphere(4, radius), unit(np.random.default_rng(0).normal(size=(50, 3)))
    points = Finder(ball.vertices, ball.triangles).hits(3 * radius * directions, -directions).interpolate(ball.vertices)
    assert points / radius == pytest.approx(directions, abs=0.01)
