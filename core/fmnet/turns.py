"""Rotations that a shape's own layout suggests."""

import numpy as np
from scipy.spatial.transform import Rotation

SAME_WAY = np.radians(40)  # two turns closer than this are one opinion
RIGHT_ANGLES = Rotation.create_group("O").as_matrix()  # the 24 turns of a cube
# The four ways to sign three axes and stay right-handed.
HALF_TURNS = np.array([np.diag(signs) for signs in [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]], float)


def principal_axes(points: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """The rotation that lays centred points with their longest axis along X and their shortest along Z.

    No upright creature looks like that, which is how the network knows not to trust the view.
    """
    axes = np.linalg.eigh((points.T * areas) @ points)[1].T[::-1]
    return axes * np.sign(np.linalg.det(axes))


def angle_between(turns: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.arccos(np.clip(((turns * other).sum(axis=(-1, -2)) - 1) / 2, -1, 1))
