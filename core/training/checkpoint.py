"""Training state on disk. It holds tensors and plain values only, so reading it never runs code."""

import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from ..errors import MeshkinError
from ..io.files import replacing


def save_state(
    path: Path, weights: Mapping[str, torch.Tensor], optimisers: Sequence[torch.optim.Optimizer], **facts: Any
) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        torch.save(facts | {"weights": weights, "optimisers": [one.state_dict() for one in optimisers]}, file)


def read_state(path: Path) -> dict[str, Any]:
    try:
        return torch.load(path, "cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise MeshkinError(f"{path} is not a checkpoint, or it is damaged. Delete it to start afresh.") from error


def restore(
    state: Mapping[str, Any], weights: Mapping[str, torch.Tensor], optimisers: Sequence[torch.optim.Optimizer]
) -> None:
    for name, values in state["weights"].items():
        weights[name].data.copy_(values)
    for optimiser, saved in zip(optimisers, state["optimisers"], strict=True):
        optimiser.load_state_dict(saved)
