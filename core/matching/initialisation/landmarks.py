"""How landmarks steer a guess, and the guess that they make on their own."""

from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from ...analysis.shape import Shape
from ...geometry.landmarks import Landmarks
from ...geometry.primitives import smoothstep, unit
from ...geometry.spectrum import heat_signatures
from ...runtime.backend import to_numpy
from .features import Initialisation

# Lengths are at unit area.
REACH = 0.07  # how far a landmark steers a guess that agrees with it
FARTHEST = 0.25  # and one that does not
AGREED, CONTRADICTED = 0.15, 0.3  # how far from a landmark a guess puts it


@dataclass(frozen=True)
class Steering:
    source: np.ndarray  # (cells, landmarks) distances along the surface
    target: np.ndarray

    def misses(self, guess: Initialisation) -> np.ndarray:
        """(landmarks,) how far from its place on the source the guess would put each."""
        ours, theirs = to_numpy(guess.source), to_numpy(guess.target)[self.target.argmin(axis=0)]
        chosen = (theirs @ ours.T - (ours**2).sum(axis=1) / 2).argmax(axis=1)
        return self.source[chosen, np.arange(len(chosen))]

    def steered(self, guess: Initialisation, shape: Shape) -> Initialisation:
        """With a bump round each landmark. Where the guess contradicts one, the bump is wider, and takes its place."""
        xp, put, misses = array_namespace(guess.source), shape.backend.put, self.misses(guess)
        wrong, reach = smoothstep(misses, AGREED, CONTRADICTED), np.clip(misses, REACH, FARTHEST)
        sides = []
        for features, distances in ((guess.source, self.source), (guess.target, self.target)):
            near, wide = (np.exp(-0.5 * (distances / width) ** 2) for width in (REACH, reach))
            silenced = (wrong * wide).max(axis=1, keepdims=True, initial=0)
            bumps = [_capped(near), _capped(wrong * wide) * 1.5]
            sides.append(xp.concat([features * put(1 - 0.85 * silenced), put(np.hstack(bumps))], axis=1))
        return Initialisation(sides[0], sides[1], guess.bonus - float(np.minimum(misses, 2 * FARTHEST).mean()))

    def guess(self, source: Shape, target: Shape) -> Initialisation:
        """From how near each cell is to each landmark, against the others, and from how much of a tip it is."""
        sides = []
        for shape, distances in ((source, self.source), (target, self.target)):
            distances = distances / distances.mean(axis=0).mean()
            nearness = unit(np.hstack([np.cos(np.minimum(distances, 2) * np.pi / 2), np.sin(distances * np.pi / 2)]))
            heat = heat_signatures(shape.proxy.eigenvalues, shape.proxy.basis, (3e-3, 2e-2))
            sides.append(shape.backend.put(np.hstack([1.5 * nearness, 0.3 * heat])))
        return Initialisation(sides[0], sides[1], -0.1)


def steering(source: Shape, target: Shape, landmarks: Landmarks) -> Steering:
    return Steering(source.distances_from(landmarks.source), target.distances_from(landmarks.target))


def _capped(bumps: np.ndarray) -> np.ndarray:
    """No more than 1 in all, where they crowd."""
    return bumps / np.maximum(np.linalg.norm(bumps, axis=1, keepdims=True), 1)
