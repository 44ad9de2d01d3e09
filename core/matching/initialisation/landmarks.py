"""How landmarks steer an initialisation, and the one that they make on their own."""

import numpy as np
from array_api_compat import array_namespace

from ...analysis.shape import Shape
from ...geometry.landmarks import Landmarks
from ...geometry.primitives import smoothstep, unit
from ...geometry.spectrum import heat_signatures
from ...runtime.backend import to_numpy
from .features import Initialisation

# Lengths are at unit area.
REACH = 0.07  # how far a landmark steers features that agree with it
FARTHEST = 0.25  # and ones that do not
AGREED, CONTRADICTED = 0.15, 0.3  # how far from a landmark features put it
SILENCING = 0.85  # the share of the features that a landmark takes away where they contradict it


class LandmarkDistances:
    """(coarse clusters, landmarks) along each surface."""

    def __init__(self, source: Shape, target: Shape, landmarks: Landmarks) -> None:
        self.source, self.target = source.distances_from(landmarks.source), target.distances_from(landmarks.target)
        self.count, self.backend = len(landmarks), source.backend

    def errors(self, start: Initialisation) -> np.ndarray:
        """(landmarks,) how far from its place on the source the features would put each."""
        candidates, wanted = to_numpy(start.source), to_numpy(start.target)[self.target.argmin(axis=0)]
        nearest = (wanted @ candidates.T - (candidates**2).sum(axis=1) / 2).argmax(axis=1)
        return self.source[nearest, np.arange(self.count)]

    def contradict(self, start: Initialisation) -> bool:
        return bool(self.count and self.errors(start).max() > CONTRADICTED)

    def steer(self, start: Initialisation) -> Initialisation:
        """Add a bump round each landmark. Where the features contradict one, it is wider, and takes their place."""
        if not self.count:
            return start
        xp, put, errors = array_namespace(start.source), self.backend.put, self.errors(start)
        wrong, reach = smoothstep(errors, AGREED, CONTRADICTED), np.clip(errors, REACH, FARTHEST)
        sides = []
        for features, distances in ((start.source, self.source), (start.target, self.target)):
            near, wide = (np.exp(-0.5 * (distances / width) ** 2) for width in (REACH, reach))
            silenced = (wrong * wide).max(axis=1, keepdims=True, initial=0)
            bumps = [_cap(near), _cap(wrong * wide) * 1.5]
            sides.append(xp.concat([features * put(1 - SILENCING * silenced), put(np.hstack(bumps))], axis=1))
        return Initialisation(*sides)


def landmark_initialisation(source: Shape, target: Shape, landmarks: LandmarkDistances) -> Initialisation:
    """From how near each cluster is to each landmark, against the others, and from how much of a tip it is."""
    sides = []
    for shape, distances in ((source, landmarks.source), (target, landmarks.target)):
        distances = distances / distances.mean(axis=0).mean()
        nearness = unit(np.hstack([np.cos(np.minimum(distances, 2) * np.pi / 2), np.sin(distances * np.pi / 2)]))
        heat = heat_signatures(shape.proxy.eigenvalues, shape.proxy.basis, (3e-3, 2e-2))
        sides.append(shape.backend.put(np.hstack([1.5 * nearness, 0.3 * heat])))
    return Initialisation(*sides)


def _cap(bumps: np.ndarray) -> np.ndarray:
    """No more than 1 in all, where they crowd."""
    return bumps / np.maximum(np.linalg.norm(bumps, axis=1, keepdims=True), 1)
