import pytest
import torch
from backend_checks import CHECKS
from meshkin import MeshkinError
from meshkin.core.backend import Backend, choose_backend


@pytest.mark.parametrize("device", ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
@pytest.mark.parametrize("check", CHECKS)
def test_torch_agrees_with_numpy(check, device):
    check(Backend(device))


def test_an_unknown_device_is_refused():
    with pytest.raises(MeshkinError, match="'gpu'"):
        choose_backend("gpu")


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_cuda_is_refused_and_auto_is_numpy():
    assert choose_backend("auto") == Backend()
    with pytest.raises(MeshkinError, match="no CUDA GPU"):
        choose_backend("cuda")
