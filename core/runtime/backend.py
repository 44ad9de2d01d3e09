"""Where the dense stages run: numpy on the CPU, or torch on a GPU."""

import importlib.util
import sys
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from array_api_compat import array_namespace, is_torch_array

from ..errors import DeviceWarning, MeshkinError
from .progress import Progress
from .threads import on_calling_thread

Array = Any  # numpy's or torch's
Made = TypeVar("Made")

DEVICES = ("auto", "best", "cpu", "cuda", "mps")
_device_in_use = threading.RLock()  # a program's own threads take turns at it


@dataclass(frozen=True)
class Backend:
    torch_device: str | None = None  # None for numpy

    def name(self) -> str:
        if self.torch_device == "mps":
            return "Apple's GPU"
        if self.torch_device != "cuda":
            return "the CPU" + ", through torch" * bool(self.torch_device)
        import torch

        return torch.cuda.get_device_name()

    def run(self, work: Callable[..., Made], *arguments: Any) -> Made:
        """Work that touches this backend's arrays, from any thread.

        One thread owns a device. Two at once abort torch on Apple's GPU, and race to load CUDA's linear algebra.
        """
        return on_calling_thread(lambda: work(*arguments)) if self.torch_device else work(*arguments)

    def put(self, values: np.ndarray) -> Array:
        """The array on this backend, with real numbers in single precision."""
        values = np.ascontiguousarray(values, np.float32 if values.dtype.kind == "f" else None)
        if self.torch_device is None:
            return values
        import torch

        return torch.from_numpy(values).to(self.torch_device)


def to_numpy(values: Array) -> np.ndarray:
    if not is_torch_array(values):
        return values
    check_finite(values)
    return values.cpu().numpy()


def check_finite(values: Array) -> None:
    """A faulty driver may give no error, but only numbers that are none."""
    xp = array_namespace(values)
    if not xp.all(xp.isfinite(values)):
        raise FloatingPointError("its results are not finite")


def transposed(matrices: Array) -> Array:
    """The array API's `.mT`, which the numpy in Blender 4.5 lacks."""
    return matrices.swapaxes(-1, -2)


def squared_distances(rows: Array, columns: Array) -> Array:
    """(m, n) between each of the `rows` (m, d) and each of the `columns` (n, d)."""
    xp = array_namespace(rows)
    return xp.sum(rows**2, axis=1)[:, None] + xp.sum(columns**2, axis=1) - 2 * rows @ columns.T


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
    if device == "auto" and not lasting:
        torch = sys.modules.get("torch")  # which cannot say whether Apple's GPU has been started
        return Backend("cuda" if torch and torch.cuda.is_initialized() else None)
    if device in ("auto", "best"):
        return Backend(next(iter(_gpus()), None))
    if problem := _why_unusable(device):
        raise MeshkinError(f"Cannot use the device {device}: {problem}, or choose the device cpu.")
    return Backend(device)


def on_device(
    device: str, progress: Progress, work: Callable[[Backend, Progress], Made], lasting: bool = False
) -> Made:
    """If the work fails in any way with torch, do it again on the CPU, and say so.

    No list of a GPU's failures would be whole, and a fault that is not the GPU's comes up again. A refusal, and
    whatever `progress` raises to cancel the work, are not failures.
    """
    backend, is_cancelled = None, False

    def report(done: float, doing: str) -> None:
        nonlocal is_cancelled
        is_cancelled = True
        progress(done, doing)
        is_cancelled = False

    try:
        if (backend := choose_backend(device, lasting)).torch_device is None:
            return work(backend, progress)
        with _device_in_use:
            return work(backend, report)
    except Exception as error:
        if isinstance(error, MeshkinError) or is_cancelled or backend == Backend():
            raise
        cause, detail = _cause(error), _first_line(error)
    warnings.warn(f"{cause} ({detail}), so Meshkin is using the CPU.", DeviceWarning, stacklevel=2)
    progress(0, f"{cause}: using the CPU")
    return work(Backend(), progress)


def _cause(error: Exception) -> str:
    if isinstance(error, NotImplementedError):
        return "The GPU lacks an operation"
    if "out of memory" in str(error) or "ALLOC_FAILED" in str(error):
        return "The GPU ran out of memory"
    return "This torch was not built for the GPU" if "no kernel image" in str(error) else "The GPU failed"


def _first_line(error: Exception) -> str:
    return (str(error).strip() or repr(error)).splitlines()[0][:200].rstrip(".")


def _why_unusable(gpu: str) -> str | None:
    if importlib.util.find_spec("torch") is None:
        return "torch is not installed. Install Meshkin with its torch extra"
    try:
        if gpu in _gpus():
            return None
    except (ImportError, OSError) as error:
        cure = "Microsoft's latest Visual C++ Redistributable" if sys.platform == "win32" else "it again"
        return f"torch does not load ({_first_line(error)}). Install {cure}"
    if gpu == "cuda":
        return "torch finds no CUDA GPU. Install a CUDA build of torch and NVIDIA's driver"
    return "torch finds no Apple GPU. Use a Mac with Apple silicon"


def _gpus() -> list[str]:
    """The best first."""
    if importlib.util.find_spec("torch") is None:
        return []
    import torch

    return ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
