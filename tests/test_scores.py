"""Index lists, scores against .vts truth, and the picture of a match."""

import json

import numpy as np
import pytest
from commands import egg, here, write_obj
from hypothesis import given
from hypothesis import strategies as st
from meshkin import Mesh
from meshkin.core.checks.geodesic_error import geodesic_errors
from meshkin.core.checks.preview import PAPER, draw_match
from meshkin.core.geometry.primitives import adjacency, half_edges, unique_edges
from PIL import Image
from scipy.sparse.csgraph import floyd_warshall
from shapes import joined, sheet, soup, sphere, true_match


@pytest.fixture
def benchmark(tmp_path):
    """Two sheets with the same numbering. The truth sends half of its points one tenth of the way along."""
    write_obj(tmp_path / "a.obj", sheet()), write_obj(tmp_path / "b.obj", Mesh(sheet().vertices * 2, sheet().triangles))
    (tmp_path / "a.vts").write_text("1\n13\n26\n38\n")
    (tmp_path / "b.vts").write_bytes(b"\xef\xbb\xbf1.0e+00\r\n13\r\n25\r\n37")
    assert here("match", tmp_path / "a.obj", tmp_path / "b.obj", "-o", tmp_path / "map.npz")[0] == 0
    return tmp_path


def test_a_map_finds_its_meshes_and_is_scored(benchmark):
    status, out, _ = here("evaluate", benchmark / "map.npz", "--meshes", benchmark, "--json")
    [score] = json.loads(out)["maps"]
    assert (status, score["source"], score["target"], score["within_5"]) == (0, "a", "b", 0.5)
    assert json.loads(out)["error"] == pytest.approx(5)


@pytest.mark.parametrize("first", [0, 1])
def test_an_exported_list_scores_the_same(benchmark, first):
    assert here("export", benchmark / "map.npz", "-o", benchmark / "map.txt", "--first", first)[0] == 0
    assert np.array_equal(np.loadtxt(benchmark / "map.txt", int), np.arange(121) + first)
    meshes = "--source", benchmark / "a.obj", "--target", benchmark / "b.obj"
    assert "5.00  mean of 1" in here("evaluate", benchmark / "map.txt", *meshes, "--first", first)[1]
    assert "names vertex" in here("evaluate", benchmark / "map.txt", *meshes, "--first", 1 - first)[2]


@pytest.mark.parametrize(
    ("text", "words"), [("", "empty"), ("0\n1\n2\n3", "vertex 0"), ("1\n2", "must pair"), ("1,5\n", "not a list")]
)
def test_bad_truth_is_named(benchmark, text, words):
    (benchmark / "a.vts").write_text(text)
    status, _, error = here("evaluate", benchmark / "map.npz", "--meshes", benchmark)
    assert (status, error.count("\n")) == (1, 1) and "a.vts" in error and words in error


def test_a_map_is_not_scored_the_wrong_way_round(benchmark):
    meshes = "--source", benchmark / "b.obj", "--target", benchmark / "a.obj"
    assert "is not the source" in here("evaluate", benchmark / "map.npz", *meshes)[2]


@given(st.integers(0, 2**32))
def test_misses_are_the_shortest_paths_also_across_seams(seed):
    mesh, (first, second) = egg(seed), np.random.default_rng(seed).integers(egg().triangles.size, size=(2, 30))
    edges = unique_edges(half_edges(mesh.triangles))[0]
    paths = floyd_warshall(adjacency(edges, 162, np.linalg.norm(np.subtract(*mesh.vertices[edges.T]), axis=1)))
    expected = 100 * paths[mesh.triangles.ravel()[first], mesh.triangles.ravel()[second]] / mesh.size()
    assert geodesic_errors(soup(mesh), first, second) == pytest.approx(expected)


def test_a_miss_between_loose_parts_is_the_straight_line():
    mesh = joined(sphere(1), sphere(1, centre=(5, 0, 0)))
    assert geodesic_errors(mesh, np.array([0]), np.array([42])) == pytest.approx(500 / mesh.size())


def test_a_picture_gives_matched_places_the_same_colour():
    ball = sphere(3)
    pictures = [
        np.split(draw_match(true_match(ball, points, confidence), ball, ball, 64).astype(int), 3, axis=1)
        for points, confidence in ((ball.vertices, 1), (-ball.vertices, 0))
    ]
    (source, right, sure), (_, wrong, unsure) = pictures
    assert np.abs(source - right).mean() < 0.5 < 20 < np.abs(source - wrong).mean()
    assert (sure[32, 32].argmax(), unsure[32, 32].argmax(), tuple(sure[0, 0])) == (2, 0, PAPER)


@pytest.mark.slow
def test_match_draws_a_preview(tmp_path):
    files = write_obj(tmp_path / "a.obj", egg()), write_obj(tmp_path / "b.obj", egg(1))
    assert here("match", *files, "-o", tmp_path / "map.npz", "--preview", tmp_path / "look.PNG")[0] == 0
    assert (np.array(Image.open(tmp_path / "look.PNG")) != PAPER).any(axis=2).mean() > 0.25
