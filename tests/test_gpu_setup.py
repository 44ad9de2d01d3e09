"""What Set Up GPU installs. `test_extension.py` presses the button."""

import os
import sys
import zipfile

import pytest
from meshkin import MeshkinError
from meshkin.core.gpu_setup.environment import put_in_place, unpack
from meshkin.core.gpu_setup.torch_build import Build, Card, build_for, listed_cards, nvidia_card
from processes import posix_only, script

# The longest names of each kind in torch 2.13.0's wheel for Windows.
LICENCE = (
    "torch-2.13.0+cu130.dist-info/licenses/third_party/kineto/libkineto/third_party/dynolog/third_party/"
    "prometheus-cpp/3rdparty/civetweb/src/third_party/duktape-1.5.2/LICENSE.txt"
)
HEADER = (
    "torch/include/ATen/native/transformers/cuda/mem_eff_attention/iterators/"
    "predicated_tile_access_iterator_residual_last.h"
)
MODULE = "torch/_inductor/kernel/vendored_templates/cutedsl/wrappers/dense_blockscaled_gemm_kernel.py"
PACKAGES_ON_WINDOWS = (
    f"C:/Users/{'n' * 20}/AppData/Roaming/Blender Foundation/Blender/4.5/extensions/.user/user_default/meshkin/gpu/"
    "Lib/site-packages/"
)


@pytest.mark.parametrize("system", ["win32", "linux"])
@pytest.mark.parametrize(
    ("answer", "index"),
    [
        ("5.2, 560.94\r\n", "cu126"),  # GTX 970
        ("6.1, 582.66\r\n", "cu126"),  # GTX 1070, whose newest driver would run a CUDA 13 that has no kernels for it
        ("7.0, 580.65.06\n", "cu126"),  # V100
        ("7.5, 580.65.06\n", "cu130"),  # RTX 2060
        ("8.6, 551.23\r\n", "cu126"),  # RTX 3060, with an older driver
        ("12.0, 591.44\r\n", "cu130"),  # RTX 5070
        ("6.1, 580.88\n12.0, 580.88\n", "cu130"),
    ],
)
def test_each_card_gets_a_build_that_has_its_kernels(system, answer, index):
    build = build_for(system, "x86_64", max(listed_cards(answer)))
    assert (build.index_url.rpartition("/")[2], build.device) == (index, "cuda")


def test_a_machine_with_no_such_card_gets_no_cuda():
    assert listed_cards('Field "compute_cap" is not a valid field to query.\n') == listed_cards("[N/A], 580.1\n") == []
    assert build_for("win32", "AMD64", None) == build_for("win32", "AMD64", Card(3.5, 470)) == Build(None, "torch-cpu")
    assert build_for("linux", "x86_64", None).index_url.endswith("/cpu")
    assert build_for("darwin", "arm64", None) == Build(None, "mps")


@pytest.mark.parametrize(
    ("machine", "words"),
    [
        (("win32", "AMD64", Card(12.0, 572)), "driver 572"),
        (("linux", "x86_64", Card(8.6, 515)), "driver 515"),
        (("darwin", "x86_64", None), "Intel Mac"),
    ],
)
def test_a_machine_that_no_build_serves_is_told_before_any_download(machine, words):
    with pytest.raises(MeshkinError, match=words):
        build_for(*machine)


@posix_only("scripts that run as programs")
def test_the_card_is_asked_of_the_drivers_tool(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert nvidia_card() is None
    (tmp_path / "answer.py").write_text("print('6.1, 582.66')")
    script(tmp_path / "nvidia-smi", tmp_path / "answer.py")
    assert nvidia_card() == Card(6.1, 582)


def test_torch_is_unpacked_within_windows_limit_on_paths(tmp_path):
    with zipfile.ZipFile(tmp_path / "torch.whl", "w") as wheel:
        for name in (LICENCE, LICENCE.replace("duktape", "other"), HEADER, MODULE):
            wheel.writestr(name, f"text of {name}")
    (packages := tmp_path / "p").mkdir()
    unpack(tmp_path / "torch.whl", packages)
    names = [path.relative_to(packages).as_posix() for path in packages.rglob("*")]
    compiled = len(f"__pycache__/.{sys.implementation.cache_tag}c")
    assert MODULE in names and len(PACKAGES_ON_WINDOWS + max(names, key=len)) + compiled < 260
    assert len(PACKAGES_ON_WINDOWS + LICENCE) > 260
    assert next(packages.glob("*.dist-info/LICENSES")).read_text().count("text of") == 2


def test_the_old_environment_stays_if_the_new_cannot_take_its_place(tmp_path, monkeypatch):
    def replace(source, target, replace=os.replace):
        if str(source).endswith("new"):
            raise PermissionError
        replace(source, target)

    for name in ("new", "gpu"):
        (tmp_path / name / f"{name} torch").mkdir(parents=True)
    with monkeypatch.context() as patch, pytest.raises(MeshkinError, match="another program"):
        patch.setattr(os, "replace", replace)
        put_in_place(tmp_path / "new", tmp_path / "gpu")
    assert (tmp_path / "gpu" / "gpu torch").exists()
    put_in_place(tmp_path / "new", tmp_path / "gpu")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["gpu", "new torch"]
