"""Find which way up a shape is, and describe it that way."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from ..geometry.rotations import AXIS_FLIPS, SAME_ORIENTATION, angle_between, nearest_rotations, principal_axes
from ..runtime.backend import Array, Backend, to_numpy
from ..runtime.threads import each, together
from .network.layers import Inputs, anchor, describe
from .network.model import Model
from .proxy import Proxy
from .shot_baseline import describe_shot, is_baseline, shot

SETTLED = np.radians(12)  # a view this near to upright is not worth another pass
UNANIMOUS = 0.9  # views that are this sure, and of the same thing, make the rest needless
MOST_ORIENTATIONS = 3
UNANCHORED_CERTAINTY = 0.95  # it is anchoring that measures it, so without that every shape is taken as familiar
_MIRROR = np.diag([-1.0, 1, 1])


@dataclass(frozen=True)
class Descriptors:
    """What the network makes of a shape, given one opinion on which way it faces."""

    rotation: np.ndarray  # (3, 3): `points @ rotation.T` stands upright and faces -Y
    values: Array  # (coarse clusters, d), of unit length
    certainty: float  # near 1 if the network names one place for each cluster, and names it again in a mirror
    support: float  # the share of the first views that voted for this rotation


def describe_shape(
    proxy: Proxy, model: Model, backend: Backend, rotations: Sequence[np.ndarray] = ()
) -> list[Descriptors]:
    """For each orientation that gets a vote, the best supported first, or for each of the given `rotations`."""
    return backend.run(_describe_shape, proxy, model, backend, rotations)


def _describe_shape(proxy: Proxy, model: Model, backend: Backend, rotations: Sequence[np.ndarray]) -> list[Descriptors]:
    weights, coarse = {name: backend.put(values) for name, values in model.weights.items()}, proxy.coarse
    if is_baseline(weights):  # it cannot see which way a shape faces, and has no templates
        return [Descriptors(np.eye(3), describe_shot(weights, backend.put(shot(proxy))), 1, 1)]
    areas, eigenvalues, basis, coarsest_of = (
        backend.put(part[None]) for part in (coarse.areas, proxy.eigenvalues, proxy.basis, proxy.coarsest_of)
    )

    def look(rotation: np.ndarray) -> tuple[Array, np.ndarray]:
        """The network's output from this view, and the rotation that it votes for, scaled by its conviction."""
        points, normals = (backend.put((part @ rotation.T)[None]) for part in (coarse.points, coarse.normals))
        gradients = backend.put(proxy.gradients[None, :: round(np.linalg.det(rotation))])  # a mirror swaps the tangents
        found = describe(weights, Inputs(points, normals, areas, eigenvalues, basis, gradients, coarsest_of))
        back, up = to_numpy(found.axes)[0] @ rotation
        return found.descriptors[0], np.array([np.cross(back, up), back, up])

    def anchor_both_ways(rotation: np.ndarray, direct: Array, support: float) -> Descriptors:
        if not model.anchoring:
            return Descriptors(rotation, direct, UNANCHORED_CERTAINTY, support)
        halves = together(
            lambda: anchor(weights, direct), lambda: anchor(weights, look(_MIRROR @ rotation)[0], mirrored=True)
        )
        mean = (halves[0] + halves[1]) / 2
        certainty = array_namespace(mean).linalg.vector_norm(mean, axis=1)
        return Descriptors(rotation, mean / certainty[:, None], float(to_numpy(certainty).mean()), support)

    if len(rotations):
        return [anchor_both_ways(rotation, look(rotation)[0], 1 / len(rotations)) for rotation in rotations]
    views = [np.eye(3), *AXIS_FLIPS @ principal_axes(coarse.points, coarse.areas)]
    votes = each(lambda rotation: look(rotation)[1], views[:2])
    if np.sum(votes[0] * votes[1]) <= 3 * UNANIMOUS:
        votes += each(lambda rotation: look(rotation)[1], views[2:])
    orientations: list[Descriptors] = []
    for rotation, support in _group_votes(np.array(votes))[:MOST_ORIENTATIONS]:
        direct, vote = look(rotation)
        if angle_between(rotation, better := nearest_rotations(vote)) > SETTLED:
            rotation, direct = better, look(better)[0]
        if all(angle_between(rotation, earlier.rotation) > SAME_ORIENTATION for earlier in orientations):
            orientations.append(anchor_both_ways(rotation, direct, support))
    return orientations


def closeup_shares(descriptors: Descriptors, model: Model) -> np.ndarray:
    """(coarse clusters, close-ups): 1 where a cluster is in a region that deserves a closer look, such as a hand."""
    if is_baseline(model.weights):
        return np.zeros((len(descriptors.values), 0))
    return model.weights["anchors.closeups"][(to_numpy(descriptors.values) @ model.weights["anchors"].T).argmax(axis=1)]


def _group_votes(votes: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """Group the votes that agree: each group's mean rotation and share of the conviction, the largest first."""
    rotations, conviction = nearest_rotations(votes), np.linalg.norm(votes, axis=(1, 2)) ** 2 + 1e-9
    agree = angle_between(rotations[:, None], rotations[None]) < SAME_ORIENTATION
    left, groups = np.ones(len(votes), bool), []
    while left.any():
        group = left & agree[((agree & left) @ conviction * left).argmax()]
        groups.append((nearest_rotations(votes[group].sum(axis=0)), conviction[group].sum() / conviction.sum()))
        left &= ~group
    return groups
