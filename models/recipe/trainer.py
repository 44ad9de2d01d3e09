"""Supervised training of the descriptor network, one resumable step at a time."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import normalize

from ...core.analysis.network.layers import describe
from ...core.analysis.network.model import Model
from ...core.training.augmentation import Example, batched, inputs_of, view
from ...core.training.checkpoint import read_state, restore, save_state
from ...core.training.initial_weights import DESCRIPTORS, initial_weights
from .atlas import TemplateAtlas, placing_loss

BATCH = 8
LEARNING_RATE = 2.5e-3
WARM_UP = 150  # steps
JUDGED_CLUSTERS = 192  # of each shape: neighbours say much the same, and the loss costs as much as a layer
AXES_WEIGHT = 1.0


class Trainer:
    """Step `n` depends on the seed, `n` and the examples alone, so a resumed run goes as an unbroken one would."""

    def __init__(self, atlas: TemplateAtlas, steps: int, seed: int, device: str = "cpu", compiled: bool = True) -> None:
        self.atlas, self.steps, self.seed, self.device, self.step = atlas, steps, seed, device, 0
        self.codes, self.places, self.areas = (part.to(device) for part in (atlas.codes(), atlas.labels, atlas.areas))
        mix = torch.randn(self.codes.shape[2], DESCRIPTORS, generator=torch.Generator().manual_seed(seed))
        start = initial_weights(seed) | {"atlas.mix": 0.1 * mix, "atlas.log_sharpness": torch.tensor(math.log(30))}
        self.weights = {name: values.to(device).requires_grad_() for name, values in start.items()}
        # Muon takes the hidden matrices. What is not a map between hidden layers is left to Adam.
        inner = {
            name
            for name, values in self.weights.items()
            if name[0].isdigit() and min(values.shape) > 8 and values.ndim == 2
        }
        hidden, others = ([v for name, v in self.weights.items() if (name in inner) == side] for side in (True, False))
        self.optimisers = [
            torch.optim.Muon(hidden, weight_decay=0.04, adjust_lr_fn="match_rms_adamw", ns_steps=4),
            torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0, fused=True),
        ]
        self.losses = torch.compile(self._losses, dynamic=False) if compiled else self._losses

    def advance(self, examples: Sequence[Example]) -> tuple[float, float]:
        """Take one step on a random batch. Returns the losses for places and for axes."""
        rng = np.random.default_rng([self.seed, self.step])
        views = [view(examples[index], rng) for index in rng.integers(len(examples), size=BATCH)]
        batch = batched(views, self.device)
        judged = torch.from_numpy(rng.permutation(batch["points"].shape[1])[:JUDGED_CLUSTERS]).to(self.device)
        places, axes = self.losses(batch, judged)
        (places + AXES_WEIGHT * axes).backward()
        torch.nn.utils.clip_grad_norm_(self.weights.values(), 3.0, error_if_nonfinite=True)
        self.step += 1
        rate = LEARNING_RATE * min(self.step / WARM_UP, 1, (1 - self.step / self.steps) / 0.8 + 0.01)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
        return places.item(), axes.item()

    @torch.no_grad()
    def error(self, example: Example) -> float:
        """How far an upright example's clusters are placed from their labels, in hundredths of the template's size."""
        batch = batched([example], self.device)
        descriptors = describe(self.weights, inputs_of(batch)).descriptors[0]
        plan = int(example["plan"])
        logits = descriptors @ self._anchors()[plan].T * self.weights["atlas.log_sharpness"].exp()
        found = (logits + self.areas[plan].log()).softmax(1) @ self.places[plan, :, :3]
        return 100 * float((found - batch["labels"][0, :, :3]).norm(dim=1) @ batch["areas"][0])

    @torch.no_grad()
    def model(self) -> Model:
        weights = {name: values for name, values in self.weights.items() if not name.startswith("atlas.")}
        mirrored = normalize(self.atlas.mirrored().codes().to(self.device) @ self.weights["atlas.mix"], dim=2)
        weights |= {
            "anchors": self._anchors().flatten(0, 1),
            "anchors.mirrored": mirrored.flatten(0, 1),
            "anchors.log_area": self.areas.log().flatten(),
            "anchors.closeups": self.atlas.closeups.flatten(0, 1),
            "anchors.sharpness": self.weights["atlas.log_sharpness"].exp()[None],
        }
        return Model({name: values.detach().cpu().numpy() for name, values in weights.items()})

    def start_from(self, model: Model) -> None:
        """Take another model's network as the starting point. The anchors stay this atlas's own."""
        for name in self.weights.keys() & model.weights.keys():
            self.weights[name].data.copy_(torch.from_numpy(model.weights[name]))

    def save(self, path: Path) -> None:
        save_state(path, self.weights, self.optimisers, step=self.step)

    def resume(self, path: Path) -> None:
        restore(state := read_state(path), self.weights, self.optimisers)
        self.step = state["step"]

    def _anchors(self) -> torch.Tensor:
        return normalize(self.codes @ self.weights["atlas.mix"], dim=2)

    def _losses(self, batch: dict[str, torch.Tensor], judged: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        with torch.autocast(self.device, torch.bfloat16):
            found = describe(self.weights, inputs_of(batch))
        plan = batch["plan"]
        anchors = self._anchors()[plan] * self.weights["atlas.log_sharpness"].exp()
        widths = 0.004 + 0.33 * batch["spacing"]  # a head alone has smaller clusters, and is held to more detail
        places = placing_loss(
            found.descriptors[:, judged],
            batch["labels"][:, judged],
            widths,
            anchors,
            self.places[plan],
            self.areas[plan],
        )
        return places.mean(), ((found.axes - batch["axes"]) ** 2).sum((1, 2)).mean()
