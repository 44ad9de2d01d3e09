"""The supervised loss: each cluster's descriptor should pick out its own place on a template.

Places are a fixed set of anchors with learned descriptors, so one shape at a time is enough, and shapes that share no
vertex order still land in one space.
"""

import math
from dataclasses import dataclass, replace

import torch

_WAVES = 160  # random Fourier features a template, which keep neighbouring anchors' descriptors alike


@dataclass(frozen=True)
class TemplateAtlas:
    labels: torch.Tensor  # (templates, anchors, 6): position and normal
    areas: torch.Tensor  # (templates, anchors)
    parts: torch.Tensor  # (templates, anchors, parts): what templates have in common, such as a left thigh
    closeups: torch.Tensor  # (templates, anchors, close-ups): 1 within each region that deserves a closer look

    def mirrored(self) -> "TemplateAtlas":
        """Each anchor's counterpart on the other side of its template, which must be symmetric in X."""
        labels = self.labels * torch.tensor([-1, 1, 1, -1, 1, 1])
        nearest = torch.cdist(labels[..., :3], self.labels[..., :3]).argmin(2)
        return replace(self, labels=labels, parts=self.parts.take_along_dim(nearest[..., None], dim=1))

    def codes(self) -> torch.Tensor:
        """(templates, anchors, codes): fixed features, of which an anchor's descriptor is a learned linear mix."""
        generator = torch.Generator().manual_seed(0)
        frequencies = torch.logspace(math.log10(3), math.log10(70), _WAVES)
        directions = torch.randn(6, _WAVES, generator=generator) * torch.tensor([1, 1, 1, 0.012, 0.012, 0.012])[:, None]
        phases = self.labels @ (directions * frequencies)
        waves = torch.cat([phases.sin(), phases.cos()], dim=2) * (3 / frequencies.repeat(2)) ** 0.35
        own = torch.eye(len(waves))[:, None, :, None] * waves[:, :, None]
        return torch.cat([2 * self.parts, own.flatten(2)], dim=2)


def placing_loss(
    descriptors: torch.Tensor,
    labels: torch.Tensor,
    widths: torch.Tensor,
    anchors: torch.Tensor,
    anchor_labels: torch.Tensor,
    anchor_areas: torch.Tensor,
) -> torch.Tensor:
    """(b,) cross-entropy between where the descriptors (b, n, d) point and a Gaussian about the true place.

    `anchors` (b, anchors, d) are scaled by the inverse temperature. `widths` (b,) are the Gaussians'.
    """

    def in_widths(places: torch.Tensor) -> torch.Tensor:
        # Opposite normals count as two widths apart, which separates sheets that lie close in space.
        return torch.cat([places[..., :3] / widths[:, None, None], places[..., 3:]], dim=2)

    prior, known = anchor_areas.log()[:, None], in_widths(anchor_labels)
    truth = (in_widths(labels) @ known.mT - (known**2).sum(2)[:, None] / 2 + prior).softmax(2)
    return -(truth * (descriptors @ anchors.mT + prior).log_softmax(2)).sum(2).mean(1)
