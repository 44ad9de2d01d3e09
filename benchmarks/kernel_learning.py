"""Learn the filter's kernels on the recipe's figures, and compare whole matches on held-back ones.

Needs the `recipe` extra.
"""

from pathlib import Path

import numpy as np
import typer
from meshkin.core.analysis.cache import ShapeCache
from meshkin.core.analysis.network.model import shipped_model
from meshkin.core.analysis.shape import analyse
from meshkin.core.matching.config import MatchConfig
from meshkin.core.runtime.backend import Backend
from meshkin.core.runtime.shutdown import run_and_leave
from meshkin.core.training.library import cluster_means
from meshkin.models.recipe.kernel_learning import Lesson, learn_rounds, mean_error
from meshkin.models.recipe.shapes import Shapes
from validation import FIGURES, Pair, figure_pairs, label_error

FIXED = MatchConfig.filter_rounds


def lesson(pair: Pair) -> Lesson:
    source, target = (analyse(mesh, shipped_model(), Backend()) for mesh in pair[:2])
    return Lesson(
        source, target, cluster_means(source) @ pair.source_labels, cluster_means(target) @ pair.target_labels
    )


def main(assets: Path | None = None, pairs: int = 8, steps: int = 300) -> None:
    shapes = Shapes(assets)
    lessons = [
        lesson(pair) for kinds in FIGURES.values() for pair in figure_pairs(shapes, kinds, pairs, held_out=False)
    ]
    learned = learn_rounds(lessons, FIXED, steps)
    print("time, power and weight:", *(", ".join(f"{value:.2g}" for value in step) for step in learned), sep="\n")
    print("held back: after the filter, fixed and learned; after the whole match, fixed and learned")
    for name, kinds in FIGURES.items():
        rows = []
        for pair in figure_pairs(shapes, kinds, pairs):
            held, cache = lesson(pair), ShapeCache()
            rows.append([100 * float(mean_error(held, rounds)) for rounds in (FIXED, learned)])
            for rounds in (FIXED, learned):
                rows[-1].append(label_error(pair, cache=cache, config=MatchConfig(filter_rounds=tuple(rounds))))
        print(f"{name:8}", *(f"{value:6.2f}" for value in np.mean(rows, axis=0)), flush=True)


if __name__ == "__main__":
    run_and_leave(lambda: typer.run(main))
