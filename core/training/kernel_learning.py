"""Learn the filter's kernels: each round's width, spectral window and weight, by descent through the rounds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from ..analysis.shape import Shape
from ..geometry.spectrum import Spectrum
from ..matching.coarse import first_plan
from ..matching.initialisation.features import Initialisation
from ..matching.initialisation.learned import learned_guesses
from ..matching.pmf.filter import Round
from ..runtime.backend import Backend
from ..runtime.progress import Progress, silent
from .pairwise import ramped

RATE = 0.06  # on the logarithms


class Lesson(NamedTuple):
    source: Shape
    target: Shape
    source_places: np.ndarray  # (cells, 3): where each cell is on a shape that both have in common
    target_places: np.ndarray


def learned_schedule(
    lessons: Sequence[Lesson], start: Sequence[Round], steps: int, progress: Progress = silent
) -> list[Round]:
    logs = torch.tensor(start).log().requires_grad_()
    optimiser, rng = torch.optim.Adam([logs]), np.random.default_rng(0)
    for step in range(steps):
        progress(step / steps, "Learning the kernels")
        miss(lessons[rng.integers(len(lessons))], [Round(*row) for row in logs.exp()]).log().backward()
        optimiser.param_groups[0]["lr"] = ramped(RATE, step, steps)
        optimiser.step()
        optimiser.zero_grad()
    return [Round(*row) for row in logs.exp().tolist()]


def miss(lesson: Lesson, schedule: Sequence[Round]) -> torch.Tensor:
    """The mean distance from a target cell's true place to the mean of its matches, which is what the fit takes."""
    put, guess = Backend("cpu").put, learned_guesses(lesson.source, lesson.target)[0]
    source, target = (Spectrum(*map(put, shape.spectrum)) for shape in lesson[:2])
    sieve, plan = first_plan(source, target, Initialisation(put(guess.source), put(guess.target), 0))
    plan = replace(sieve, schedule=schedule).run(plan)
    found = plan @ put(lesson.source_places) / plan.sum(1, keepdim=True)
    return (found - put(lesson.target_places)).norm(dim=1) @ target.areas
