"""Where the two surfaces are the very same, as on a remesh, lock them together exactly.

A smooth fit spreads the stretch at a bent shoulder along the whole arm. Patches that are fitted rigidly, each on its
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
from .nonrigid_icp import Wrap

# Lengths are at unit area.
RADIUS = 0.1  # of a patch: wide enough to have some shape, and narrow enough to fit between two joints
SNUG = 5e-4  # a patch whose points are typically further than this from the source is not the same surface
SURE = 0.002  # nor is one believed that could slide by this much
INDEPENDENT = 20  # the samples that a patch's misses are worth, as neighbours miss alike
FEWEST = 0.1  # of the patches: fewer that lock are a coincidence
FADE = 0.15  # over this distance a correction dies away from where it is known
ROUNDS = 7


def locked(source: Shape, target: Shape, wrap: Wrap) -> Wrap:
    skin = target.surface.skin
    patches = _Patches(source, target, wrap)
    for round_ in range(ROUNDS):
        patches.improve(same_scale=round_ >= 3)
        patches.keep(patches.misses < SNUG * max(8 / 2**round_, 1.5))
        if len(patches.misses) < FEWEST * patches.count:
            return wrap
    belief = 1 / (1 + (patches.misses / SNUG) ** 4) / (1 + (patches.slack / SURE) ** 4)
    weights, linear = patches.weights * belief[patches.patch], patches.linear[patches.patch]
    shifts = patches.shifts[patches.patch]
    goals = matvec(linear, skin.points[patches.node]) + shifts
    goals, linear = (mean_by(patches.node, one, weights, len(skin)) for one in (goals, linear.reshape(-1, 9)))
    say = np.minimum(np.bincount(patches.node, weights, len(skin)), 1)[:, None]

    holds, stiffness = 3 * say[:, 0] ** 2, laplacian(adjacency(skin.edges, len(skin), skin.conductances()))
    solve = Cholesky(stiffness + sparse.diags_array(holds + skin.areas / FADE**2)).solve
    positions = wrap.positions + solve(holds[:, None] * (goals - wrap.positions))
    say = say**2
    linear = wrap.linear + say[:, :, None] * (linear.reshape(-1, 3, 3) - wrap.linear)
    return replace(wrap, positions=positions + say * (goals - positions), linear=linear, locked=say[:, 0])


class _Patches:
    """Overlapping patches of the target, each with a similarity that lays it on the source."""

    def __init__(self, source: Shape, target: Shape, wrap: Wrap) -> None:
        surface, skin = target.surface, target.surface.skin
        # A node's own vertex, if it has one: the points between vertices cut corners.
        offsets = np.linalg.norm(surface.vertices - surface.nodes.points[surface.node_of], axis=1)
        offsets[len(np.unique(surface.faces)) :] += 1
        self.samples = surface.vertices[best_by(surface.node_of, -offsets)[surface.visible]]
        region = target.proxy.regions[target.proxy.cell_of]
        centres = mean_by(region, skin.points, skin.areas, region.max() + 1)
        seeds = best_by(region, -np.linalg.norm(skin.points - centres[region], axis=1))
        distances = dijkstra(skin.paths(), indices=seeds, limit=RADIUS)
        (self.patch, self.node), self.count = np.nonzero(distances < RADIUS), len(seeds)
        self.weights = 1 - (distances[self.patch, self.node] / RADIUS) ** 2

        self.finder, self.normals = source.surface.finder, source.surface.face_normals
        before, after = (points[self.node] for points in (skin.points, wrap.positions))
        old, new = before - self._means(before)[self.patch], after - self._means(after)[self.patch]
        moments = self._means((new[:, :, None] * old[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
        sizes = self._means(np.column_stack([(new**2).sum(axis=1), (old**2).sum(axis=1)])) + 1e-30
        self.linear = nearest_rotations(moments) * np.sqrt(sizes[:, 0] / sizes[:, 1])[:, None, None]
        self.shifts = self._means(after) - matvec(self.linear, self._means(before))
        self.misses, self.slack = np.zeros(self.count), np.zeros(self.count)

    def improve(self, same_scale: bool) -> None:
        """One Gauss-Newton step on the distances to the source's planes: in shift, turn and scale."""
        points = matvec(self.linear[self.patch], self.samples[self.node]) + self.shifts[self.patch]
        faces, feet = self.finder.search(points)
        normals, centres = self.normals[faces], self._means(points)
        gaps, spokes = ((feet - points) * normals).sum(axis=1), (points - centres[self.patch]) / RADIUS
        distances = np.linalg.norm(feet - points, axis=1)
        # A geometric mean, so that a closed mouth or a buckle does not speak for the patch.
        self.misses = np.exp(self._means(np.log(distances[:, None] + SNUG / 5))[:, 0])
        trust = 1 / (1 + (distances / (3 * self.misses[self.patch])) ** 2)
        rows = np.column_stack([normals, np.cross(spokes, normals), (spokes * normals).sum(axis=1)])
        system = self._means((trust[:, None, None] * rows[:, :, None] * rows[:, None]).reshape(-1, 49)).reshape(
            -1, 7, 7
        )
        wanted = self._means((trust * gaps)[:, None] * rows)
        system += 1e-5 * np.eye(7)
        if same_scale:  # a cone, such as a forearm, cannot tell growing from sliding
            growth = np.log(np.abs(np.linalg.det(self.linear)) + 1e-30) / 3
            system[:, 6, 6] += 1
            wanted[:, 6] += RADIUS * (np.median(growth[self.slack <= np.median(self.slack)]) - growth)
        inverse = np.linalg.inv(system)
        self.slack = self.misses * np.sqrt(np.trace(inverse[:, :3, :3], axis1=1, axis2=2) / INDEPENDENT)
        steps = matvec(inverse, wanted)
        steps *= np.minimum(1, 0.01 / (np.linalg.norm(steps, axis=1, keepdims=True) + 1e-30))
        change = Rotation.from_rotvec(steps[:, 3:6] / RADIUS).as_matrix() * np.exp(steps[:, 6, None, None] / RADIUS)
        self.linear, self.shifts = change @ self.linear, matvec(change, self.shifts - centres) + centres + steps[:, :3]

    def keep(self, kept: np.ndarray) -> None:
        rows = kept[self.patch]
        self.patch, self.node, self.weights = (
            (np.cumsum(kept) - 1)[self.patch[rows]],
            self.node[rows],
            self.weights[rows],
        )
        self.linear, self.shifts, self.misses, self.slack = (
            values[kept] for values in (self.linear, self.shifts, self.misses, self.slack)
        )

    def _means(self, values: np.ndarray) -> np.ndarray:
        return mean_by(self.patch, values, self.weights, self.patch[-1] + 1)
