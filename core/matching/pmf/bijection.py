"""The product manifold filter on its own: from a rough or sparse map to a true bijection between samples."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...errors import MeshkinError
from ...geometry.landmarks import Landmarks, Pairs, checked_landmarks
from ...geometry.mesh import Mesh
from ...geometry.primitives import blend_matrix
from ...geometry.surface_points import SurfacePoints
from ...io.archive import read_archive, write_archive
from ...runtime.backend import Backend, check_device, on_device, to_numpy
from ...runtime.progress import Progress, silent
from ...runtime.threads import all_cores, each, together
from . import initial_plans as starts
from . import kernels
from .exact_rounds import dense_rounds, local_rounds
from .sample_hierarchy import SampleHierarchy

FORMAT = "meshkin bijection"
VERSION = 1
FEWEST_SAMPLES, MOST_SAMPLES, MOST_SLACK, MOST_ROUNDS = 50, 100_000, 0.9, 1000
TIMES = tuple(np.geomspace(2.6e-2, 5.2e-4, 10))  # the authors'
DENSE = 1000  # source samples: up to here every pair is a candidate
GROWTH = 2.5  # the most that the samples multiply from one level to the next
LANDMARK_SAY = 0.5  # of a landmark in every round, at its own place, against 1 for a perfect neighbourhood


@dataclass(frozen=True, eq=False)
class Bijection:
    """Row `i` of the source's arrays and row `i` of the target's are one pair of samples."""

    source_faces: np.ndarray  # (samples,)
    source_barycentric: np.ndarray  # (samples, 3)
    target_faces: np.ndarray
    target_barycentric: np.ndarray
    point_map: np.ndarray  # (target vertices,) the source vertex nearest to the partner of each one's sample
    energies: np.ndarray  # (times,) after each round at the coarsest level

    def points(self, source: Mesh, target: Mesh) -> tuple[np.ndarray, np.ndarray]:
        """The pairs' positions (samples, 3), on the source and on the target."""
        ours = SurfacePoints(source.triangles, self.source_faces, self.source_barycentric)
        theirs = SurfacePoints(target.triangles, self.target_faces, self.target_barycentric)
        return ours.interpolate(source.vertices), theirs.interpolate(target.vertices)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_archive(Path(path), FORMAT, VERSION, vars(self))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Bijection":
        arrays = read_archive(Path(path), FORMAT, VERSION)
        if missing := [one.name for one in fields(cls) if one.name not in arrays]:
            raise MeshkinError(f"{path} is damaged: it has no {missing[0]}.")
        return cls(**{one.name: arrays[one.name] for one in fields(cls)})


@all_cores()
def filter_map(
    source: Mesh,
    target: Mesh,
    landmarks: Pairs | None = None,
    *,
    point_map: Any = None,
    functional_map: tuple[ArrayLike, ArrayLike, ArrayLike] | None = None,
    soft_map: Any = None,
    samples: int = 1000,
    kernel: str = "heat",
    times: Sequence[float] = TIMES,
    descriptors: tuple[ArrayLike, ArrayLike] | None = None,
    descriptor_weight: float = 1,
    slack: float = 0,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
) -> Bijection:
    """Pair `samples` evenly spread points of the target with as many of the source, one to one.

    It starts from all that it is given, or else from a random map. There is a round for each of the `times`.
    `slack` is the share of the source's area that the target lacks.
    """
    _check(samples, kernel, times, descriptor_weight, slack)
    check_device(device)
    known = checked_landmarks(landmarks, source, target)
    progress(0, "Sampling")
    counts = _levels(samples, slack)
    features = _features(descriptors, source, target)
    ours, theirs = together(
        lambda: SampleHierarchy(source, [round(count / (1 - slack)) for count in counts], features[0]),
        lambda: SampleHierarchy(target, counts, features[1]),
    )
    affinity = descriptor_weight * theirs.features(0) @ ours.features(0).T
    given = [(starts.from_point_map, point_map), (starts.from_soft_map, soft_map)]
    given.append((starts.from_functional_map, functional_map))
    plans = [read(ours.side, theirs.side, one) for read, one in given if one is not None]
    if (pins := _pins(ours, theirs, known, affinity.shape)).any():
        plans.append(pins)
    if not plans:
        plans.append(np.random.default_rng(seed).random(affinity.shape) ** 1000 * (descriptors is None))
    plan = np.mean([one * (counts[0] / (one.sum() + 1e-30)) for one in plans], axis=0)

    coarsest = partial(_filter_coarsest, ours, theirs, plan, affinity, pins, kernel, times, slack)
    partners, energies = on_device(device, progress, coarsest)
    for level in range(1, len(counts)):
        progress(0.6 + 0.4 * counts[level - 1] / samples, "Refining")
        partners = _refined(ours, theirs, level, partners, kernel, descriptor_weight)
    on_source, on_target = ours.points(-1)[partners], theirs.points(-1)
    point_map = on_source.nearest_vertices()[theirs.levels[-1].sample_of[theirs.node_of]]
    progress(1, "Filtered")
    return Bijection(
        on_source.faces, on_source.barycentric, on_target.faces, on_target.barycentric, point_map, np.array(energies)
    )


def _pins(source: SampleHierarchy, target: SampleHierarchy, landmarks: Landmarks, shape: tuple[int, ...]) -> np.ndarray:
    """(target samples, source samples): how many landmarks join each two."""
    pins = np.zeros(shape)
    if len(landmarks):
        np.add.at(pins, (target.samples_at(landmarks.target), source.samples_at(landmarks.source)), 1)
    return pins


def _filter_coarsest(
    source: SampleHierarchy,
    target: SampleHierarchy,
    plan: np.ndarray,
    affinity: np.ndarray,
    pins: np.ndarray,
    kernel: str,
    times: Sequence[float],
    slack: float,
    backend: Backend,
    progress: Progress,
) -> tuple[np.ndarray, list[float]]:
    """Each target sample's partner at the first level, and the energy after each round."""

    def pairs(schedule: Sequence[float]) -> Iterator[tuple[kernels.Kernel, kernels.Kernel]]:
        a, b = source.kernels(kernel, backend), target.kernels(kernel, backend)
        return ((a(time), b(time / (1 - slack))) for time in schedule)

    if pins.any():
        pushed, own = kernels.factors(*next(pairs([min(times)])), backend.put(pins))
        bumps = to_numpy(pushed @ own.T)
        affinity = affinity + LANDMARK_SAY * bumps / bumps.max()
    energies = []
    for index, result in enumerate(dense_rounds(pairs(times), backend.put(plan), backend.put(affinity))):
        progress(0.3 + 0.3 * index / len(times), "Filtering")
        partners = to_numpy(result[0])
        energies.append(result[1])
    return partners, energies


def _refined(
    source: SampleHierarchy, target: SampleHierarchy, level: int, partners: np.ndarray, kind: str, weight: float
) -> np.ndarray:
    ours, theirs = source.features(level), weight * target.features(level)

    def affinity(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return sum((a[rows] * b[columns] for a, b in zip(theirs.T, ours.T, strict=True)), np.zeros(len(rows)))

    coarse = blend_matrix(partners[:, None], np.ones((len(partners), 1)), len(source.levels[level - 1].nodes))
    plan = target.parents(level) @ coarse @ source.parents(level).T
    first, second = each(lambda one: kernels.local(one.levels[level].patches, kind), (source, target))
    return local_rounds(first, second, plan, affinity)


def _levels(samples: int, slack: float) -> list[int]:
    """The target's samples at each level."""
    first = min(samples, round(DENSE * (1 - slack)))
    steps = int(np.ceil(np.log(samples / first) / np.log(GROWTH)))
    return [round(count) for count in np.geomspace(first, samples, steps + 1)]


def _features(descriptors: Any, source: Mesh, target: Mesh) -> list[np.ndarray]:
    counts = len(source.vertices), len(target.vertices)
    if descriptors is None:
        return [np.zeros((count, 0)) for count in counts]
    parts = [np.asarray(part, float) for part in descriptors]
    shapes = [part.shape for part in parts]
    if shapes != [(count, *shapes[0][-1:]) for count in counts] or not all(np.isfinite(part).all() for part in parts):
        raise MeshkinError(
            f"Descriptors need two arrays of finite numbers, ({counts[0]}, d) and ({counts[1]}, d), not {shapes}."
        )
    return parts


def _check(samples: int, kernel: str, times: Sequence[float], weight: float, slack: float) -> None:
    if not (isinstance(slack, Real) and 0 <= slack <= MOST_SLACK):
        raise MeshkinError(f"The slack must be from 0 to {MOST_SLACK}, not {slack!r}.")
    if not (isinstance(samples, Integral) and FEWEST_SAMPLES <= samples <= MOST_SAMPLES * (1 - slack)):
        most = int(MOST_SAMPLES * (1 - slack))
        raise MeshkinError(f"The samples must be a whole number from {FEWEST_SAMPLES} to {most:,}, not {samples!r}.")
    if kernel not in ("heat", "gaussian"):
        raise MeshkinError(f"Unknown kernel {kernel!r}. Choose heat or gaussian.")
    if not (np.ndim(times) == 1 and 0 < len(times) <= MOST_ROUNDS and all(0 < time <= 1 for time in times)):
        raise MeshkinError(f"The times must be a list of 1 to {MOST_ROUNDS:,} numbers, each over 0 and up to 1.")
    if not 0 <= weight < np.inf:
        raise MeshkinError(f"The descriptors' weight must be a number from 0 up, not {weight!r}.")
