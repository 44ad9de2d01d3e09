import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from meshkin.core.analysis.proxy import COARSE_CLUSTERS, make_proxy
from meshkin.core.analysis.surface import prepare_surface
from meshkin.core.geometry.primitives import unit
from meshkin.core.geometry.spectrum import Spectrum
from meshkin.core.matching.config import MatchConfig
from meshkin.core.matching.fmnet.functional_map import functional_map, soft_correspondence
from meshkin.core.matching.pmf.assignment import auction
from meshkin.core.matching.pmf.filter import filter_plan
from meshkin.core.matching.pmf.kernels import Round, cosine_kernel
from meshkin.core.matching.pmf.projections import SoftBijection
from meshkin.core.matching.pmf.sinkhorn import matched_masses, soft_plan
from scipy.optimize import linear_sum_assignment
from shapes import chair


@pytest.fixture(scope="module")
def proxy():
    return make_proxy(prepare_surface(chair()).outer)


@pytest.fixture(scope="module")
def spectrum(proxy):
    return Spectrum(proxy.coarse.areas, proxy.eigenvalues, proxy.basis)


def reordered(spectrum, order, signs=1):
    return Spectrum(spectrum.areas[order], spectrum.eigenvalues, spectrum.basis[order] * signs)


@given(st.integers(0, 1000), st.integers(1, 40), st.booleans())
def test_the_auction_reaches_scipys_optimum(seed, count, with_ties):
    scores = np.random.default_rng(seed).normal(size=(count, count))
    scores = scores.round() if with_ties else scores
    columns = auction(scores)
    assert sorted(columns) == list(range(count))
    best = scores[linear_sum_assignment(scores, maximize=True)].mean()
    assert scores[np.arange(count), columns].mean() >= best - 1e-4 * np.ptp(scores) - 1e-12


@given(st.integers(0, 1000))
def test_a_soft_plan_has_the_masses_asked_for(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.dirichlet(np.full(30, 5)), rng.dirichlet(np.full(20, 5))
    plan = soft_plan(rng.uniform(0, 0.1, (30, 20)), rows, columns)
    assert plan.sum(axis=1) == pytest.approx(rows)
    assert plan.sum(axis=0) == pytest.approx(columns, rel=1e-2)


def test_the_functional_map_of_a_copy_is_its_signs(proxy, spectrum):
    rng = np.random.default_rng(0)
    order, signs = rng.permutation(COARSE_CLUSTERS), rng.choice([-1, 1], len(spectrum.eigenvalues))
    copy, features = reordered(spectrum, order, signs), spectrum.basis @ rng.normal(size=(len(signs), 100))
    coefficients = functional_map(spectrum, copy, features, features[order])
    assert coefficients == pytest.approx(np.diag(signs), abs=1e-3)
    soft = soft_correspondence(spectrum, copy, coefficients)
    assert soft.sum(axis=1) == pytest.approx(1)
    assert np.linalg.norm(soft @ proxy.coarse.points - proxy.coarse.points[order], axis=1).mean() < 0.04


def test_the_low_rank_kernel_product_equals_the_dense_one(spectrum):
    plan, time = np.random.default_rng(0).random((COARSE_CLUSTERS, COARSE_CLUSTERS)) ** 50, 2e-3
    kernel = (spectrum.basis * np.exp(-time * spectrum.eigenvalues)) @ spectrum.basis.T
    # The cosine between the blurred plan's rows and the kernel's, under the areas.
    pushed, own = (
        unit(rows * np.sqrt(spectrum.areas)) for rows in (kernel @ plan @ spectrum.basis @ spectrum.basis.T, kernel)
    )
    found = cosine_kernel(spectrum, spectrum, Round(time, weight=1)).smooth(plan)
    assert np.abs(found - pushed @ own.T).max() < 1e-6


def test_the_filter_recovers_a_map_that_is_half_noise(proxy, spectrum):
    rng = np.random.default_rng(0)
    order = rng.permutation(COARSE_CLUSTERS)
    copy, noisy = (
        reordered(spectrum, order),
        np.where(rng.random(COARSE_CLUSTERS) < 0.5, order, rng.permutation(COARSE_CLUSTERS)),
    )
    projection = SoftBijection(np.zeros((COARSE_CLUSTERS, COARSE_CLUSTERS)), spectrum.areas, copy.areas)
    kernels = [cosine_kernel(spectrum, copy, one) for one in MatchConfig.filter_rounds]
    plan = filter_plan(np.eye(COARSE_CLUSTERS)[noisy] * copy.areas[:, None], kernels, projection)
    plan = filter_plan(projection.harden(plan), kernels[-1:], projection)
    found = plan @ proxy.coarse.points / plan.sum(axis=1, keepdims=True)
    assert np.linalg.norm(proxy.coarse.points[noisy] - proxy.coarse.points[order], axis=1).mean() > 0.12
    assert np.linalg.norm(found - proxy.coarse.points[order], axis=1).mean() < 0.03


def test_what_the_target_lacks_gets_no_mass(proxy, spectrum):
    points = proxy.coarse.points
    upper = np.flatnonzero(points[:, 2] > 0)
    affinity = 1 - 10 * ((points[upper, None] - points) ** 2).sum(axis=2)
    masses = matched_masses(spectrum, reordered(spectrum, upper), affinity)[0]
    assert spectrum.areas[points[:, 2] < -0.1].sum() > 0.1
    assert masses[points[:, 2] < -0.1].sum() < 0.01
