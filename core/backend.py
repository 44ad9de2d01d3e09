"""Where the dense stages run: numpy on the CPU, or torch on a GPU."""

import importlib.util
import shutil
from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_torch_array

from .errors import MeshkinError

Array = Any  # numpy's or torch's


@dataclass(frozen=True)
class Backend:
    torch_device: str | None = None  # None for numpy

    def name(self) -> str:
        if self.torch_device != "cuda":
            return "the processor" + ", through torch" * bool(self.torch_device)
        import torch

        return torch.cuda.get_device_name()

    def put(self, values: np.ndarray) -> Array:
        """The array on this backend, with real numbers in single precision."""
        values = np.ascontiguousarray(values, np.float32 if values.dtype.kind == "f" else None)
        if self.torch_device is None:
            return values
        import torch

        return torch.from_numpy(values).to(self.torch_device)


def to_numpy(values: Array) -> np.ndarray:
    return values.cpu().numpy() if is_torch_array(values) else values


def transposed(matrices: Array) -> Array:
    """The array API's `.mT`, which the numpy in Blender 4.5 lacks."""
    return matrices.swapaxes(-1, -2)


def relative_exp(logits: Array) -> Array:
    """`exp`, with each row's largest at 1. It stops short of denormal numbers, which are slow."""
    xp = array_namespace(logits)
    logits = logits - xp.max(logits, axis=1, keepdims=True)
    return xp.exp(xp.maximum(logits, xp.full_like(logits[:1, :1], -40)))


def need_torch(what: str, *others: str) -> None:
    """`others` are more modules of the torch extra."""
    if missing := [name for name in ("torch", *others) if importlib.util.find_spec(name) is None]:
        raise MeshkinError(
            f'{what} needs {missing[0]}. Run pip install ".[torch]" in Meshkin\'s folder. In Blender, press '
            "Set Up GPU in Meshkin's preferences, which serves without a GPU too."
        )


def choose_backend(device: str) -> Backend:
    if device == "torch-cpu":  # to test an installation of torch
        return Backend("cpu")
    if device not in ("auto", "cpu", "cuda"):
        raise MeshkinError(f"Unknown device {device!r}. Choose auto, cpu or cuda.")
    # Importing torch takes longer than a whole match, so `auto` first looks for NVIDIA's driver.
    if device == "cpu" or (device == "auto" and not shutil.which("nvidia-smi")):
        return Backend()
    if importlib.util.find_spec("torch") is None:
        problem = "torch is not installed. Install Meshkin with its torch extra"
    else:
        import torch

        if torch.cuda.is_available():
            return Backend("cuda")
        problem = "torch finds no CUDA GPU. Install a CUDA build of torch and NVIDIA's driver"
    if device == "auto":
        return Backend()
    raise MeshkinError(f"Cannot use the device cuda: {problem}, or choose the device cpu.")
