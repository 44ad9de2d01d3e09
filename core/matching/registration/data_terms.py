"""What draws the target over the source: the coarse map, the landmarks, closest points and like boundaries."""

import numpy as np
from scipy.spatial import cKDTree

from ...analysis.shape import Shape
from ...geometry.boundaries import Boundaries
from ...geometry.clusters import Clusters
from ...geometry.primitives import lengths, matvec, mean_by, smoothstep, sum_by, unit
from ..coarse import CoarseMap
from ..shape_pair import ShapePair

# Lengths are at the source's unit area.
OUTLIER = 0.05  # a pull from this far away counts half
FEATURE_WEIGHT = 0.04  # the distance that a unit difference in descriptor is worth
FEATURE_AXES = 6  # more would slow the tree search
VAGUE = 0.04  # a cluster whose matches are spread this wide pulls half as hard
BOUNDARY_REACH = 0.05  # boundaries further apart than this are not each other's
OUTWARDS_WEIGHT = 0.02  # the distance that a unit difference in the way that a boundary faces is worth
LOOSE_WEIGHT = 0.03  # and being a small loose part, or not
LANDMARK_WEIGHT = 30.0  # against about 4 for a cluster's own neighbours


class CoarseMapTerm:
    """Draws each coarse cluster of the target to the mean of the source's that it is matched with."""

    def __init__(self, pair: ShapePair, coarse_map: CoarseMap) -> None:
        (source, self.target), plan = pair.shapes, coarse_map.plan
        masses = plan.sum(axis=1)
        chances, points = plan / masses[:, None], source.on_coarse(source.surface.outer.points)
        self.goals = chances @ points
        self.spread = np.sqrt(np.maximum(chances @ (points**2).sum(axis=1) - (self.goals**2).sum(axis=1), 0))
        # A mean falls short of tips and boundaries. Going there and back measures by how much.
        there_and_back = (plan / (plan.sum(axis=0) + 1e-30)).T @ self.goals
        self.goals += chances @ (points - there_and_back)
        if len(pair.landmarks):
            self.goals += self._shifts_to_landmarks(pair)
        density = masses / self.target.proxy.coarse.areas
        self.presence = density / density.max()  # near 0 for what the source lacks

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        residuals = self.goals - self.target.on_coarse(positions)
        weights = self.presence * _cauchy_weights(residuals) / (1 + (self.spread / VAGUE) ** 2)
        return (weights[:, None] * residuals)[self.target.proxy.coarse_of]

    def _shifts_to_landmarks(self, pair: ShapePair) -> np.ndarray:
        """Of the goals round each landmark, towards it. The further it is, the wider the shift."""
        (source, target), landmarks = pair.shapes, pair.landmarks
        clusters = target.proxy.coarse_of[target.fine_at(landmarks.target)]
        residuals = landmarks.source.interpolate(source.points) - self.goals[clusters]
        reach = np.clip(1.2 * np.linalg.norm(residuals, axis=1), 0.01, 0.1)
        shares = np.exp(-0.5 * (target.distances_from(landmarks.target) / reach) ** 2)
        return shares @ residuals / np.maximum(shares.sum(axis=1, keepdims=True), 1)


class LandmarkTerm:
    """Holds the fine cluster under each of the target's landmarks to that landmark on the source."""

    def __init__(self, pair: ShapePair) -> None:
        (source, target), landmarks, outer = pair.shapes, pair.landmarks, pair.target.surface.outer
        self.clusters = target.fine_at(landmarks.target)
        self.weights = LANDMARK_WEIGHT / outer.areas[self.clusters]
        self._coarse = target.proxy.coarse_of[self.clusters]
        self._on_source = landmarks.source.interpolate(source.points)
        self._offsets = landmarks.target.interpolate(target.points) - outer.points[self.clusters]

    def goals(self, linear: np.ndarray) -> np.ndarray:
        return self._on_source - matvec(linear[self._coarse], self._offsets)


class ClosestPointTerm:
    """Draws each fine cluster of the target to the source's that is most like it, and likewise the other way."""

    def __init__(self, pair: ShapePair, coarse_map: CoarseMap, presence: np.ndarray) -> None:
        source, target = pair.shapes
        self.schedule = pair.config.registration
        self.source, self.target = source.surface.outer, target.surface.outer
        centred = coarse_map.target_features - coarse_map.target_features.mean(axis=0)
        axes = FEATURE_WEIGHT * np.linalg.eigh(centred.T @ centred)[1][:, -FEATURE_AXES:]
        source_features = self._features(source, coarse_map.source_features @ axes)
        self.features = self._features(target, coarse_map.target_features @ axes)
        self.keys = np.hstack([self.source.points, self.schedule.normal_weight * self.source.normals, source_features])
        self.tree = cKDTree(self.keys)
        self.presence = presence[target.proxy.coarse_of]
        # What the source has and the target lacks gets no mass in the plan, and so does not pull.
        received = np.minimum(coarse_map.plan.sum(axis=0) / source.proxy.coarse.areas, 2)
        self.masses = received[source.proxy.coarse_of] * self.source.areas / self.source.areas.sum()
        self.shares = np.maximum(self.target.areas, self.target.areas.mean() / 2) / self.target.areas.sum()

    def __call__(self, positions: np.ndarray, normals: np.ndarray) -> np.ndarray:
        keys = np.hstack([positions, self.schedule.normal_weight * normals, self.features])
        found = self.tree.query(keys, eps=0.5)[1]
        back = cKDTree(keys, balanced_tree=False).query(self.keys, eps=0.5)[1]
        residuals = self.source.points[found] - positions
        steps = _damp_tangential(residuals, self.source.normals[found], self.schedule.tangential)
        forward = (self.presence * _cauchy_weights(residuals))[:, None] * steps

        residuals = self.source.points - positions[back]
        weights = self.masses / self.shares[back] * _cauchy_weights(residuals)
        steps = _damp_tangential(residuals, normals[back], self.schedule.tangential_back)
        backward = sum_by(back, weights[:, None] * steps, len(keys))
        return (forward + backward) / (1 + np.bincount(back, weights, len(keys)))[:, None]

    def _features(self, shape: Shape, coarse_features: np.ndarray) -> np.ndarray:
        surface = shape.surface
        creases = self.schedule.crease_weight * _concavity(surface.outer)
        return np.column_stack(
            [shape.on_fine(coarse_features), LOOSE_WEIGHT * surface.smallness[surface.visible], creases]
        )


class BoundaryTerm:
    """Draws the target's boundaries to the source's, where it has one nearby that faces the same way."""

    def __init__(self, source: Boundaries, target: Boundaries, points: np.ndarray) -> None:
        self.source, self.target, self.count = source, target, len(points)
        self.offsets = target.points - points[target.fine]
        self.keys = np.hstack([source.points, OUTWARDS_WEIGHT * source.outwards])
        self.tree = cKDTree(self.keys)

    def pairing(self, positions: np.ndarray, linear: np.ndarray) -> np.ndarray:
        """(fine,) 0 to 1: whether each is on a boundary that has a partner."""
        fine, weights, _ = self._pairs(positions, linear)
        return np.bincount(fine, weights, self.count) / np.maximum(np.bincount(fine, minlength=self.count), 1)

    def __call__(self, positions: np.ndarray, linear: np.ndarray) -> np.ndarray:
        fine, weights, residuals = self._pairs(positions, linear)
        return mean_by(fine, residuals, weights, self.count)

    def _pairs(self, positions: np.ndarray, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Closest samples both ways: the target's fine cluster, the pair's weight, and its residual."""
        fine = self.target.fine
        if not (len(fine) and len(self.keys)):
            return fine[:0], np.zeros(0), np.zeros((0, 3))
        points = positions[fine] + matvec(linear[fine], self.offsets)
        keys = np.hstack([points, OUTWARDS_WEIGHT * unit(matvec(linear[fine], self.target.outwards))])
        (forth, on_source), (back, on_target) = self.tree.query(keys), cKDTree(keys).query(self.keys)
        on_source, on_target = (
            np.append(on_source, np.arange(len(self.keys))),
            np.append(np.arange(len(keys)), on_target),
        )
        weights = 1 - smoothstep(np.append(forth, back), BOUNDARY_REACH / 2, BOUNDARY_REACH * 1.5)
        return fine[on_target], weights, self.source.points[on_source] - points[on_target]


def _concavity(outer: Clusters) -> np.ndarray:
    """(fine,) -1 to 1: high in a crease, and low on a ridge."""
    rise = ((outer.blur(outer.points, 3) - outer.points) * unit(outer.normals)).sum(axis=1)
    return np.tanh(outer.blur(rise, 1) / (0.15 * np.sqrt(outer.areas.mean())))


def _cauchy_weights(residuals: np.ndarray) -> np.ndarray:
    return 1 / (1 + (lengths(residuals) / OUTLIER) ** 2)


def _damp_tangential(residuals: np.ndarray, normals: np.ndarray, share: float) -> np.ndarray:
    """The residuals across the surface, and a share of them along it."""
    normals = unit(normals)
    across = normals * np.einsum("nd,nd->n", residuals, normals)[:, None]
    return across + share * (residuals - across)
