"""Eyelids, lips, eyes and teeth, through matches that are as rough as real ones."""

import numpy as np
import pytest
from meshkin import Mesh
from meshkin.core.geometry.polygons import Polygons
from meshkin.core.options.transfer import PartMode
from meshkin.core.transfer.job import TransferJob, carry
from scipy.spatial.transform import Rotation
from shapes import joined, sheet, slit, sphere, true_match


def carried(source, target, points, keys, mode=PartMode.AUTO):
    polygons, modes = map(Polygons.of_triangles, (source, target)), np.full(len(target.vertices), mode)
    return carry(TransferJob(true_match(source, points), *polygons, modes, keys=keys)).keys


def upper_side(points):
    x, y, _ = points.T
    return np.interp(y, [0.5, 0.55, 0.85], [0, 1, 0]) * np.interp(np.abs(x - 0.5), [0.2, 0.3], [1, 0])


def test_a_lid_comes_straight_down_though_the_match_wobbles():
    source, (target, points) = slit(21, 0.1)[0], slit(41, 0.2)
    rough = points + np.outer(np.random.default_rng(0).normal(0, 0.02, len(points)), [1, 0, 0])
    [blink] = carried(source, target, rough, [np.outer(upper_side(source.vertices), [0, -0.1, 0])])
    lid = (np.abs(points[:, :2] - [0.5, 0.55]) < [0.15, 1e-6]).all(axis=1)
    assert blink[lid, 1] == pytest.approx(-0.2, abs=0.02) and np.abs(np.diff(blink[lid, 0])).max() < 0.01


@pytest.mark.parametrize("width", [0.01, 0.03])
def test_vertices_that_land_on_the_other_lip_move_with_their_own(width):
    source, (target, points) = slit(21, 0.002)[0], slit(41, 0.002)
    wrong = (np.abs(points[:, :2] - [0.5, 0.55]) < [width, 1e-6]).all(axis=1)
    landed = target.vertices - np.outer(wrong, [0, 0.002, 0])
    [lift] = carried(source, target, landed, [np.outer(upper_side(slit(21, 0.1)[1]), [0, 0.1, 0])])
    assert wrong.any() and lift[wrong, 1] == pytest.approx(0.1, abs=0.02)


def row_of_teeth(height, single):
    angles = np.linspace(-1.4, 1.4, 10 if single else 21)
    curve = np.column_stack([0.35 * np.sin(angles), -0.4 - 0.4 * np.cos(angles), np.full(len(angles), height)])
    if single:
        return joined(*(sphere(1, 0.05, centre) for centre in curve))
    return Mesh(np.vstack([curve + [0, 0, step] for step in (-0.05, 0, 0.05)]), sheet(21, 3).triangles)


def head(levels, single):
    """The mesh, and 0 for each vertex of its skin, 1 for the upper teeth and 2 for the lower."""
    parts = [sphere(levels), *([] if single is None else (row_of_teeth(z, single) for z in (0.06, -0.06)))]
    return joined(*parts), np.repeat(range(len(parts)), [len(part.vertices) for part in parts])


def jaw_and_smile(mesh, kind):
    x, y, z = mesh.vertices.T
    jaw = np.where(kind, kind == 2, np.clip(-20 * z, 0, 1) * (y < 0.3))
    smile = (kind == 0) * x * np.exp(-((z / 0.3) ** 2)) * (y < 0)
    return [np.outer(jaw, [0, 0, -0.3]), np.outer(smile, [0.2, 0, 0])]


@pytest.mark.parametrize("target_teeth", [True, False], ids=["single teeth", "arches"])
@pytest.mark.parametrize("source_teeth", [True, False, None], ids=["from single teeth", "from arches", "from none"])
def test_lower_teeth_go_with_the_jaw_and_no_tooth_with_the_lips(source_teeth, target_teeth):
    (source, own), (target, kind) = head(4, source_teeth), head(3, target_teeth)
    landed = target.vertices + (kind > 0)[:, None] * [0, -0.1, -0.1]  # the upper teeth on the lower lip
    jaw, smile = carried(source, target, landed, jaw_and_smile(source, own))
    assert jaw[kind > 0] == pytest.approx(np.outer(kind[kind > 0] == 2, [0, 0, -0.3]), abs=0.02)
    assert smile[kind > 0] == pytest.approx(0, abs=0.005) and np.abs(smile).max() > 0.1


def test_marked_teeth_do_as_they_are_told():
    (source, own), (target, kind) = head(4, None), head(3, True)
    smile = carried(source, target, target.vertices, jaw_and_smile(source, own), PartMode.MATCH)[1]
    assert np.abs(smile[kind > 0]).max() > 0.05


def test_an_eye_looks_the_same_way_though_the_match_has_twisted_it():
    centre, look = np.array([0, -0.8, 0]), Rotation.from_rotvec([0, 0, 0.5])
    source, target = (joined(sphere(3), sphere(2, radius, centre)) for radius in (0.12, 0.15))
    eye, key, points = slice(-162, None), np.zeros_like(source.vertices), source.vertices.copy()
    spokes = source.vertices[eye] - centre
    key[eye], points[eye] = look.apply(spokes) - spokes, Rotation.from_rotvec([0, 0.5, 0]).apply(spokes) + centre
    [turned] = carried(source, target, points, [key])
    assert turned[eye] == pytest.approx(1.25 * key[eye], abs=0.01)
