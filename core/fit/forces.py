"""What pulls the target's nodes over the source: the matched cells, and the closest like points both ways."""

import numpy as np
from scipy.spatial import cKDTree

from ..coarse import CellMatch
from ..geometry import sum_by, unit
from ..shape import Shape

# Lengths are at the source's unit area.
OUTLIER = 0.05  # a pull from this far away counts half
NORMAL_WEIGHT = 0.03  # the distance that a unit difference in normal is worth
FEATURE_WEIGHT = 0.04  # and one in descriptor
FEATURE_AXES = 6  # more would slow the tree search
SLIDE = 0.3  # how much of a closest point's pull acts along the surface
SLIDE_BACK = 0.5  # and of one from the source, which is what draws the target into fingertips and ears
VAGUE = 0.04  # a cell whose matches are spread this wide pulls half as hard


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

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        misses = self.goals - self.target.on_cells(positions)
        weights = self.presence * _robust(misses) / (1 + (self.spread / VAGUE) ** 2)
        return (weights[:, None] * misses)[self.target.proxy.cell_of]


class SurfacePull:
    """Draws each target node to the source node that is most like it, and each source node's likest to that node."""

    def __init__(self, source: Shape, target: Shape, cells: CellMatch, presence: np.ndarray) -> None:
        self.source, self.target = source.surface.skin, target.surface.skin
        centred = cells.target_features - cells.target_features.mean(axis=0)
        axes = FEATURE_WEIGHT * np.linalg.eigh(centred.T @ centred)[1][:, -FEATURE_AXES:]
        self.features = target.on_nodes(cells.target_features @ axes)
        self.keys = np.hstack(
            [self.source.points, NORMAL_WEIGHT * self.source.normals, source.on_nodes(cells.source_features @ axes)]
        )
        self.tree = cKDTree(self.keys)
        self.presence = presence[target.proxy.cell_of]
        # What the source has and the target lacks gets no mass in the plan, and so does not pull.
        received = np.minimum(cells.plan.sum(axis=0) / source.proxy.cells.areas, 2)
        self.masses = received[source.proxy.cell_of] * self.source.areas / self.source.areas.sum()
        self.shares = np.maximum(self.target.areas, self.target.areas.mean() / 2) / self.target.areas.sum()

    def __call__(self, positions: np.ndarray, normals: np.ndarray) -> np.ndarray:
        keys = np.hstack([positions, NORMAL_WEIGHT * normals, self.features])
        found = self.tree.query(keys, eps=0.5)[1]
        misses = self.source.points[found] - positions
        forward = (self.presence * _robust(misses))[:, None] * _sliding(misses, self.source.normals[found], SLIDE)

        found = cKDTree(keys, balanced_tree=False).query(self.keys, eps=0.5)[1]
        misses = self.source.points - positions[found]
        weights = self.masses / self.shares[found] * _robust(misses)
        backward = sum_by(found, weights[:, None] * _sliding(misses, normals[found], SLIDE_BACK), len(positions))
        return (forward + backward) / (1 + np.bincount(found, weights, len(positions)))[:, None]


def _robust(misses: np.ndarray) -> np.ndarray:
    return 1 / (1 + (misses**2).sum(axis=1) / OUTLIER**2)


def _sliding(misses: np.ndarray, normals: np.ndarray, share: float) -> np.ndarray:
    """The misses across the surface, and a share of them along it."""
    normals = unit(normals)
    across = normals * (misses * normals).sum(axis=1, keepdims=True)
    return across + share * (misses - across)
