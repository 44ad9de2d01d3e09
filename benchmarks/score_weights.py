"""How well the score chooses between coarse maps, on generated pairs that leave a choice, and the best weights.

Needs the `recipe` extra.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import meshkin
import numpy as np
import typer
from meshkin.core.analysis.cache import ShapeCache
from meshkin.core.analysis.network.model import shipped_model
from meshkin.core.analysis.proxy import farthest_points
from meshkin.core.geometry.landmarks import check_landmarks
from meshkin.core.matching.coarse import choose_initialisations, make_candidate
from meshkin.core.matching.initialisation.landmarks import LandmarkDistances
from meshkin.core.matching.score import WEIGHTS, Faults, measure_faults
from meshkin.core.matching.shape_pair import ShapePair
from meshkin.core.runtime.backend import Backend
from meshkin.core.runtime.shutdown import run_and_leave
from meshkin.core.training.library import cluster_means
from meshkin.models.recipe.shapes import Shapes
from scipy.optimize import minimize
from scipy.spatial import cKDTree
from scipy.special import log_softmax, softmax
from things import writhing
from validation import FIGURES, SEED, Pair, figure_pairs, rotate, thing_pairs

STRETCH = 0.2  # of each axis of a figure, as a logarithm, so that the network is often unsure of it
SHARPNESS = 6  # how strongly the fit prefers a map with less error


class Choice(NamedTuple):
    faults: np.ndarray  # (candidates, faults)
    errors: np.ndarray  # (candidates,)


def hard_pairs(shapes: Shapes, count: int) -> dict[str, list[Pair]]:
    rng = np.random.default_rng(SEED)

    def stretch(pair: Pair) -> Pair:
        vertices = pair.target.vertices * np.exp(rng.normal(0, STRETCH, 3))
        return pair._replace(target=meshkin.Mesh(vertices, pair.target.triangles))

    def twist(pair: Pair) -> Pair:
        return pair._replace(target=meshkin.Mesh(*writhing((pair.target.vertices, pair.target.triangles), rng)))

    things = list(thing_pairs(count))
    figures = [stretch(pair) for kinds in FIGURES.values() for pair in figure_pairs(shapes, kinds, count)]
    return {"figures": figures, "things": things, "twisted things": [twist(pair) for pair in things]}


def choices_of(pair: Pair, clicks: int) -> Iterator[Choice]:
    """With no landmarks, and with so many."""
    source, target = (ShapeCache().analyse(mesh, shipped_model(), Backend()) for mesh in pair[:2])
    on_source, on_target = cluster_means(source) @ pair.source_labels, cluster_means(target) @ pair.target_labels
    clicked = farthest_points(pair.target_labels, clicks)
    for given in (None, np.column_stack([cKDTree(pair.source_labels).query(pair.target_labels[clicked])[1], clicked])):
        shapes = ShapePair(source, target, check_landmarks(given, pair.source, pair.target))
        landmarks = LandmarkDistances(source, target, shapes.landmarks)
        if len(starts := choose_initialisations(shapes, landmarks)[0]) > 1:
            plans = np.array([make_candidate(shapes, landmarks, start).plan for start in starts])
            errors = np.linalg.norm(plans @ on_source / plans.sum(axis=2, keepdims=True) - on_target, axis=2)
            faults = np.array([measure_faults(shapes, plan, landmarks) for plan in plans])
            yield Choice(faults, 100 * errors @ target.proxy.coarse.areas)


def fit_weights(choices: list[Choice]) -> np.ndarray:
    def loss(weights: np.ndarray) -> float:
        terms = (softmax(-SHARPNESS * np.log1p(errors)) @ log_softmax(-faults @ weights) for faults, errors in choices)
        return 1e-3 * weights @ weights - sum(terms)

    weights = minimize(loss, np.ones(len(WEIGHTS)), bounds=[(0, None)] * len(WEIGHTS)).x
    return weights / weights[0]


def main(assets: Path | None = None, pairs: int = 30) -> None:
    everything = []
    print(f"{'mean error of':16}{'choices':>8}{'first':>8}{'chosen':>8}{'best':>8}")
    for name, members in hard_pairs(Shapes(assets), pairs).items():
        members = [rotate(pair, seed) if seed % 2 else pair for seed, pair in enumerate(members)]
        choices = [one for index, pair in enumerate(members) for one in choices_of(pair, 2 + index % 4)]
        rows = [(errors[0], errors[(faults @ WEIGHTS).argmin()], errors.min()) for faults, errors in choices]
        print(f"{name:16}{len(rows):8}", *(f"{value:7.2f}" for value in np.mean(rows, axis=0)), flush=True)
        everything += choices
    print("These would give", Faults(*fit_weights(everything).round(2).tolist()))


if __name__ == "__main__":
    run_and_leave(lambda: typer.run(main))
