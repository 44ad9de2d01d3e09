"""Training on pairs of shapes, through the same functional map and soft correspondence that a match uses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from ..analysis.network.layers import describe
from ..analysis.shot_baseline import describe_shot, is_baseline
from ..geometry.spectrum import Spectrum
from ..matching.config import FUNCTIONAL_SHARE
from ..matching.fmnet.functional_map import functional_map, soft_correspondence
from ..matching.pmf.sinkhorn import SHARPNESS
from . import losses
from .augmentation import Example, batched, inputs_of

JUDGED_CLUSTERS = 256  # of the target, in one step
_SINKHORN_CLUSTERS = 48  # each of which is a transport problem


@dataclass(frozen=True, eq=False)
class Specimen:
    """All that training keeps of a shape."""

    example: Example  # upright; with `shot` for the baseline network
    distances: np.ndarray  # (clusters, clusters)


class Truth(NamedTuple):
    """Some of the target's clusters, and the source cluster of each."""

    clusters: np.ndarray
    partners: np.ndarray


class PairTrainer:
    """`functional_share` is the weight of the functional map's soft correspondence against the descriptors' own.

    It is 1 in the papers.
    """

    def __init__(self, weights: Mapping, device: str, functional_share: float = FUNCTIONAL_SHARE) -> None:
        self.device, self.share = device, functional_share
        self.weights = {
            name: torch.as_tensor(values).clone().to(device).requires_grad_()
            for name, values in weights.items()
            if not name.startswith("anchors")
        }
        self.optimiser = torch.optim.Adam(self.weights.values(), betas=(0.9, 0.99), fused=True)

    def describe_views(self, views: Sequence[Example]) -> tuple[torch.Tensor, torch.Tensor]:
        """The views' descriptors (views, clusters, d), and the error in the axes of those that have them."""
        batch = batched(views, self.device)
        with torch.autocast(self.device, torch.bfloat16, enabled=_has_bfloat16(self.device)):
            if is_baseline(self.weights):
                return describe_shot(self.weights, batch["shot"]).float(), torch.zeros((), device=self.device)
            found = describe(self.weights, inputs_of(batch))
        return found.descriptors, ((found.axes - batch.get("axes", found.axes)) ** 2).sum((1, 2)).mean()

    def loss(
        self,
        kind: str,
        pair: Sequence[Specimen],
        descriptors: torch.Tensor,
        truth: Truth,
        rng: np.random.Generator,
    ) -> torch.Tensor:
        """The logarithm of one of the losses, so that kinds and pairs of very different difficulty can be mixed.

        The unsupervised ones look at the truth's clusters, and not at their partners.
        """
        rows = rng.permutation(len(truth.clusters))[: _SINKHORN_CLUSTERS if kind == "sinkhorn" else JUDGED_CLUSTERS]
        clusters, partners = (torch.from_numpy(part[rows]).to(self.device) for part in truth)
        source_values, target_values = descriptors[0], descriptors[1]
        if kind == "siamese":
            others = torch.from_numpy(rng.integers(len(source_values), size=len(rows))).to(self.device)
            return losses.siamese(source_values[partners], target_values[clusters], source_values[others]).log()
        source, target = (Spectrum(*(self._put(one.example[name]) for name in Spectrum._fields)) for one in pair)
        source_distances, target_distances = (self._put(one.distances) for one in pair)
        coefficients = functional_map(source, target, source_values, target_values)
        if kind == "spectral":
            return losses.spectral(coefficients, (source, source_distances), (target, target_distances)).log()

        def judge(chances: torch.Tensor) -> torch.Tensor:
            if kind == "unsupervised":
                return losses.unsupervised(chances, source_distances, target_distances[clusters][:, clusters]).log()
            value = (losses.sinkhorn if kind == "sinkhorn" else losses.supervised)(chances, source_distances, partners)
            return (value.clamp(min=0) + 1e-4).log()

        total = self.share * judge(
            soft_correspondence(source, target._replace(basis=target.basis[clusters]), coefficients)
        )
        if self.share < 1:
            logits = SHARPNESS * (target_values[clusters] @ source_values.T)
            logits = logits.clamp(min=logits.detach().amax(1, keepdim=True) - 40)  # denormal numbers are slow
            total = total + (1 - self.share) * judge(torch.softmax(logits + source.areas.log(), dim=1))
        return total

    def descend(self, loss: torch.Tensor, rate: float) -> float:
        """One step. A gradient that is not finite, as from a degenerate shape, is passed over."""
        loss.backward()
        if torch.nn.utils.clip_grad_norm_(self.weights.values(), 1.0).isfinite():
            self.optimiser.param_groups[0]["lr"] = rate
            self.optimiser.step()
        self.optimiser.zero_grad()
        return loss.item()

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: values.detach().cpu().numpy().copy() for name, values in self.weights.items()}

    def _put(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values).to(self.device, torch.float32)


def _has_bfloat16(device: str) -> bool:
    """Where the hardware has it, it is several times quicker, and elsewhere far slower."""
    if device != "cpu":
        return device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    known: dict = getattr(torch.cpu, "get_capabilities", dict)()  # older releases cannot say
    return bool(known.get("avx512_bf16") or known.get("amx_bf16"))


def ramp_rate(rate: float, step: int, steps: int) -> float:
    """Up over the first twentieth of the steps, and then down."""
    return rate * min((step + 1) / (steps / 20 + 1), 1.05 - step / steps)
