import pytest
import torch
from backend_checks import CHECKS, shapes
from meshkin.core.analysis.network.layers import Inputs, anchored, describe
from meshkin.core.analysis.network.model import shipped_model
from meshkin.core.geometry.spectrum import Spectrum
from meshkin.core.matching.fmnet.functional_map import functional_map, soft_correspondence
from meshkin.core.matching.pmf.filter import Filter
from meshkin.core.matching.pmf.sinkhorn import matched_masses
from meshkin.core.runtime.backend import Backend


@pytest.mark.parametrize("device", ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
@pytest.mark.parametrize("check", CHECKS)
def test_torch_agrees_with_numpy(check, device):
    check(Backend(device))


def test_the_dense_stages_make_no_array_on_another_device():
    """torch's `meta` device holds no numbers, and like CUDA it refuses to mix with the CPU."""
    backend, shape = Backend("meta"), shapes(Backend())[0]
    proxy, weights = shape.proxy, {name: backend.put(values) for name, values in shipped_model().weights.items()}
    cells = proxy.cells
    parts = cells.points, cells.normals, cells.areas, proxy.eigenvalues, proxy.basis, proxy.gradients, proxy.regions
    features = anchored(weights, describe(weights, Inputs(*(backend.put(part[None]) for part in parts))).descriptors[0])
    spectra, affinity = [Spectrum(*map(backend.put, shape.spectrum))] * 2, features @ features.T
    plan = soft_correspondence(*spectra, functional_map(*spectra, features, features))
    assert Filter(*spectra, *matched_masses(*spectra, affinity), affinity).run(plan).device.type == "meta"
