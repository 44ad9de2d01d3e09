"""Where the dense stages run: numpy on the CPU, or torch on a GPU."""

import importlib.util
import re
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from array_api_compat import array_namespace, is_torch_array

from .errors import MeshkinError
from .progress import Progress

Array = Any  # numpy's or torch's
Made = TypeVar("Made")

DEVICES = ("auto", "best", "cpu", "cuda", "mps")


@dataclass(frozen=True)
class Backend:
    torch_device: str | None = None  # None for numpy

    def name(self) -> str:
        if self.torch_device == "mps":
            return "Apple's GPU"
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


def check_device(device: str) -> None:
    choose_backend("cpu" if device in ("auto", "best") else device)


def choose_backend(device: str, lasting: bool = False) -> Backend:
    """`auto` starts a GPU only for `lasting` work, as starting takes longer than a match. `best` always does."""
    if device == "torch-cpu":  # to test an installation of torch
        return Backend("cpu")
    if device not in DEVICES:
        raise MeshkinError(f"Unknown device {device!r}. Choose from {', '.join(DEVICES)}.")
    if device == "cpu":
        return Backend()
    if device in ("auto", "best"):
        return Backend(next(iter(_gpus() if lasting or device == "best" else _started_gpus()), None))
    if importlib.util.find_spec("torch") is None:
        problem = "torch is not installed. Install Meshkin with its torch extra"
    elif device in _gpus():
        return Backend(device)
    elif device == "cuda":
        problem = "torch finds no CUDA GPU. Install a CUDA build of torch and NVIDIA's driver"
    else:
        problem = "torch finds no Apple GPU. Use a Mac with Apple silicon"
    raise MeshkinError(f"Cannot use the device {device}: {problem}, or choose the device cpu.")


def on_device(device: str, progress: Progress, work: Callable[[Backend], Made], lasting: bool = False) -> Made:
    """Do the work again on the processor, and say so, if the GPU runs out of memory or lacks an operation."""
    backend = choose_backend(device, lasting)
    try:
        return work(backend)
    except RuntimeError as error:
        lacks = isinstance(error, NotImplementedError)
        if backend.torch_device is None or not (lacks or re.search("out of memory|ALLOC_FAILED", str(error))):
            raise
    cause = "The GPU lacks an operation" if lacks else "The GPU ran out of memory"
    warnings.warn(f"{cause}, so Meshkin is using the processor.", RuntimeWarning, stacklevel=2)
    progress(0, f"{cause}: using the processor")
    return work(Backend())


def _gpus() -> list[str]:
    """The best first."""
    if importlib.util.find_spec("torch") is None:
        return []
    import torch

    return ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()


def _started_gpus() -> list[str]:
    torch = sys.modules.get("torch")
    return [one for one in _gpus() if one != "cuda" or torch.cuda.is_initialized()] if torch else []
