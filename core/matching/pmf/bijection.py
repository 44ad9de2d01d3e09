"""The product manifold filter on its own: from a rough or sparse map to a true bijection between samples."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...errors import MeshkinError
from ...geometry.landmarks import Landmarks, Pairs, check_landmarks
from ...geometry.mesh import Mesh
from ...geometry.primitives import selection_matrix
from ...geometry.surface_points import SurfacePoints
from ...io.archive import read_archive, write_archive
from ...runtime.backend import Array, Backend, check_device, on_device, to_numpy
from ...runtime.progress import Progress, silent
from ...runtime.threads import all_cores, each, together
from .filter import filter_plan
from .initial_plans import from_functional_map, from_point_map, from_soft_map
from .kernels import ProductKernel, local
from .projections import ExactBijection, SparseBijection
from .sample_hierarchy import SampleHierarchy

FORMAT = "meshkin bijection"
VERSION = 1
FEWEST_SAMPLES, MOST_SAMPLES, MOST_SLACK, MOST_ROUNDS = 50, 100_000, 0.9, 1000
TIMES = tuple(np.geomspace(2.6e-2, 5.2e-4, 10))  # the authors'
DENSE = 1000  # source samples: up to here every pair is a candidate
GROWTH = 2.5  # the most that the samples multiply from one level to the next
LOCAL_ROUNDS = 2  # at each finer level
LANDMARK_WEIGHT = 0.5  # of a landmark in every round, at its own place, against 1 for a perfect neighbourhood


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
        on_source = SurfacePoints(source.triangles, self.source_faces, self.source_barycentric)
        on_target = SurfacePoints(target.triangles, self.target_faces, self.target_barycentric)
        return on_source.interpolate(source.vertices), on_target.interpolate(target.vertices)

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
    known = check_landmarks(landmarks, source, target)
    progress(0, "Sampling")
    counts = _levels(samples, slack)
    features = _features(descriptors, source, target)
    source_samples, target_samples = together(
        lambda: SampleHierarchy(source, [round(count / (1 - slack)) for count in counts], features[0]),
        lambda: SampleHierarchy(target, counts, features[1]),
    )
    pair = _SampledPair(source_samples, target_samples, kernel, descriptor_weight, slack)
    pins = pair.landmark_plan(known)
    given = {from_point_map: point_map, from_soft_map: soft_map, from_functional_map: functional_map}
    plans = [
        read(source_samples.coarsest, target_samples.coarsest, one) for read, one in given.items() if one is not None
    ]
    if len(known):
        plans.append(pins)
    if not plans:
        plans.append(np.random.default_rng(seed).random(pins.shape) ** 1000 * (descriptors is None))
    plan = np.mean([one * (counts[0] / (one.sum() + 1e-30)) for one in plans], axis=0)

    partners, energies = on_device(device, progress, partial(pair.filter_coarsest, plan, pins, times))
    for level in range(1, len(counts)):
        progress(0.6 + 0.4 * counts[level - 1] / samples, "Refining")
        partners = pair.refine(level, partners)
    on_source, on_target = source_samples.points(-1)[partners], target_samples.points(-1)
    point_map = on_source.nearest_vertices()[target_samples.sample_of_vertices(-1)]
    progress(1, "Filtered")
    return Bijection(
        on_source.faces, on_source.barycentric, on_target.faces, on_target.barycentric, point_map, np.array(energies)
    )


@dataclass(frozen=True)
class _SampledPair:
    source: SampleHierarchy
    target: SampleHierarchy
    kernel: str
    descriptor_weight: float
    slack: float

    def landmark_plan(self, landmarks: Landmarks) -> np.ndarray:
        """(target samples, source samples) at the coarsest level: how many landmarks join each two."""
        plan = np.zeros((self.target.count(0), self.source.count(0)))
        if len(landmarks):
            np.add.at(plan, (self.target.samples_at(landmarks.target), self.source.samples_at(landmarks.source)), 1)
        return plan

    def filter_coarsest(
        self, plan: np.ndarray, pins: np.ndarray, times: Sequence[float], backend: Backend, progress: Progress
    ) -> tuple[np.ndarray, list[float]]:
        """Each target sample's partner, and the energy after each round."""

        def kernel_at(time: float) -> ProductKernel:
            source_kernel = self.source.dense_kernel(self.kernel, time, backend)
            return ProductKernel(source_kernel, self.target.dense_kernel(self.kernel, time / (1 - self.slack), backend))

        affinity = self.descriptor_weight * self.target.features(0) @ self.source.features(0).T
        if pins.any():
            bumps = to_numpy(kernel_at(min(times)).smooth(backend.put(pins)))
            affinity = affinity + LANDMARK_WEIGHT * bumps / bumps.max()
        projection, energies = ExactBijection(backend.put(affinity)), list[float]()

        def record(kernel: ProductKernel, plan: Array) -> None:
            progress(0.3 + 0.3 * len(energies) / len(times), "Filtering")
            energies.append(projection.energy(kernel, plan))

        plan = filter_plan(backend.put(plan), map(kernel_at, times), projection, record)
        return to_numpy(plan).argmax(axis=1), energies

    def refine(self, level: int, partners: np.ndarray) -> np.ndarray:
        """The partners at this level, from those at the one before."""
        source, target = self.source, self.target
        source_features, target_features = source.features(level), self.descriptor_weight * target.features(level)

        def affinity(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            channels = zip(target_features.T, source_features.T, strict=True)
            return sum((a[rows] * b[columns] for a, b in channels), np.zeros(len(rows)))

        plan = target.parents(level) @ selection_matrix(partners, source.count(level - 1)) @ source.parents(level).T
        source_kernel, target_kernel = each(
            lambda one: local(one.levels[level].clusters, self.kernel), (source, target)
        )
        kernels = [ProductKernel(source_kernel, target_kernel)] * LOCAL_ROUNDS
        return filter_plan(plan, kernels, SparseBijection(affinity)).indices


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
