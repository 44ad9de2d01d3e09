"""The one score by which coarse maps are compared. It looks at a map alone, and not at what the map started from."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ..geometry.primitives import smoothstep
from ..geometry.rotations import SAME_ORIENTATION, angle_between, nearest_rotations
from ..runtime.backend import Array, to_numpy
from .initialisation.landmarks import LandmarkDistances
from .initialisation.rigid import rigid_features
from .pmf.kernels import Round, cosine_kernel
from .shape_pair import ShapePair

CONTINUITY = Round(1e-3, weight=1)
# The network is trusted by its certainty to this power: about 0.8 on a body, and 0.2 on a thing that it never saw.
TRUST_POWER = 6


class Faults(NamedTuple):
    """What can be wrong with a map. Each is 0 at best, and about 1 at worst."""

    discontinuity: float  # neighbours do not go to neighbours
    disagreement: float  # with the network, as far as it is certain
    uncovered: float  # the share of the source that gets less than its due
    landmark_distortion: float  # the change in the distance along the surface to each landmark
    non_rigidity: float  # what is left once the target is laid over the source as a whole
    rotation: float  # that this takes. Most files stand the same way, and nothing else decides for a symmetric thing.


# A conditional logit, fitted to which map was best on generated figures and things. See benchmarks/score_weights.py.
WEIGHTS = Faults(
    discontinuity=1, disagreement=1.38, uncovered=0.22, landmark_distortion=0.47, non_rigidity=0.11, rotation=0.09
)


def score_map(pair: ShapePair, plan: Array, landmarks: LandmarkDistances) -> float:
    """Up to 0, which is for a map with no fault."""
    return -float(np.dot(WEIGHTS, measure_faults(pair, plan, landmarks)))


def measure_faults(pair: ShapePair, plan: Array, landmarks: LandmarkDistances) -> Faults:
    smoothed = cosine_kernel(pair.source.spectrum, pair.target.spectrum, CONTINUITY).smooth(plan)
    plan, smoothed = to_numpy(plan), to_numpy(smoothed)
    shifts = plan @ landmarks.source - plan.sum(axis=1, keepdims=True) * landmarks.target
    residual, rotation = _procrustes(pair, plan)
    return Faults(
        discontinuity=1 - float(np.vdot(plan, smoothed)),
        disagreement=1 - _agreement(pair, plan),
        uncovered=float(np.maximum(pair.source.proxy.coarse.areas - plan.sum(axis=0), 0).sum()),
        landmark_distortion=float(np.abs(shifts).sum()) / max(landmarks.count, 1),
        non_rigidity=residual,
        rotation=float(smoothstep(angle_between(rotation, np.eye(3)), 0, SAME_ORIENTATION)),
    )


def _agreement(pair: ShapePair, plan: np.ndarray) -> float:
    """The mean cosine between matched descriptors times the trust in them, for the orientations that suit it best."""
    if not pair.config.learned_initialisation:
        return 0
    return max(
        (source.certainty * target.certainty) ** TRUST_POWER
        * float(np.vdot(plan @ to_numpy(source.values), to_numpy(target.values)))
        for source, target in product(pair.source.orientations, pair.target.orientations)
    )


def _procrustes(pair: ShapePair, plan: np.ndarray) -> tuple[float, np.ndarray]:
    """The residual in position and normal after the best rigid motion of the target, and that motion's rotation."""
    sides, spread = [], 0.0
    for shape, masses in ((pair.source, plan.sum(axis=0)), (pair.target, plan.sum(axis=1))):
        features = rigid_features(shape.proxy.coarse, np.eye(3))
        features[:, :3] -= masses @ features[:, :3]
        sides.append(features.astype(plan.dtype))
        spread += float(masses @ (features**2).sum(axis=1))
    moments = (plan @ sides[0]).reshape(-1, 3).T.astype(float) @ sides[1].reshape(-1, 3)
    rotation = nearest_rotations(moments)
    return float(np.sqrt(max(spread / 2 - np.vdot(rotation, moments), 0))), rotation
