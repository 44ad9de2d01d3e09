"""First guesses at a match. Each gives both shapes' cells features that should agree where the cells correspond."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from .backend import Array, Backend
from .fmnet.turns import principal_axes
from .geometry import nearest_rotations
from .shape import Shape
from .surface.patches import Patches

MOST_LEARNED = 3
MOST_RIGID = 2
AS_PLACED = 0.85  # the placement as given is kept unless a turn cuts the mismatch to this share of it
_RIGHT_ANGLES = Rotation.create_group("O").as_matrix()


@dataclass(frozen=True)
class Guess:
    kind: str  # "learned" or "rigid"
    source: Array  # (cells, d)
    target: Array  # (cells, d)
    trust: float  # 0 to 1: how likely the guess is before any map is made from it


def learned_guesses(source: Shape, target: Shape) -> list[Guess]:
    """The network's descriptors, for the likeliest pairs of orientations."""
    guesses = [
        Guess("learned", a.descriptors, b.descriptors, a.support * b.support)
        for a, b in product(source.readings, target.readings)
    ]
    guesses.sort(key=lambda guess: -guess.trust)
    return [guess for guess in guesses[:MOST_LEARNED] if guess.trust > 0.15 * guesses[0].trust]


def rigid_guesses(source: Shape, target: Shape, backend: Backend) -> list[Guess]:
    """Position and normal once the shapes are laid over each other: for things that the network does not know."""
    a, b = source.proxy.cells, target.proxy.cells
    fixed, coarse = _placed(a, np.eye(3)), slice(256)
    tree = cKDTree(fixed)

    def settle(turn: np.ndarray, rounds: int) -> tuple[float, np.ndarray]:
        """Iterate closest points from a turn of the target: the mismatch both ways, and the final turn."""
        for _ in range(rounds):
            nearest = tree.query(_placed(b, turn)[coarse])[1]
            turn = nearest_rotations(fixed[nearest].reshape(-1, 3).T @ _placed(b, np.eye(3))[coarse].reshape(-1, 3))
        moved = _placed(b, turn)
        return tree.query(moved[coarse])[0].mean() + cKDTree(moved).query(fixed[coarse])[0].mean(), turn

    turns = principal_axes(a.points, a.areas).T @ _RIGHT_ANGLES @ principal_axes(b.points, b.areas)
    starts = sorted((settle(turn, 0) for turn in turns), key=lambda fit: fit[0])[:4]
    mismatch, turn = settle(np.eye(3), 0)
    fits = sorted([(AS_PLACED * mismatch, turn), *(settle(turn, 5) for _, turn in starts)], key=lambda fit: fit[0])
    return [
        Guess("rigid", backend.put(fixed), backend.put(_placed(b, turn)), (fits[0][0] + 1e-9) / (mismatch + 1e-9))
        for mismatch, turn in fits[:MOST_RIGID]
    ]


def _placed(cells: Patches, turn: np.ndarray) -> np.ndarray:
    """(cells, 6), scaled so that distances compare with those between the network's descriptors."""
    return np.hstack([3 * cells.points @ turn.T, 0.3 * cells.normals @ turn.T])
