"""FMNet's functional map layer and soft correspondence layer. Both are differentiable under torch."""

from array_api_compat import array_namespace, device

from ...geometry.spectrum import Spectrum
from ...runtime.backend import Array

# How strongly the map is held to commute with the Laplacians, against fitting the descriptors.
REGULARITY = 0.3


def functional_map(source: Spectrum, target: Spectrum, source_features: Array, target_features: Array) -> Array:
    """(k, k) `C`, which takes a function's coefficients on the source to its coefficients on the target.

    It minimises `|C A - B|²` for the features' coefficients, with the resolvent regulariser (Ren et al. 2019).
    """
    xp = array_namespace(source_features)
    a = source.basis.T @ (source.areas[:, None] * source_features)
    b = target.basis.T @ (target.areas[:, None] * target_features)
    top = xp.maximum(source.eigenvalues[-1], target.eigenvalues[-1])
    rows, columns = xp.sqrt(target.eigenvalues / top)[:, None], xp.sqrt(source.eigenvalues / top)
    real = rows / (rows**2 + 1) - columns / (columns**2 + 1)
    imaginary = 1 / (rows**2 + 1) - 1 / (columns**2 + 1)
    penalty = REGULARITY * (real**2 + imaginary**2) + 1e-7
    # Each row of C has its own diagonal penalty, so its own small system.
    systems = a @ a.T + penalty[:, :, None] * xp.eye(a.shape[0], dtype=a.dtype, device=device(a))
    return xp.linalg.solve(systems, (b @ a.T)[..., None])[..., 0]


def soft_correspondence(source: Spectrum, target: Spectrum, coefficients: Array) -> Array:
    """(target, source): each row is the chance that a target point lies at each source point."""
    xp = array_namespace(coefficients)
    chances = (target.basis @ coefficients @ source.basis.T) ** 2 * source.areas
    return chances / (xp.sum(chances, axis=1, keepdims=True) + 1e-30)
