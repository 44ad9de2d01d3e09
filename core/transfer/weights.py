"""Vertex groups."""

import numpy as np

from ..correspondence import Correspondence

_NEGLIGIBLE = 1e-4


def carry_weights(found: Correspondence, weights: np.ndarray, deforming: np.ndarray) -> np.ndarray:
    """(target vertices, groups) from (source vertices, groups).

    The groups in the mask `deforming` drive bones: they sum to 1, with no more on a vertex than the source ever has.
    The others are plain masks, and are only interpolated.
    """
    carried = found.carry(weights)
    if deforming.any():
        most = int((weights[:, deforming] > 0).sum(axis=1).max())
        carried[:, deforming] = limited(carried[:, deforming], most)
    return carried


def limited(weights: np.ndarray, most: int) -> np.ndarray:
    """The `most` largest weights of each row, summing to 1.

    All are lowered by the largest that is dropped, so that a bone fades to nothing before another takes its place.
    """
    weights = np.where(weights > _NEGLIGIBLE, weights, 0)
    if most < weights.shape[1]:
        order = np.argsort(-weights, axis=1, kind="stable")
        dropped = np.take_along_axis(weights, order[:, most : most + 1], axis=1)
        weights = weights - (1 - _NEGLIGIBLE) * dropped  # not quite all, so that a tie leaves something
        np.put_along_axis(weights, order[:, most:], 0, axis=1)
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
