"""Piecewise-rigid ICP: where the two surfaces are the very same, as on a remesh, lay them together exactly.

ARAP spreads the stretch at a bent shoulder along the whole arm. Pieces that are fitted rigidly, each on its
own, do not. Those that then lie on the source, and could not slide without leaving it, are believed.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.transform import Rotation

from ...analysis.shape import Shape
from ...geometry.cholesky import Cholesky
from ...geometry.primitives import adjacency, best_by, laplacian, matvec, mean_by
from ...geometry.rotations import nearest_rotations
from ..shape_pair import ShapePair
from .nonrigid_icp import Registration

# Lengths are at unit area.
RADIUS = 0.1  # of a piece: wide enough to have some shape, and narrow enough to fit between two joints
SNUG = 5e-4  # a piece whose points are typically further than this from the source is not the same surface
SURE = 0.002  # nor is one believed that could slide by this much
INDEPENDENT = 20  # the samples that a piece's residuals are worth, as neighbours' are alike
FEWEST = 0.1  # of the pieces: fewer that fit are a coincidence
FADE = 0.15  # over this distance a correction dies away from where it is known
ROUNDS = 7


def piecewise_rigid_icp(pair: ShapePair, registration: Registration) -> Registration:
    if not pair.config.piecewise_rigid:
        return registration
    outer = pair.target.surface.outer
    pieces = _RigidPieces(*pair.shapes, registration)
    for round_ in range(ROUNDS):
        pieces.improve(same_scale=round_ >= 3)
        pieces.keep(pieces.residuals < SNUG * max(8 / 2**round_, 1.5))
        if len(pieces.residuals) < FEWEST * pieces.count:
            return registration
    belief = 1 / (1 + (pieces.residuals / SNUG) ** 4) / (1 + (pieces.slack / SURE) ** 4)
    weights, linear = pieces.weights * belief[pieces.piece], pieces.linear[pieces.piece]
    shifts = pieces.shifts[pieces.piece]
    goals = matvec(linear, outer.points[pieces.cluster]) + shifts
    goals, linear = (mean_by(pieces.cluster, one, weights, len(outer)) for one in (goals, linear.reshape(-1, 9)))
    weight = np.minimum(np.bincount(pieces.cluster, weights, len(outer)), 1)[:, None]

    holds, stiffness = 3 * weight[:, 0] ** 2, laplacian(adjacency(outer.edges, len(outer), outer.conductances()))
    solve = Cholesky(stiffness + sparse.diags_array(holds + outer.areas / FADE**2)).solve
    positions = registration.positions + solve(holds[:, None] * (goals - registration.positions))
    weight = weight**2
    linear = registration.linear + weight[:, :, None] * (linear.reshape(-1, 3, 3) - registration.linear)
    return replace(registration, positions=positions + weight * (goals - positions), linear=linear, rigid=weight[:, 0])


class _RigidPieces:
    """Overlapping pieces of the target, each with a similarity that lays it on the source."""

    def __init__(self, source: Shape, target: Shape, registration: Registration) -> None:
        surface, outer = target.surface, target.surface.outer
        # A cluster's own vertex, if it has one: the points between vertices cut corners.
        offsets = np.linalg.norm(surface.vertices - surface.fine.points[surface.fine_of], axis=1)
        offsets[len(np.unique(surface.faces)) :] += 1
        self.samples = surface.vertices[best_by(surface.fine_of, -offsets)[surface.visible]]
        coarsest = target.proxy.coarsest_of[target.proxy.coarse_of]
        centres = mean_by(coarsest, outer.points, outer.areas, coarsest.max() + 1)
        seeds = best_by(coarsest, -np.linalg.norm(outer.points - centres[coarsest], axis=1))
        distances = dijkstra(outer.paths(), indices=seeds, limit=RADIUS)
        (self.piece, self.cluster), self.count = np.nonzero(distances < RADIUS), len(seeds)
        self.weights = 1 - (distances[self.piece, self.cluster] / RADIUS) ** 2

        self.finder, self.normals = source.surface.finder, source.surface.face_normals
        before, after = (points[self.cluster] for points in (outer.points, registration.positions))
        old, new = before - self._means(before)[self.piece], after - self._means(after)[self.piece]
        moments = self._means((new[:, :, None] * old[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
        sizes = self._means(np.column_stack([(new**2).sum(axis=1), (old**2).sum(axis=1)])) + 1e-30
        self.linear = nearest_rotations(moments) * np.sqrt(sizes[:, 0] / sizes[:, 1])[:, None, None]
        self.shifts = self._means(after) - matvec(self.linear, self._means(before))
        self.residuals, self.slack = np.zeros(self.count), np.zeros(self.count)

    def improve(self, same_scale: bool) -> None:
        """One Gauss-Newton step on the distances to the source's planes: in shift, rotation and scale."""
        points = matvec(self.linear[self.piece], self.samples[self.cluster]) + self.shifts[self.piece]
        faces, closest = self.finder.search(points)
        normals, centres = self.normals[faces], self._means(points)
        gaps, spokes = ((closest - points) * normals).sum(axis=1), (points - centres[self.piece]) / RADIUS
        distances = np.linalg.norm(closest - points, axis=1)
        # A geometric mean, so that a closed mouth or a buckle does not speak for the piece.
        self.residuals = np.exp(self._means(np.log(distances[:, None] + SNUG / 5))[:, 0])
        trust = 1 / (1 + (distances / (3 * self.residuals[self.piece])) ** 2)
        rows = np.column_stack([normals, np.cross(spokes, normals), (spokes * normals).sum(axis=1)])
        products = trust[:, None, None] * rows[:, :, None] * rows[:, None]
        system = self._means(products.reshape(-1, 49)).reshape(-1, 7, 7)
        wanted = self._means((trust * gaps)[:, None] * rows)
        system += 1e-5 * np.eye(7)
        if same_scale:  # a cone, such as a forearm, cannot tell growing from sliding
            growth = np.log(np.abs(np.linalg.det(self.linear)) + 1e-30) / 3
            system[:, 6, 6] += 1
            wanted[:, 6] += RADIUS * (np.median(growth[self.slack <= np.median(self.slack)]) - growth)
        inverse = np.linalg.inv(system)
        self.slack = self.residuals * np.sqrt(np.trace(inverse[:, :3, :3], axis1=1, axis2=2) / INDEPENDENT)
        steps = matvec(inverse, wanted)
        steps *= np.minimum(1, 0.01 / (np.linalg.norm(steps, axis=1, keepdims=True) + 1e-30))
        change = Rotation.from_rotvec(steps[:, 3:6] / RADIUS).as_matrix() * np.exp(steps[:, 6, None, None] / RADIUS)
        self.linear, self.shifts = change @ self.linear, matvec(change, self.shifts - centres) + centres + steps[:, :3]

    def keep(self, kept: np.ndarray) -> None:
        rows = kept[self.piece]
        self.piece = (np.cumsum(kept) - 1)[self.piece[rows]]
        self.cluster, self.weights = self.cluster[rows], self.weights[rows]
        self.linear, self.shifts, self.residuals, self.slack = (
            values[kept] for values in (self.linear, self.shifts, self.residuals, self.slack)
        )

    def _means(self, values: np.ndarray) -> np.ndarray:
        return mean_by(self.piece, values, self.weights, self.piece[-1] + 1)
