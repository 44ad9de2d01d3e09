"""FMNet's losses and its own network, on cases with known answers."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from meshkin.core.analysis.proxy import make_proxy
from meshkin.core.analysis.shot_baseline import shot
from meshkin.core.analysis.surface import prepare_surface
from meshkin.core.geometry.spectrum import Spectrum
from meshkin.core.training import losses
from scipy.spatial.transform import Rotation
from shapes import chair

LINE = torch.linspace(0, 1, 101)
DISTANCES = (LINE[:, None] - LINE).abs()
SAME = torch.eye(101)


def bump(centre):
    return torch.softmax(-((LINE - centre) ** 2) / (2 * 0.03**2), dim=0)[None]


def test_the_supervised_loss_is_the_mean_squared_miss():
    assert losses.supervised(SAME[10:30], DISTANCES, torch.arange(20)) == pytest.approx(0.01)


def test_the_unsupervised_loss_cannot_tell_a_mirror_or_a_piece_but_sees_a_fold():
    assert losses.unsupervised(SAME.flip(0), DISTANCES, DISTANCES) == pytest.approx(0, abs=1e-9)
    assert losses.unsupervised(SAME[:51], DISTANCES, 2 * DISTANCES[:51, :51]) == pytest.approx(0, abs=1e-9)
    assert losses.unsupervised(SAME[(torch.arange(101) - 50).abs() * 2], DISTANCES, DISTANCES) > 0.05


@given(st.integers(0, 1000))
def test_with_a_whole_basis_the_spectral_loss_is_the_distortion(seed):
    rng, areas = np.random.default_rng(seed), torch.full((101,), 1 / 101)
    source, target = (
        torch.from_numpy(np.linalg.qr(rng.normal(size=(101, 101)))[0]).float() * 101**0.5 for _ in range(2)
    )
    order = torch.from_numpy(rng.permutation(101))
    sides = [(Spectrum(areas, None, basis), DISTANCES) for basis in (source, target)]
    wanted = ((DISTANCES[order][:, order] - DISTANCES) ** 2).mean()
    assert losses.spectral(target.T @ source[order] / 101, *sides) == pytest.approx(float(wanted), rel=1e-3)


@given(st.floats(0.2, 0.8), st.floats(0.2, 0.8))
def test_the_sinkhorn_divergence_of_a_shifted_bump_is_the_shift_squared(start, end):
    assert losses.sinkhorn_divergence(bump(start), bump(end), DISTANCES) == pytest.approx((start - end) ** 2, abs=1e-4)


def test_its_gradient_is_that_of_the_squared_shift():
    centre = torch.tensor(0.3, requires_grad=True)
    losses.sinkhorn(bump(centre), DISTANCES, torch.tensor([60])).backward()
    assert centre.grad == pytest.approx(-0.6, abs=0.01)


def test_the_siamese_loss_stops_pushing_at_its_margin():
    here, there = torch.eye(2)[:1], torch.eye(2)[1:]
    assert losses.siamese(here, here, there) == 0 and losses.siamese(there, here, here) == 2


def test_shot_does_not_change_when_the_shape_turns():
    proxy, rotation = make_proxy(prepare_surface(chair()).outer), Rotation.random(random_state=0)
    before = shot(proxy)
    proxy.outer.points[:], proxy.outer.normals[:] = (
        rotation.apply(proxy.outer.points),
        rotation.apply(proxy.outer.normals),
    )
    likeness = shot(proxy) @ before.T
    assert before.shape == (1024, 352) and np.median(likeness.diagonal()) > 0.99 and np.median(likeness) < 0.5
