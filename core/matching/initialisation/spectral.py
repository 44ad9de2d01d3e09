"""Aligned eigenbases, for things that differ in pose but not in proportions."""

from itertools import product

import numpy as np

from ...analysis.proxy import Proxy
from ...analysis.shape import Shape
from ...geometry.primitives import unit
from .features import Initialisation

SIGNED_MODES = 4  # every choice of sign is tried for this many
STEPS = (5, 7, 10, 14, 19, 25, 32)  # modes in use as each choice is zoom_out (ZoomOut: Melzi et al. 2019)
SAMPLES = 256  # the first clusters, which are evenly spread
TIME = 8e-3  # of the heat kernel that the features are rows of


def spectral_initialisation(source: Shape, target: Shape) -> Initialisation:
    """Align the two eigenbases. A mirror image aligns just as well, so a map pays for what it lays face down."""
    a, b = source.proxy, target.proxy
    inverse = np.linalg.pinv(b.basis[:SAMPLES, : STEPS[-1]])

    def zoom_out(signs: tuple[int, ...]) -> tuple[float, np.ndarray, np.ndarray]:
        coefficients = np.diag([a.basis[0, 0] / b.basis[0, 0], *signs])
        for modes in (*STEPS[1:], STEPS[-1]):
            source_features, target_features = _features(a, b, coefficients)
            nearest = (target_features[:SAMPLES] @ source_features.T).argmax(axis=1)
            left, _, right = np.linalg.svd(inverse[:modes] @ a.basis[nearest, :modes])
            coefficients = left @ right  # orthogonal, as the map of an isometry is
        source_features, target_features = _features(a, b, coefficients)
        likeness = target_features @ source_features.T
        agreement = min(likeness.max(axis=axis).mean() for axis in (0, 1))
        return agreement - 0.3 * _face_down(a, b, likeness.argmax(axis=1)), source_features, target_features

    _, source_features, target_features = max(
        map(zoom_out, product((1, -1), repeat=SIGNED_MODES)), key=lambda fit: fit[0]
    )
    return Initialisation(source.backend.put(source_features), source.backend.put(target_features))


def _features(source: Proxy, target: Proxy, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    modes = len(coefficients)
    decay = np.exp(-TIME * source.eigenvalues[:modes])
    source_features, target_features = source.basis[:, :modes], target.basis[:, :modes] @ coefficients
    return unit(source_features * decay).astype(np.float32), unit(target_features * decay).astype(np.float32)


def _face_down(source: Proxy, target: Proxy, nearest: np.ndarray) -> float:
    """The share of the target that a map of clusters lays face down on the source."""
    along, across = target.gradients @ ((target.basis.T * target.coarse.areas) @ source.coarse.points[nearest])
    return float(target.coarse.areas @ ((np.cross(along, across) * source.coarse.normals[nearest]).sum(axis=1) < 0))
