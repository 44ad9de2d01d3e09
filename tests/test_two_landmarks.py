"""What the filter's authors show from two points: unlike shapes, a flat figure, and a change of topology."""

import meshkin
import numpy as np
import pytest
from hard_shapes import hand_on_hip, silhouette, starfish
from meshkin import Mesh
from meshkin.core.geometry.primitives import area_vectors, half_edges
from meshkin.core.matching.special_cases.flat import inflate, is_flat_against_solid
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from shapes import misses, only, sheet, soup, sphere


def rotated(mesh, seed):
    return Mesh(Rotation.random(random_state=seed).apply(mesh.vertices), mesh.triangles)


def ends(source, target, side=1):
    """A hand, and the top of the head."""
    return [[(mesh.vertices @ way).argmax() for mesh in (source, target)] for way in ([side, 0, 0], [0, 0, 1])]


@pytest.mark.slow
def test_arms_of_very_different_lengths_find_each_other():
    (source, source_tips), (target, target_tips) = starfish([1] * 5, 0.25, 4), starfish([4, 3, 5, 2, 3], 0.15, 5)
    found = meshkin.match(source, rotated(target, 2), np.column_stack([source_tips, target_tips])[:2])
    tips = found.carry(source.vertices)[target_tips]
    assert np.linalg.norm(tips - source.vertices[source_tips], axis=1).max() < 0.05 * source.size()


@pytest.mark.parametrize(("seed", "with_landmarks"), [(0, True), (1, False), (2, False)])
@pytest.mark.slow
def test_a_flat_figure_in_any_plane_lands_on_the_front_of_a_solid_one(woman, seed, with_landmarks):
    figure = silhouette(woman)
    found = meshkin.match(woman, rotated(figure, seed), ends(woman, figure) if with_landmarks else None)
    assert np.linalg.norm((found.carry(woman.vertices) - figure.vertices)[:, ::2], axis=1).mean() < 0.04
    assert (area_vectors(woman.vertices, woman.triangles)[found.faces, 1] < 0).mean() > 0.8 and not found.doubtful


@pytest.mark.slow
def test_both_sides_of_a_solid_figure_land_on_a_flat_one(woman):
    figure = silhouette(woman)
    found = meshkin.match(rotated(figure, 3), woman, ends(figure, woman))
    assert np.array_equal(found.corners, figure.triangles[found.faces])
    assert np.linalg.norm((found.carry(figure.vertices) - woman.vertices)[:, ::2], axis=1).mean() < 0.05


def test_a_disc_is_blown_up_into_an_ellipsoid_even_if_it_is_in_pieces():
    square = sheet(81, 81)
    disc = only(square, np.linalg.norm(square.vertices[square.triangles].mean(axis=1) - [0.5, 0.5, 0], axis=1) < 0.5)[0]
    x, y, z = (inflate(soup(disc)).mesh.vertices - [0.5, 0.5, 0]).T
    inner = (np.hypot(x, y) < 0.4) & (z != 0)
    assert np.abs(z[inner]) == pytest.approx(0.6 * np.sqrt(0.25 - x[inner] ** 2 - y[inner] ** 2), abs=0.025)


def test_a_flat_sheet_is_not_blown_up_against_another_sheet():
    bowl = Mesh(sheet().vertices + np.outer(sheet().vertices[:, 0] ** 2, [0, 0, 0.5]), sheet().triangles)
    assert is_flat_against_solid(sheet(), sphere()) and not is_flat_against_solid(sheet(), bowl)


@pytest.mark.slow
def test_the_map_tears_only_where_a_hand_is_fused_to_a_hip(woman):
    fused, truth = hand_on_hip(woman)
    found, edges = meshkin.match(woman, fused, ends(woman, fused, -1)), half_edges(fused.triangles)
    join, tear = (
        fused.vertices[edges[np.linalg.norm(np.subtract(*points[edges.T]), axis=1) > 0.1]].mean(axis=1)
        for points in (truth, found.carry(woman.vertices))
    )
    assert len(tear) > len(join) / 3 and cKDTree(join).query(tear)[0].max() < 0.035
    assert np.median(misses(found, woman, truth)[truth[:, 0] > 0.48]) < 3
