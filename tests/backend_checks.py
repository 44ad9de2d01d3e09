"""Hold a torch device to numpy's results. Plain functions, which pytest and `make gpu-check` both run."""

from functools import cache
from pathlib import Path

import numpy as np
from meshkin import Mesh
from meshkin.core.analysis.network.model import shipped_model
from meshkin.core.analysis.shape import analyse
from meshkin.core.geometry.landmarks import check_landmarks
from meshkin.core.matching.fmnet.functional_map import functional_map, soft_correspondence
from meshkin.core.matching.pipeline import match
from meshkin.core.matching.pmf.assignment import assign
from meshkin.core.matching.shape_pair import ShapePair
from meshkin.core.runtime.backend import Backend, to_numpy
from scipy.optimize import linear_sum_assignment

NUMPY = Backend()


@cache
def meshes():
    """The demo's target, and a squat copy of it. Read with numpy alone, as a borrowed GPU machine may have no more."""
    header, body = (Path(__file__).parents[1] / "demo" / "target.ply").read_bytes().split(b"end_header\n")
    count = int(header.split(b"element vertex ")[1].split()[0])
    vertices = np.frombuffer(body, "<f4", 3 * count).reshape(-1, 3)
    triangles = np.frombuffer(body, [("corners", "u1"), ("vertices", "<i4", 3)], offset=12 * count)["vertices"]
    return Mesh(vertices, triangles), Mesh(vertices * [1.15, 1.1, 0.85], triangles)


@cache
def shapes(backend):
    return [analyse(mesh, shipped_model(), backend) for mesh in meshes()]


def assert_on(array, backend):
    assert array.device.type == backend.torch_device, f"the result left the device, for {array.device}"


def check_network(backend):
    expected, found = (shapes(one)[0].descriptors.values for one in (NUMPY, backend))
    assert_on(found, backend)
    np.testing.assert_allclose(to_numpy(found), expected, atol=2e-3)


def check_functional_map(backend):
    def soft(source, target):
        spectra = source.spectrum, target.spectrum
        features = source.descriptors.values, target.descriptors.values
        return soft_correspondence(*spectra, functional_map(*spectra, *features))

    found = soft(*shapes(backend))
    assert_on(found, backend)
    np.testing.assert_allclose(to_numpy(found), soft(*shapes(NUMPY)), atol=1e-3)


def check_assignment(backend):
    source, target = (shape.descriptors.values for shape in shapes(NUMPY))
    scores = target @ source.T
    columns = assign(backend.put(scores))
    assert_on(columns, backend)
    columns = to_numpy(columns)
    assert sorted(columns) == list(range(len(scores)))
    best = scores[linear_sum_assignment(scores, maximize=True)].mean()
    assert scores[np.arange(len(scores)), columns].mean() >= best - 1e-4 * np.ptp(scores)


def check_whole_match(backend):
    source, target = meshes()
    landmarks = check_landmarks([[0, 0]], source, target)
    expected, found = (match(ShapePair(*shapes(one), landmarks)).carry(source.vertices) for one in (NUMPY, backend))
    assert np.linalg.norm(expected - found, axis=1).mean() < 1e-3 * source.size()
    assert np.linalg.norm(found - source.vertices, axis=1).mean() < 0.01 * source.size()


CHECKS = [check_network, check_functional_map, check_assignment, check_whole_match]
