import numpy as np
import pytest
import torch
from backend_checks import CHECKS, shapes
from meshkin import MeshkinError, match
from meshkin.core.backend import Backend, choose_backend
from meshkin.core.fmnet.functional_map import Spectrum, functional_map, soft_correspondence
from meshkin.core.fmnet.model import shipped_model
from meshkin.core.fmnet.network import Inputs, anchored, describe
from meshkin.core.pmf.filter import Filter
from meshkin.core.pmf.transport import matched_masses
from shapes import chair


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


def test_an_unknown_device_is_refused():
    with pytest.raises(MeshkinError, match="'gpu'"):
        choose_backend("gpu")


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_cuda_is_refused_and_auto_is_numpy():
    assert choose_backend("auto") == Backend()
    with pytest.raises(MeshkinError, match="no CUDA GPU"):
        choose_backend("cuda")


@pytest.mark.parametrize(
    ("cuda", "started", "apple", "auto", "best"),
    [(True, False, False, None, "cuda"), (True, True, True, "cuda", "cuda"), (False, False, True, "mps", "mps")],
)
def test_auto_takes_the_best_gpu_but_starts_one_only_for_lasting_work(monkeypatch, cuda, started, apple, auto, best):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: started)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: apple)
    assert choose_backend("auto") == Backend(auto)
    assert choose_backend("best") == choose_backend("auto", lasting=True) == Backend(best)


def test_a_device_that_runs_out_of_memory_hands_over_to_the_processor_and_says_so(monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    pair, said = (chair(), chair(seat=0.5, levels=1)), []
    monkeypatch.setattr("meshkin.core.pmf.assignment.auction", full)
    with pytest.warns(RuntimeWarning, match="ran out of memory"):
        found = match(*pair, device="torch-cpu", progress=lambda _, doing: said.append(doing))
    assert np.array_equal(found.barycentric, match(*pair, device="cpu").barycentric)
    assert "The GPU ran out of memory: using the processor" in said
