"""Rotations that a shape's own layout suggests."""

import numpy as np
from scipy.spatial.transform import Rotation

from .primitives import (
    unit,
)

# The four entries of a flattened 3 x 3 matrix that make each of its cofactors.
_MINORS = [np.roll(np.arange(9).reshape(3, 3), by, (0, 1)).ravel() for by in [(2, 2), (1, 1), (2, 1), (1, 2)]]

SAME_ORIENTATION = np.radians(40)  # two rotations closer than this are one opinion
CUBE_ROTATIONS = Rotation.create_group("O").as_matrix()  # the 24 rotations of a cube
# The four ways to sign three axes and stay right-handed.
AXIS_FLIPS = np.array([np.diag(signs) for signs in [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]], float)


def principal_axes(points: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """The rotation that lays centred points with their longest axis along X and their shortest along Z.

    No upright creature looks like that, which is how the network knows not to trust the view.
    """
    axes = np.linalg.eigh((points.T * areas) @ points)[1].T[::-1]
    return axes * np.sign(np.linalg.det(axes))


def angle_between(rotations: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.arccos(np.clip(((rotations * other).sum(axis=(-1, -2)) - 1) / 2, -1, 1))


def nearest_rotations(matrices: np.ndarray) -> np.ndarray:
    """The rotation closest to each (..., 3, 3) matrix."""
    # Newton's polar iteration, several times quicker than an SVD each. With cofactors it needs only rank 2.
    x = np.ascontiguousarray(matrices.reshape(-1, 9).T, float)
    for _ in range(6):
        x = _unit_columns(x)
        x += _unit_columns(x[_MINORS[0]] * x[_MINORS[1]] - x[_MINORS[2]] * x[_MINORS[3]])
    found = (3**0.5 * _unit_columns(x)).T.reshape(-1, 3, 3)
    if (unsettled := np.einsum("kn,kn->n", x, x) < 4 - 1e-13).any():
        u, _, vt = np.linalg.svd(matrices.reshape(-1, 3, 3)[unsettled])
        u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
        found[unsettled] = u @ vt
    return np.ascontiguousarray(found).reshape(matrices.shape)


def _unit_columns(columns: np.ndarray) -> np.ndarray:
    return columns / (np.sqrt(np.einsum("kn,kn->n", columns, columns)) + 1e-300)


def rotation_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The least rotation (3, 3) that turns one direction into another."""
    axis = np.cross(start, end)
    return Rotation.from_rotvec(unit(axis) * np.arctan2(np.linalg.norm(axis), start @ end)).as_matrix()
