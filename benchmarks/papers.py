"""`make papers`: the comparisons of FMNet's and the product manifold filter's authors, on generated bodies.

It writes docs/papers.png, and the table in docs/papers.md. Needs the `recipe` extra.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import igl
import meshkin
import numpy as np
import torch
import typer
from matplotlib.figure import Figure
from meshkin.core.analysis.network.model import shipped_model
from meshkin.core.analysis.proxy import farthest_points
from meshkin.core.analysis.shape import Shape, analyse
from meshkin.core.analysis.shot_baseline import describe_shot, shot
from meshkin.core.geometry.clusters import central_members
from meshkin.core.matching.fmnet.functional_map import functional_map, soft_correspondence
from meshkin.core.matching.pmf.bijection import TIMES
from meshkin.core.runtime.backend import Backend
from meshkin.core.runtime.shutdown import run_and_leave
from meshkin.core.training.initial_weights import initial_weights
from meshkin.core.training.library import Library
from meshkin.core.training.pairwise import PairTrainer
from meshkin.core.training.tuning import Tuning
from meshkin.models.recipe.bodies import Bodies
from meshkin.models.recipe.posing import posed
from scipy.spatial import cKDTree
from things import aeroplane, centaur, thing, writhing

DOCS = Path(__file__).parents[1] / "docs"
TRAINED_ON, LABELLED, PAIRS = 40, 4, 8
Errors = np.ndarray  # of all the pairs' probes
Rows = Iterator[tuple[str, str, Errors]]  # the comparison, the method, and its errors


class Trial:
    """Two shapes of one topology, which gives the truth. The probes are one vertex in each target cluster."""

    def __init__(self, source: meshkin.Mesh, target: meshkin.Mesh) -> None:
        self.source, self.target = (analyse(mesh, shipped_model(), Backend()) for mesh in (source, target))
        self.meshes = source, target
        centres = self.target.surface.at_fine(
            central_members(self.target.proxy.outer, self.target.proxy.coarse_of), target
        )
        self.probes = centres.nearest_vertices()
        self.coarse_of = clusters_of(self.source)

    def of_clusters(self, found: np.ndarray, renamed: np.ndarray | None = None) -> Errors:
        truth = self.probes if renamed is None else renamed[self.probes]
        return 100 * self.source.proxy.distances[found, self.coarse_of[truth]]

    def of_vertices(self, found: np.ndarray, renamed: np.ndarray | None = None) -> Errors:
        return self.of_clusters(self.coarse_of[found[self.probes]], renamed)


def clusters_of(shape: Shape) -> np.ndarray:
    return shape.proxy.coarse_of[shape.surface.outer_of_mesh]


def over(trials: list[Trial], method: Callable[[Trial], Errors]) -> Errors:
    return np.concatenate([method(trial) for trial in trials])


def networks(meshes: list[meshkin.Mesh], trials: list[Trial], steps: int) -> Rows:
    """The paper's network from nothing, under each loss, and then its best functional map through the filter."""
    library = Library(shipped_model(), baseline=True)
    for mesh in meshes:
        library.add(mesh)
    everything = library.entries
    few = [entry if row < LABELLED else replace(entry, topology=row) for row, entry in enumerate(everything)]
    histograms = {shape: shot(shape.proxy).astype(np.float32) for one in trials for shape in (one.source, one.target)}

    def trained(loss: str, entries: list) -> dict[Shape, np.ndarray]:
        library.entries = entries
        trainer = PairTrainer(initial_weights(0, baseline=True), "cpu", functional_share=1)
        tuning = Tuning(trainer, library, range(len(entries)), loss, steps, 0)
        for step in range(steps):
            tuning.advance(step)
        return {shape: describe_shot(trainer.arrays(), values) for shape, values in histograms.items()}

    def coefficients(one: Trial, features: dict) -> np.ndarray:
        return functional_map(one.source.spectrum, one.target.spectrum, features[one.source], features[one.target])

    def mapped(features: dict) -> Errors:
        def found(one: Trial) -> Errors:
            chances = soft_correspondence(one.source.spectrum, one.target.spectrum, coefficients(one, features))
            return one.of_clusters((chances / one.source.spectrum.areas).argmax(axis=1))

        return over(trials, found)

    def nearest(features: dict) -> Errors:
        return over(trials, lambda one: one.of_clusters((features[one.target] @ features[one.source].T).argmax(axis=1)))

    def filtered(one: Trial) -> Errors:
        source_basis, target_basis = (shape.proxy.basis[clusters_of(shape)] for shape in (one.source, one.target))
        start = coefficients(one, supervised), source_basis, target_basis
        return one.of_vertices(meshkin.filter_map(*one.meshes, functional_map=start).point_map)

    siamese, supervised = trained("siamese", everything), trained("supervised", everything)
    yield "Siamese against FMNet", "SHOT, nearest descriptor", nearest(histograms)
    yield "Siamese against FMNet", "SHOT, functional map", mapped(histograms)
    yield "Siamese against FMNet", "Siamese, nearest descriptor", nearest(siamese)
    yield "Siamese against FMNet", "Siamese, functional map", mapped(siamese)
    yield "Siamese against FMNet", "FMNet", mapped(supervised)
    yield "Losses", "Supervised", mapped(supervised)
    yield "Losses", "Sinkhorn divergence", mapped(trained("sinkhorn", everything))
    yield "Losses", "Unsupervised", mapped(trained("unsupervised", everything))
    yield "Losses", "Spectral unsupervised", mapped(trained("spectral", everything))
    yield "Losses", f"Semi-supervised, {LABELLED} labelled", mapped(trained("auto", few))
    yield "Losses", f"Those {LABELLED} alone", mapped(trained("supervised", everything[:LABELLED]))
    yield "Filtering a functional map", "Before", mapped(supervised)
    yield "Filtering a functional map", "After", over(trials, filtered)
    yield "Filtering a functional map", "Meshkin's whole match", over(trials, matched)


def matched(trial: Trial, adapt: bool = False) -> Errors:
    source, target = trial.meshes
    found = meshkin.match(source, meshkin.Mesh(target.vertices, target.triangles[:-1]), adapt=adapt)  # not a copy
    return trial.of_vertices(found.nearest_vertices())


def self_supervision(rng: np.random.Generator) -> Rows:
    things = [igl.upsample(*thing(make, rng)) for make in [centaur, aeroplane] * (PAIRS // 2)]
    trials = [Trial(*(meshkin.Mesh(*writhing(one, rng)) for _ in range(2))) for one in things]
    yield "Self-supervision on new kinds", "Before", over(trials, matched)
    yield "Self-supervision on new kinds", "After", over(trials, lambda one: matched(one, adapt=True))


def filters(trials: list[Trial], mirror: np.ndarray) -> Rows:
    def from_points(one: Trial, rounds: int) -> Errors:
        points = one.probes[farthest_points(one.target.points[one.probes], 20)]
        found = meshkin.filter_map(*one.meshes, np.column_stack([points, points]), times=TIMES[:rounds])
        return one.of_vertices(found.point_map)

    def from_nothing(one: Trial, times: list[float]) -> Errors:
        found = meshkin.filter_map(*one.meshes, times=times).point_map
        return min(one.of_vertices(found), one.of_vertices(found, mirror), key=np.mean)

    for rounds in (1, 2, 3, 5, 10):
        errors = np.concatenate([from_points(one, rounds) for one in trials])
        yield "The filter from 20 points", f"Round {rounds}", errors
    schedules = {"Narrow": [TIMES[-1]] * len(TIMES), "Wide": [TIMES[0]] * len(TIMES), "Shrinking": list(TIMES)}
    for name, times in schedules.items():
        yield "Kernels from a random start", name, np.concatenate([from_nothing(one, times) for one in trials])


def write(rows: list[tuple[str, str, Errors]]) -> None:
    figure, limits = Figure((13, 7.5), layout="constrained"), np.linspace(0, 25, 101)
    names = list(dict.fromkeys(row[0] for row in rows))
    plots = dict(zip(names, figure.subplots(2, 3, sharex=True, sharey=True).flat, strict=True))
    lines = ["| Comparison | Method | Mean error | % within 5 |", "|---|---|---|---|"]
    for name, method, errors in rows:
        first = "" if plots[name].lines else name
        lines.append(f"| {first} | {method} | {errors.mean():.1f} | {100 * (errors <= 5).mean():.0f} |")
        plots[name].plot(limits, 100 * (errors[:, None] <= limits).mean(axis=0), label=method)
    for name, plot in plots.items():
        plot.set(title=name, xlim=(0, 25), ylim=(0, 101))
        plot.legend(fontsize=9)
    figure.supxlabel("Geodesic error, in hundredths of the square root of the area")
    figure.supylabel("% of points within it")
    figure.savefig(DOCS / "papers.png", dpi=90)
    page = (DOCS / "papers.md").read_text("utf-8")
    page = re.sub(r"\| Comparison .*?\n\n", "\n".join(lines) + "\n\n", page, count=1, flags=re.S)
    (DOCS / "papers.md").write_text(page, "utf-8")


def main(steps: int = 800) -> None:
    torch.set_flush_denormal(True)
    bodies, rng = Bodies(None), np.random.default_rng(2017)
    figures = (posed(bodies.draw(rng), rng)[0] for _ in range(TRAINED_ON + 2 * PAIRS))
    meshes = [meshkin.Mesh(figure.vertices, figure.triangles) for figure in figures]
    trials = [Trial(*meshes[row : row + 2]) for row in range(TRAINED_ON, len(meshes), 2)]
    mirror = cKDTree(bodies.template.vertices).query(bodies.template.vertices * [-1, 1, 1])[1]
    rows = []
    for rows_of in (networks(meshes[:TRAINED_ON], trials, steps), self_supervision(rng), filters(trials, mirror)):
        for name, method, errors in rows_of:
            print(f"{name}: {method}: {errors.mean():.2f}", flush=True)
            rows.append((name, method, errors))
    write(rows)


if __name__ == "__main__":
    run_and_leave(lambda: typer.run(main))
