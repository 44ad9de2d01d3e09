"""Find which way up a shape is, and describe it that way."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from ..geometry.rotations import HALF_TURNS, SAME_WAY, angle_between, nearest_rotations, principal_axes
from ..runtime.backend import Array, Backend, to_numpy
from ..runtime.threads import each, together
from .network.layers import Inputs, anchored, describe
from .network.model import Model
from .network.shot import describe_shot, is_baseline, shot
from .proxy import Proxy

SETTLED = np.radians(12)  # a view this near to upright is not worth another pass
UNANIMOUS = 0.9  # views that are this sure, and of the same thing, make the rest needless
MOST_READINGS = 3
_MIRROR = np.diag([-1.0, 1, 1])


@dataclass(frozen=True)
class Descriptors:
    """What the network makes of a shape, given one opinion on which way it faces."""

    turn: np.ndarray  # (3, 3): `points @ turn.T` stands upright and faces -Y
    descriptors: Array  # (cells, d), of unit length
    certainty: float  # near 1 if the network names one place for each cell, and names it again in a mirror
    support: float  # the share of the first views that voted for this turn


def describe_shape(proxy: Proxy, model: Model, backend: Backend, turns: Sequence[np.ndarray] = ()) -> list[Descriptors]:
    """One reading for each orientation that gets a vote, the best supported first, or for each of the given `turns`."""
    return backend.run(_read_shape, proxy, model, backend, turns)


def _read_shape(proxy: Proxy, model: Model, backend: Backend, turns: Sequence[np.ndarray]) -> list[Descriptors]:
    weights, cells = {name: backend.put(values) for name, values in model.weights.items()}, proxy.cells
    if is_baseline(weights):  # it cannot see which way a shape faces, and has no templates
        return [Descriptors(np.eye(3), describe_shot(weights, backend.put(shot(proxy))), 1, 1)]
    areas, eigenvalues, basis, regions = (
        backend.put(part[None]) for part in (cells.areas, proxy.eigenvalues, proxy.basis, proxy.regions)
    )

    def look(turn: np.ndarray) -> tuple[Array, np.ndarray]:
        """The network's output from this view, and the turn that it votes for, scaled by its conviction."""
        points, normals = (backend.put((part @ turn.T)[None]) for part in (cells.points, cells.normals))
        gradients = backend.put(proxy.gradients[None, :: round(np.linalg.det(turn))])  # a mirror swaps the tangents
        found = describe(weights, Inputs(points, normals, areas, eigenvalues, basis, gradients, regions))
        back, up = to_numpy(found.axes)[0] @ turn
        return found.descriptors[0], np.array([np.cross(back, up), back, up])

    def reading(turn: np.ndarray, direct: Array, support: float) -> Descriptors:
        halves = together(
            lambda: anchored(weights, direct), lambda: anchored(weights, look(_MIRROR @ turn)[0], mirrored=True)
        )
        mean = (halves[0] + halves[1]) / 2
        certainty = array_namespace(mean).linalg.vector_norm(mean, axis=1)
        return Descriptors(turn, mean / certainty[:, None], float(to_numpy(certainty).mean()), support)

    if len(turns):
        return [reading(turn, look(turn)[0], 1 / len(turns)) for turn in turns]
    views = [np.eye(3), *HALF_TURNS @ principal_axes(cells.points, cells.areas)]
    votes = each(lambda turn: look(turn)[1], views[:2])
    if np.sum(votes[0] * votes[1]) <= 3 * UNANIMOUS:
        votes += each(lambda turn: look(turn)[1], views[2:])
    readings: list[Descriptors] = []
    for turn, support in _opinions(np.array(votes))[:MOST_READINGS]:
        direct, vote = look(turn)
        if angle_between(turn, better := nearest_rotations(vote)) > SETTLED:
            turn, direct = better, look(better)[0]
        if all(angle_between(turn, earlier.turn) > SAME_WAY for earlier in readings):
            readings.append(reading(turn, direct, support))
    return readings


def closeup_shares(reading: Descriptors, model: Model) -> np.ndarray:
    """(cells, close-ups): 1 where a cell is in a region that deserves a closer look, such as a hand."""
    if is_baseline(model.weights):
        return np.zeros((len(reading.descriptors), 0))
    return model.weights["anchors.closeups"][
        (to_numpy(reading.descriptors) @ model.weights["anchors"].T).argmax(axis=1)
    ]


def _opinions(votes: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """Group the votes that agree: each group's mean turn and share of the conviction, the largest first."""
    turns, conviction = nearest_rotations(votes), np.linalg.norm(votes, axis=(1, 2)) ** 2 + 1e-9
    agree = angle_between(turns[:, None], turns[None]) < SAME_WAY
    left, opinions = np.ones(len(votes), bool), []
    while left.any():
        group = left & agree[((agree & left) @ conviction * left).argmax()]
        opinions.append((nearest_rotations(votes[group].sum(axis=0)), conviction[group].sum() / conviction.sum()))
        left &= ~group
    return opinions
