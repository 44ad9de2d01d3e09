"""Pairs of figures that training never saw, with their true match."""

from typing import NamedTuple

import dolls
import igl
import numpy as np
from meshkin import Mesh
from meshkin.models.recipe.creatures import grow_beast, grow_biped, middle
from meshkin.models.recipe.labels import as_template, labelled
from meshkin.models.recipe.posing import posed
from scipy.spatial.transform import Rotation
from shapes import true_match


class LabelledPair(NamedTuple):
    source: Mesh
    target: Mesh
    source_labels: np.ndarray  # (vertices, 3) each one's place on a template of unit area, which is symmetric in X
    target_labels: np.ndarray

    def error(self, labels):
        """Of labels that were carried to the target: the mean over its area, in hundredths of the template's size."""
        areas = igl.massmatrix(self.target.vertices, self.target.triangles, igl.MASSMATRIX_TYPE_BARYCENTRIC).diagonal()
        return 100 * np.average(np.linalg.norm(labels - self.target_labels, axis=1), weights=areas)

    def with_target_moved(self):
        """Rotated, scaled and shifted, so that where it stands gives nothing away."""
        vertices = 37 * Rotation.from_rotvec([1.1, -2.0, 0.7]).apply(self.target.vertices) + [50, -20, 10]
        return self._replace(target=Mesh(vertices, self.target.triangles))


def doll_pair(source_build, target_build, pose, surface=dolls.clay):
    """A clay doll at rest, which is also the template, and another in that pose."""
    source_limbs, target_limbs = dolls.place_limbs(source_build, {}), dolls.place_limbs(target_build, pose)
    source, target = dolls.clay(source_limbs), surface(target_limbs)
    truth = true_match(source, dolls.carry_points(target.vertices, target_limbs, source_limbs))
    labels = source.vertices / source.size()
    return LabelledPair(source, target, labels, truth.carry(labels))


def grown_pair(kind, seed):
    """Two posed figures from the recipe's own generator, of a seed that training did not use."""
    grow, rng = {"biped": grow_biped, "animal": grow_beast}[kind], np.random.default_rng([1914, seed])
    template = as_template(grow(middle))
    figures = [posed(labelled(grow(rng.uniform), template), rng)[0] for _ in range(2)]
    meshes = [Mesh(figure.vertices, figure.triangles) for figure in figures]
    return LabelledPair(*meshes, *(figure.labels[:, :3] for figure in figures))
