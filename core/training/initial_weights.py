"""The network's sizes, and the weights that training starts from."""

import math

import torch

from ..analysis import shot_baseline as shot
from ..analysis.network.layers import ATTENTION_DEPTH, FEATURES, HEADS, LAYERS

COARSE_WIDTH = 128
COARSE_HIDDEN = 192
SLOPE_PAIRS = 32
COARSEST_WIDTH = 192
COARSEST_HIDDEN = 512
DESCRIPTORS = 64


def initial_weights(seed: int, baseline: bool = False) -> dict[str, torch.Tensor]:
    """Each residual branch ends in zeros, so the network starts as its own shortest path."""
    generator = torch.Generator().manual_seed(seed)
    weights: dict[str, torch.Tensor] = {}

    def matrix(name: str, rows: int, columns: int, gain: float = 1) -> None:
        weights[name] = gain * torch.randn(rows, columns, generator=generator) / math.sqrt(rows)

    def linear(name: str, rows: int, columns: int, gain: float = 1) -> None:
        matrix(name, rows, columns, gain)
        weights[f"{name}.bias"] = torch.zeros(columns)

    if baseline:
        for name in shot.LAYERS:
            linear(name, shot.WIDTH, shot.WIDTH, gain=0 if name.endswith("out") else 1)
        return weights
    linear("cells", FEATURES, COARSE_WIDTH)
    linear("regions", FEATURES, COARSEST_WIDTH)
    for index, kind in enumerate(LAYERS):
        if kind == "diffusion":
            weights[f"{index}.log_time"] = torch.linspace(math.log(3e-4), math.log(0.1), COARSE_WIDTH)
            matrix(f"{index}.slopes", COARSE_WIDTH, 2 * SLOPE_PAIRS)
            matrix(f"{index}.diffused", COARSE_WIDTH, COARSE_HIDDEN)
            linear(f"{index}.hidden", COARSE_WIDTH + 2 * SLOPE_PAIRS, COARSE_HIDDEN)
            linear(f"{index}.out", COARSE_HIDDEN, COARSE_WIDTH, gain=0)
            continue
        linear(f"{index}.gather", COARSE_WIDTH, COARSEST_WIDTH)
        for name in (f"{index}.{depth}" for depth in range(ATTENTION_DEPTH)):
            for role in ("query", "key", "value"):
                matrix(f"{name}.{role}", COARSEST_WIDTH, COARSEST_WIDTH)
            near_to_far = torch.linspace(math.log(0.04), math.log(1.5), HEADS)
            weights[f"{name}.log_reach"] = torch.stack([near_to_far, near_to_far.roll(2)])
            linear(f"{name}.mix", COARSEST_WIDTH, COARSEST_WIDTH, gain=0)
            linear(f"{name}.hidden", COARSEST_WIDTH, COARSEST_HIDDEN)
            linear(f"{name}.out", COARSEST_HIDDEN, COARSEST_WIDTH, gain=0)
        linear(f"{index}.scatter", COARSEST_WIDTH, COARSE_WIDTH, gain=0.3)
    linear("descriptors", COARSE_WIDTH, DESCRIPTORS)
    linear("axes", COARSEST_WIDTH, 6, gain=0.1)
    return weights
