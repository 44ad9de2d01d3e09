"""Learn the filter's kernels on the recipe's figures, and compare whole matches on held-back ones.

Needs the `recipe` extra.
"""

from pathlib import Path
from unittest.mock import patch

import numpy as np
import typer
from meshkin.core.analysis.cache import ShapeCache
from meshkin.core.analysis.network.model import shipped_model
from meshkin.core.analysis.shape import prepare
from meshkin.core.matching import coarse
from meshkin.core.matching.pmf.filter import Round
from meshkin.core.runtime.backend import Backend
from meshkin.core.runtime.shutdown import run_and_leave
from meshkin.core.training.kernel_learning import Lesson, learned_schedule, miss
from meshkin.core.training.library import cell_means
from meshkin.models.recipe.shapes import Shapes
from validation import FIGURES, Pair, figure_pairs, label_error

FIXED = (Round(4e-3), Round(2e-3), Round(1e-3))


def lesson(pair: Pair) -> Lesson:
    source, target = (prepare(mesh, shipped_model(), Backend()) for mesh in pair[:2])
    return Lesson(source, target, cell_means(source) @ pair.source_places, cell_means(target) @ pair.target_places)


def main(assets: Path | None = None, pairs: int = 8, steps: int = 300) -> None:
    shapes = Shapes(assets)
    lessons = [
        lesson(pair) for kinds in FIGURES.values() for pair in figure_pairs(shapes, kinds, pairs, held_out=False)
    ]
    learned = learned_schedule(lessons, FIXED, steps)
    print("time, power and weight:", *(", ".join(f"{value:.2g}" for value in step) for step in learned), sep="\n")
    print("held back: after the filter, fixed and learned; after the whole match, fixed and learned")
    for name, kinds in FIGURES.items():
        rows = []
        for pair in figure_pairs(shapes, kinds, pairs):
            held, cache = lesson(pair), ShapeCache()
            rows.append([100 * float(miss(held, schedule)) for schedule in (FIXED, learned)])
            for schedule in (FIXED, learned):
                with patch.object(coarse, "SCHEDULE", schedule):
                    rows[-1].append(label_error(pair, cache=cache))
        print(f"{name:8}", *(f"{value:6.2f}" for value in np.mean(rows, axis=0)), flush=True)


if __name__ == "__main__":
    run_and_leave(lambda: typer.run(main))
