"""The faults of a coarse map, on maps whose faults are known."""

from dataclasses import replace

import numpy as np
import pytest
from meshkin.core.analysis.network.model import shipped_model
from meshkin.core.analysis.shape import analyse
from meshkin.core.geometry.landmarks import check_landmarks
from meshkin.core.matching.initialisation.landmarks import LandmarkDistances
from meshkin.core.matching.score import TRUST_POWER, measure_faults, score_map
from meshkin.core.matching.shape_pair import ShapePair
from meshkin.core.runtime.backend import Backend
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation


@pytest.fixture(scope="module")
def pair(woman):
    shape, hand = analyse(woman, shipped_model(), Backend()), woman.vertices[:, 0].argmax()
    return ShapePair(shape, shape, check_landmarks([[hand, hand]], woman, woman))


def plan_to(pair, move):
    """The plan that sends each cluster to the one that is nearest to where `move` takes it."""
    coarse = pair.source.proxy.coarse
    return np.eye(len(coarse))[cKDTree(coarse.points).query(move(coarse.points))[1]] * coarse.areas[:, None]


def judge(measure, pair, plan):
    return measure(pair, plan, LandmarkDistances(*pair.shapes, pair.landmarks))


def test_the_identity_has_no_fault_but_the_networks_doubt(pair):
    faults = judge(measure_faults, pair, plan_to(pair, lambda points: points))
    doubt = 1 - pair.source.descriptors.certainty ** (2 * TRUST_POWER)
    assert faults == pytest.approx((0, doubt, 0, 0, 0, 0), abs=2e-3)


def test_a_rigid_motion_of_the_target_is_a_rotation_and_nothing_else(pair):
    rotation, proxy = Rotation.from_euler("z", 20, degrees=True), pair.target.proxy
    coarse = replace(
        proxy.coarse, points=rotation.apply(proxy.coarse.points) + 1, normals=rotation.apply(proxy.coarse.normals)
    )
    moved, plan = replace(pair, target=replace(pair.target, proxy=replace(proxy, coarse=coarse))), np.diag(coarse.areas)
    expected = judge(measure_faults, pair, plan)._replace(rotation=0.5)  # half of the angle at which it is whole
    assert judge(measure_faults, moved, plan) == pytest.approx(expected, abs=2e-3)


def test_each_wrong_map_has_its_own_fault_and_a_lower_score(pair):
    areas, points = pair.source.proxy.coarse.areas, pair.source.proxy.coarse.points
    wrong = {
        "discontinuity": plan_to(pair, np.random.default_rng(0).permutation),
        "landmark_distortion": plan_to(pair, lambda points: points * [-1, 1, 1]),
        "disagreement": plan_to(pair, lambda points: points * [-1, 1, -1]),
        "uncovered": plan_to(pair, lambda points: np.column_stack([np.abs(points[:, 0]), points[:, 1:]])),
    }
    best = judge(score_map, pair, np.diag(areas))
    for fault, plan in wrong.items():
        assert getattr(judge(measure_faults, pair, plan), fault) > 0.15, fault
        assert judge(score_map, pair, plan) < best - 0.2, fault
    uncovered = judge(measure_faults, pair, wrong["uncovered"]).uncovered
    assert uncovered > 0.95 * areas[points[:, 0] < -0.02].sum()
