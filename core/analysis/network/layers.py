"""The descriptor network, written once against the array API: numpy and torch run it, and torch trains it.

Diffusion blocks (Sharp et al. 2022) read the surface's own geometry, which pose does not change. Attention between
the coarsest clusters reads the layout in space, which survives fused limbs, layers and loose parts, and keeps left and
right consistent over the whole shape.

Shapes in comments: b shapes in a batch, n coarse clusters, k modes, r coarsest clusters, c channels.
"""

from collections.abc import Mapping
from typing import NamedTuple

from array_api_compat import array_namespace, device

from ...geometry.spectrum import heat_signatures
from ...runtime.backend import Array, transposed
from ..proxy import COARSEST_CLUSTERS

Weights = Mapping[str, Array]

LAYERS = ("diffusion", "attention", "diffusion", "attention", "diffusion", "diffusion")
ATTENTION_DEPTH = 2
HEADS = 6
HEAT_TIMES = [2e-3 * 1.6**step for step in range(12)]
FEATURES = 3 + 3 + 3 + 2 + 12 + len(HEAT_TIMES)
SOFTENING = 0.6  # real shapes deserve less certainty than the training set taught


class Inputs(NamedTuple):
    """A batch of proxies, each rotated the way that it is to be seen."""

    points: Array  # (b, n, 3)
    normals: Array  # (b, n, 3)
    areas: Array  # (b, n)
    eigenvalues: Array  # (b, k)
    basis: Array  # (b, n, k)
    gradients: Array  # (b, 2, n, k)
    coarsest_of: Array  # (b, n) whole numbers


class Outputs(NamedTuple):
    descriptors: Array  # (b, n, d), of unit length
    axes: Array  # (b, 2, 3): the shape's own back (+Y) and up (+Z), shorter the less sure they are


def describe(weights: Weights, inputs: Inputs) -> Outputs:
    xp = array_namespace(inputs.points)
    labels = xp.arange(COARSEST_CLUSTERS, device=device(inputs.points))
    member = xp.astype(inputs.coarsest_of[:, None, :] == labels[:, None], inputs.points.dtype)  # (b, r, n)
    pool = member * inputs.areas[:, None]
    pool = pool / xp.sum(pool, axis=2, keepdims=True)
    features = _features(inputs)
    gaps = _gaps(inputs, pool)

    # Model files name these two levels "cells" and "regions".
    coarse = linear(weights, "cells", features)
    coarsest = linear(weights, "regions", pool @ features)
    for index, kind in enumerate(LAYERS):
        if kind == "diffusion":
            coarse = coarse + _diffusion(weights, f"{index}", normalised(coarse), inputs)
            continue
        coarsest = coarsest + linear(weights, f"{index}.gather", normalised(pool @ coarse))
        for depth in range(ATTENTION_DEPTH):
            coarsest = coarsest + _attention(weights, f"{index}.{depth}", normalised(coarsest), gaps)
            hidden = relu(linear(weights, f"{index}.{depth}.hidden", normalised(coarsest)))
            coarsest = coarsest + linear(weights, f"{index}.{depth}.out", hidden)
        coarse = coarse + transposed(member) @ linear(weights, f"{index}.scatter", normalised(coarsest))

    descriptors = xp.astype(linear(weights, "descriptors", normalised(coarse)), xp.float32)
    axes = xp.mean(xp.astype(linear(weights, "axes", normalised(coarsest)), xp.float32), axis=1)
    return Outputs(normalised(descriptors) / descriptors.shape[-1] ** 0.5, xp.reshape(axes, (-1, 2, 3)))


def anchor(weights: Weights, descriptors: Array, mirrored: bool = False) -> Array:
    """(n, d): the mean descriptor of the template places that each of the descriptors (n, d) points to.

    This drops all that a descriptor says besides its place, such as the style of the shape. With `mirrored`, the
    descriptors are of the shape's mirror image, and the result is of the shape.
    """
    xp = array_namespace(descriptors)
    # Cosines times the sharpness are within the range of `exp`, so the largest need not be found and taken off.
    sharpness = xp.clip(SOFTENING * weights["anchors.sharpness"], 0.0, 60.0)
    chances, areas = xp.exp(sharpness * descriptors @ weights["anchors"].T), xp.exp(weights["anchors.log_area"])
    places = areas[:, None] * weights["anchors.mirrored" if mirrored else "anchors"]
    return chances @ places / (chances @ areas)[:, None]


def _features(inputs: Inputs) -> Array:
    """(b, n, FEATURES), each of about unit size."""
    xp = array_namespace(inputs.points)
    points = inputs.points
    low, high = xp.min(points, axis=1, keepdims=True), xp.max(points, axis=1, keepdims=True)
    in_box = (2 * points - low - high) / (high - low + 0.02)
    flatness = xp.sqrt(xp.sum(inputs.normals**2, axis=2, keepdims=True))
    crowding = xp.log(inputs.areas[..., None] * points.shape[1])
    waves = xp.concat([9 * points, 24 * points], axis=2)
    heat = heat_signatures(inputs.eigenvalues, inputs.basis, HEAT_TIMES)
    parts = [5 * points, 1.5 * in_box, 1.5 * inputs.normals, 4 * flatness - 3.5, crowding]
    return xp.concat([*parts, 0.7 * xp.sin(waves), 0.7 * xp.cos(waves), 2 * heat], axis=2)


def _gaps(inputs: Inputs, pool: Array) -> tuple[Array, Array]:
    """(b, 1, r, r) between the coarsest clusters: the distance through space, and the biharmonic distance."""
    xp = array_namespace(pool)

    def distances(places: Array) -> Array:
        return xp.sqrt(xp.sum((places[:, :, None] - places[:, None]) ** 2, axis=3))[:, None]

    biharmonic = inputs.basis[..., 1:17] / (inputs.eigenvalues[:, None, 1:17] + 8)
    return distances(pool @ inputs.points), distances(pool @ biharmonic)


def _diffusion(weights: Weights, name: str, coarse: Array, inputs: Inputs) -> Array:
    xp = array_namespace(coarse)
    spectrum = transposed(inputs.basis * inputs.areas[..., None]) @ coarse  # (b, k, c)
    spectrum = spectrum * xp.exp(-inputs.eigenvalues[..., None] * xp.exp(weights[f"{name}.log_time"]))
    # Mixing channels commutes with the basis and its gradients, and costs less on k rows than on n.
    slopes = inputs.gradients @ (spectrum @ weights[f"{name}.slopes"] / 8)[:, None]  # (b, 2, n, 2 pairs)
    pairs = slopes.shape[-1] // 2
    ux, uy, vx, vy = slopes[:, 0, :, :pairs], slopes[:, 1, :, :pairs], slopes[:, 0, :, pairs:], slopes[:, 1, :, pairs:]
    # Neither product depends on the choice of tangents. The second changes sign in a mirror: it tells left from right.
    products = xp.tanh(xp.concat([ux * vx + uy * vy, ux * vy - uy * vx], axis=2))
    hidden = linear(weights, f"{name}.hidden", xp.concat([coarse, products], axis=2))
    hidden = hidden + inputs.basis @ (spectrum @ weights[f"{name}.diffused"])
    return linear(weights, f"{name}.out", relu(hidden))


def _attention(weights: Weights, name: str, coarsest: Array, gaps: tuple[Array, Array]) -> Array:
    xp = array_namespace(coarsest)
    batch, count, width = coarsest.shape
    query, key, value = (
        xp.permute_dims(xp.reshape(coarsest @ weights[f"{name}.{role}"], (batch, count, HEADS, -1)), (0, 2, 1, 3))
        for role in ("query", "key", "value")
    )
    reach = xp.exp(weights[f"{name}.log_reach"])[..., None, None]  # (2, heads, 1, 1)
    scores = normalised(query) @ transposed(normalised(key)) * 0.35 - gaps[0] / reach[0] - gaps[1] / reach[1]
    shares = xp.exp(scores)  # cannot overflow: queries and keys are normalised
    mixed = shares / xp.sum(shares, axis=3, keepdims=True) @ value
    return linear(weights, f"{name}.mix", xp.reshape(xp.permute_dims(mixed, (0, 2, 1, 3)), (batch, count, width)))


def linear(weights: Weights, name: str, values: Array) -> Array:
    return values @ weights[name] + weights[f"{name}.bias"]


def normalised(values: Array) -> Array:
    xp = array_namespace(values)
    return values * (xp.mean(values * values, axis=-1, keepdims=True) + 1e-6) ** -0.5


def relu(values: Array) -> Array:
    return (values + abs(values)) / 2  # a comparison's mask compiles to far slower code
