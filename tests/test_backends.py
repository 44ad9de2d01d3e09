import pytest
import torch
from backend_checks import CHECKS, shapes
from conftest import slow
from meshkin.core.analysis.network.layers import Inputs, anchor, describe
from meshkin.core.analysis.network.model import shipped_model
from meshkin.core.geometry.spectrum import Spectrum
from meshkin.core.matching.coarse import filter_initialisation
from meshkin.core.matching.config import MatchConfig
from meshkin.core.matching.initialisation.features import Initialisation
from meshkin.core.runtime.backend import Backend


@pytest.mark.parametrize("device", ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
@pytest.mark.parametrize("check", [*CHECKS[:-1], *slow(CHECKS[-1])])
def test_torch_agrees_with_numpy(check, device):
    check(Backend(device))


def test_the_dense_stages_make_no_array_on_another_device():
    """torch's `meta` device holds no numbers, and like CUDA it refuses to mix with the CPU."""
    backend, shape = Backend("meta"), shapes(Backend())[0]
    proxy, weights = shape.proxy, {name: backend.put(values) for name, values in shipped_model().weights.items()}
    own = proxy.coarse
    parts = own.points, own.normals, own.areas, proxy.eigenvalues, proxy.basis, proxy.gradients, proxy.coarsest_of
    features = anchor(weights, describe(weights, Inputs(*(backend.put(part[None]) for part in parts))).descriptors[0])
    spectra, start = [Spectrum(*map(backend.put, shape.spectrum))] * 2, Initialisation(features, features)
    assert filter_initialisation(*spectra, start, MatchConfig())[1].device.type == "meta"
