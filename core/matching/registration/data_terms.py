"""What pulls the target's nodes over the source: the matched cells, the closest like points, and like rims."""

import numpy as np
from scipy.spatial import cKDTree

from ...analysis.shape import Shape
from ...geometry.boundaries import Boundaries
from ...geometry.clusters import Clusters
from ...geometry.primitives import lengths, matvec, mean_by, smoothstep, sum_by, unit
from ..coarse import CellMatch
from .schedule import Schedule

# Lengths are at the source's unit area.
OUTLIER = 0.05  # a pull from this far away counts half
FEATURE_WEIGHT = 0.04  # the distance that a unit difference in descriptor is worth
FEATURE_AXES = 6  # more would slow the tree search
VAGUE = 0.04  # a cell whose matches are spread this wide pulls half as hard
RIM_REACH = 0.05  # rims further apart than this are not each other's
OUTWARDS_WEIGHT = 0.02  # the distance that a unit difference in the way that a rim faces is worth
LOOSE_WEIGHT = 0.03  # and being a small loose part, or not


class CellPull:
    """Draws each target cell to the mean of the source cells that it is matched with."""

    def __init__(self, source: Shape, target: Shape, cells: CellMatch) -> None:
        self.target = target
        masses = cells.plan.sum(axis=1)
        chances, places = cells.plan / masses[:, None], source.on_cells(source.surface.skin.points)
        self.goals = chances @ places
        self.spread = np.sqrt(np.maximum(chances @ (places**2).sum(axis=1) - (self.goals**2).sum(axis=1), 0))
        # A mean falls short of tips and rims. Going there and back measures by how much.
        there_and_back = (cells.plan / (cells.plan.sum(axis=0) + 1e-30)).T @ self.goals
        self.goals += chances @ (places - there_and_back)
        density = masses / target.proxy.cells.areas
        self.presence = density / density.max()  # near 0 for what the source lacks

    def lead_to(self, pins: np.ndarray, cells: np.ndarray, distances: np.ndarray) -> None:
        """Shift the goals round each landmark's cell towards it. The further it is, the wider the shift."""
        misses = pins - self.goals[cells]
        reach = np.clip(1.2 * np.linalg.norm(misses, axis=1), 0.01, 0.1)
        shares = np.exp(-0.5 * (distances / reach) ** 2)
        self.goals += shares @ misses / np.maximum(shares.sum(axis=1, keepdims=True), 1)

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        misses = self.goals - self.target.on_cells(positions)
        weights = self.presence * _robust(misses) / (1 + (self.spread / VAGUE) ** 2)
        return (weights[:, None] * misses)[self.target.proxy.cell_of]


class SurfacePull:
    """Draws each target node to the source node that is most like it, and each source node's likest to that node."""

    def __init__(
        self, source: Shape, target: Shape, cells: CellMatch, presence: np.ndarray, schedule: Schedule
    ) -> None:
        self.schedule = schedule
        self.source, self.target = source.surface.skin, target.surface.skin
        centred = cells.target_features - cells.target_features.mean(axis=0)
        axes = FEATURE_WEIGHT * np.linalg.eigh(centred.T @ centred)[1][:, -FEATURE_AXES:]
        ours, self.features = (
            np.column_stack(
                [
                    shape.on_nodes(own @ axes),
                    LOOSE_WEIGHT * shape.surface.smallness[shape.surface.visible],
                    schedule.crease_weight * _hollowness(shape.surface.skin),
                ]
            )
            for shape, own in ((source, cells.source_features), (target, cells.target_features))
        )
        self.keys = np.hstack([self.source.points, self.schedule.normal_weight * self.source.normals, ours])
        self.tree = cKDTree(self.keys)
        self.presence = presence[target.proxy.cell_of]
        # What the source has and the target lacks gets no mass in the plan, and so does not pull.
        received = np.minimum(cells.plan.sum(axis=0) / source.proxy.cells.areas, 2)
        self.masses = received[source.proxy.cell_of] * self.source.areas / self.source.areas.sum()
        self.shares = np.maximum(self.target.areas, self.target.areas.mean() / 2) / self.target.areas.sum()

    def __call__(self, positions: np.ndarray, normals: np.ndarray) -> np.ndarray:
        keys = np.hstack([positions, self.schedule.normal_weight * normals, self.features])
        found = self.tree.query(keys, eps=0.5)[1]
        back = cKDTree(keys, balanced_tree=False).query(self.keys, eps=0.5)[1]
        misses = self.source.points[found] - positions
        forward = (self.presence * _robust(misses))[:, None] * _sliding(
            misses, self.source.normals[found], self.schedule.slide
        )

        misses = self.source.points - positions[back]
        weights = self.masses / self.shares[back] * _robust(misses)
        backward = sum_by(back, weights[:, None] * _sliding(misses, normals[back], self.schedule.slide_back), len(keys))
        return (forward + backward) / (1 + np.bincount(back, weights, len(keys)))[:, None]


class RimPull:
    """Draws the target's open borders to the source's, where it has one nearby that faces the same way."""

    def __init__(self, source: Boundaries, target: Boundaries, nodes: np.ndarray) -> None:
        self.source, self.target, self.count = source, target, len(nodes)
        self.offsets = target.points - nodes[target.nodes]
        self.keys = np.hstack([source.points, OUTWARDS_WEIGHT * source.outwards])
        self.tree = cKDTree(self.keys)

    def paired(self, positions: np.ndarray, linear: np.ndarray) -> np.ndarray:
        """(nodes,) 0 to 1: whether each is on a rim that has a partner."""
        nodes, weights, _ = self._pairs(positions, linear)
        return np.bincount(nodes, weights, self.count) / np.maximum(np.bincount(nodes, minlength=self.count), 1)

    def __call__(self, positions: np.ndarray, linear: np.ndarray) -> np.ndarray:
        nodes, weights, misses = self._pairs(positions, linear)
        return mean_by(nodes, misses, weights, self.count)

    def _pairs(self, positions: np.ndarray, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Closest samples both ways: the target's node, the pair's weight, and its miss."""
        nodes = self.target.nodes
        if not (len(nodes) and len(self.keys)):
            return nodes[:0], np.zeros(0), np.zeros((0, 3))
        points = positions[nodes] + matvec(linear[nodes], self.offsets)
        keys = np.hstack([points, OUTWARDS_WEIGHT * unit(matvec(linear[nodes], self.target.outwards))])
        (forth, ours), (back, theirs) = self.tree.query(keys), cKDTree(keys).query(self.keys)
        ours, theirs = np.append(ours, np.arange(len(self.keys))), np.append(np.arange(len(keys)), theirs)
        weights = 1 - smoothstep(np.append(forth, back), RIM_REACH / 2, RIM_REACH * 1.5)
        return nodes[theirs], weights, self.source.points[ours] - points[theirs]


def _hollowness(skin: Clusters) -> np.ndarray:
    """(nodes,) -1 to 1: high in a crease, and low on a ridge."""
    rise = ((skin.blur(skin.points, 3) - skin.points) * unit(skin.normals)).sum(axis=1)
    return np.tanh(skin.blur(rise, 1) / (0.15 * np.sqrt(skin.areas.mean())))


def _robust(misses: np.ndarray) -> np.ndarray:
    return 1 / (1 + (lengths(misses) / OUTLIER) ** 2)


def _sliding(misses: np.ndarray, normals: np.ndarray, share: float) -> np.ndarray:
    """The misses across the surface, and a share of them along it."""
    normals = unit(normals)
    across = normals * np.einsum("nd,nd->n", misses, normals)[:, None]
    return across + share * (misses - across)
