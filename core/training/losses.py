"""FMNet's losses on a pair of shapes.

`chances` (m, source clusters) are m rows of a soft correspondence, and `distances` are geodesic, at unit area. The rows
are a fair sample of the target, so each loss is a plain mean.
"""

import torch

from ..geometry.spectrum import Spectrum

BLUR = 0.1  # the Sinkhorn divergence is a transport cost over longer distances, and a kernel norm over shorter ones
_SINKHORN_ROUNDS = 12


def siamese(source: torch.Tensor, target: torch.Tensor, others: torch.Tensor, margin: float = 2) -> torch.Tensor:
    """Draw the descriptors (m, d) of matching points together, and push them from all the `others` of the source.

    At a margin of 2 those are at right angles. Less lets the descriptors collapse into a few dimensions.
    """
    far = (target**2).sum(1)[:, None] + (others**2).sum(1) - 2 * target @ others.T
    return (((source - target) ** 2).sum(1).mean() + 2 * (margin - far).clamp(min=0).mean()) / 3


def supervised(chances: torch.Tensor, distances: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """The expected squared distance from each row's true cluster (m,)."""
    return (chances * distances[truth] ** 2).sum(1).mean()


def sinkhorn(chances: torch.Tensor, distances: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """The Sinkhorn divergence of each row from a small Gaussian about its true cluster.

    A map of a few modes cannot reach one cluster, which the supervised loss asks for. This loss can reach zero.
    """
    wanted = torch.softmax(-(distances[truth] ** 2) / (2 * 0.03**2), dim=1)
    return sinkhorn_divergence(chances, wanted, distances).mean()


def sinkhorn_divergence(first: torch.Tensor, second: torch.Tensor, distances: torch.Tensor) -> torch.Tensor:
    """(m,) between rows that sum to 1, for the squared distance (Feydy et al. 2019). Zero if they are equal."""
    if first.device.type == "mps":  # which has no double precision
        return sinkhorn_divergence(first.cpu(), second.cpu(), distances.cpu()).to(first.device)
    kernel, rows = torch.exp(-((distances.double() / BLUR) ** 2).clamp(max=300)), len(first)
    a, b = torch.cat([first, first, second]).double(), torch.cat([second, first, second]).double()
    with torch.no_grad():  # at the optimum the gradient is the potential itself
        u, v = torch.ones_like(a), torch.ones_like(b)
        for _ in range(_SINKHORN_ROUNDS):
            u = 1 / ((b * v) @ kernel)
            v = 1 / ((a * u) @ kernel)
    across, own, others = (BLUR**2 * (a * u.log() + b * v.log()).sum(1)).split(rows)
    return (across - (own + others) / 2).float()


def unsupervised(chances: torch.Tensor, source: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """How far the map changes distances: those of the source's clusters, and those (m, m) between the rows."""
    return _distortion(chances @ source @ chances.T, target)


def spectral(
    coefficients: torch.Tensor, source: tuple[Spectrum, torch.Tensor], target: tuple[Spectrum, torch.Tensor]
) -> torch.Tensor:
    """The same for a functional map, between each shape's distances in its own basis. It forms no soft map."""
    source_distances, target_distances = (
        (one.basis.T * one.areas) @ distances @ (one.areas[:, None] * one.basis) for one, distances in (source, target)
    )
    return ((coefficients @ source_distances @ coefficients.T - target_distances) ** 2).sum()


def _distortion(mapped: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    """A piece at unit area is larger than it is on the whole, so the two may differ by a scale."""
    scale = (own.mean() / mapped.mean()).clamp(1, 4)
    apart = 1 - torch.eye(len(own), device=own.device)  # a soft point is some way from itself, at no fault
    return (apart * (scale * mapped - own) ** 2).mean()
