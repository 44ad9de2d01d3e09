"""Learn the filter's kernels: each round's width, spectral window and weight, by descent through the rounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from ...core.analysis.shape import Shape
from ...core.geometry.spectrum import Spectrum
from ...core.matching.coarse import filter_initialisation
from ...core.matching.config import MatchConfig
from ...core.matching.initialisation.features import Initialisation
from ...core.matching.initialisation.learned import learned_initialisations
from ...core.matching.pmf.kernels import Round
from ...core.runtime.backend import Backend
from ...core.runtime.progress import Progress, silent
from ...core.training.pairwise import ramp_rate

RATE = 0.06  # on the logarithms


class Lesson(NamedTuple):
    source: Shape
    target: Shape
    source_labels: np.ndarray  # (clusters, 3): where each cluster is on a shape that both have in common
    target_labels: np.ndarray


def learn_rounds(
    lessons: Sequence[Lesson], start: Sequence[Round], steps: int, progress: Progress = silent
) -> list[Round]:
    logs = torch.tensor(start).log().requires_grad_()
    optimiser, rng = torch.optim.Adam([logs]), np.random.default_rng(0)
    for step in range(steps):
        progress(step / steps, "Learning the kernels")
        mean_error(lessons[rng.integers(len(lessons))], [Round(*row) for row in logs.exp()]).log().backward()
        optimiser.param_groups[0]["lr"] = ramp_rate(RATE, step, steps)
        optimiser.step()
        optimiser.zero_grad()
    return [Round(*row) for row in logs.exp().tolist()]


def mean_error(lesson: Lesson, rounds: Sequence[Round]) -> torch.Tensor:
    """The mean distance from a target cluster's true place to the mean of its matches, which registration takes."""
    put, start = Backend("cpu").put, learned_initialisations(lesson.source, lesson.target)[0]
    source, target = (Spectrum(*map(put, shape.spectrum)) for shape in lesson[:2])
    start = Initialisation(put(start.source), put(start.target))
    _, plan = filter_initialisation(source, target, start, MatchConfig(filter_rounds=tuple(rounds)))
    found = plan @ put(lesson.source_labels) / plan.sum(1, keepdim=True)
    return (found - put(lesson.target_labels)).norm(dim=1) @ target.areas
