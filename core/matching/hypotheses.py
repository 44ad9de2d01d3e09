"""A fit of the target onto the source, and the second tries that replace it only if they fit better."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ..analysis.proxy import distortion
from ..analysis.shape import Shape
from ..geometry.landmarks import Landmarks
from ..runtime.progress import Progress
from .coarse import CellMatch, match_cells
from .confidence import strain
from .initialisation.features import Initialisation
from .registration.nonrigid_icp import Wrap, wrap
from .registration.tearing import joins

WORTH_KEEPING = 0.97  # of the misfit, which a second try must get under
DISTORTION = 0.5  # its say in judging an adapted match. Alone it would mislead, as adapting minimises it.
MIRRORING = 0.08  # how much better landmarks must suit the target's mirror image, for left and right to be swapped


@dataclass(frozen=True)
class Attempt:
    source: Shape
    target: Shape
    landmarks: Landmarks
    cells: CellMatch
    wrap: Wrap
    faces: np.ndarray  # the triangles that the source here has kept
    mirrored: bool
    adapted: bool = False

    def misfit(self) -> float:
        """A score that no descriptor can flatter: how bent the target is, and how bare it leaves the source."""
        ours, theirs = self.source.surface.skin, self.target.surface.skin
        bare = np.average(cKDTree(self.wrap.positions).query(ours.points)[0], weights=ours.areas)
        return float(np.average(strain(self.target, self.wrap), weights=theirs.areas) + 2 * bare)

    def distortion(self) -> float:
        under = cKDTree(self.source.surface.skin.points).query(self.target.on_cells(self.wrap.positions))[1]
        return distortion(self.source.proxy, self.target.proxy, self.source.proxy.cell_of[under])


def first_attempt(source: Shape, target: Shape, landmarks: Landmarks, mirrored: bool | None) -> Attempt:
    """With the target's mirror image, if that is asked for or landmarks join left to right."""
    cells = match_cells(source, target.image if mirrored else target, landmarks)
    if mirrored is None and cells.contradicted:
        other = match_cells(source, target.image, landmarks)
        if mirrored := other.score > cells.score + MIRRORING:
            cells = other
    target, faces = target.image if mirrored else target, np.arange(len(source.mesh.triangles))
    return Attempt(source, target, landmarks, cells, wrap(source, target, cells, landmarks), faces, bool(mirrored))


def torn(attempt: Attempt) -> Attempt:
    """With each shape cut open where it is fused to itself and the other is not."""
    source, target, plan = attempt.source, attempt.target, attempt.cells.plan
    ours, theirs = joins(source, target, plan.T), joins(target, source, plan)
    if not (ours.any() or theirs.any()):
        return attempt
    opened = replace(attempt, source=source.without(ours), target=target.without(theirs), faces=attempt.faces[~ours])
    opened = _refitted(opened)
    return opened if opened.misfit() < WORTH_KEEPING * attempt.misfit() else attempt


def adapted(attempt: Attempt, progress: Progress) -> Attempt:
    """With the network trained on this pair."""
    from ..training.adaptation import adapted_guess

    guess = adapted_guess(attempt.source, attempt.target, attempt.cells, attempt.landmarks, progress)
    new = _refitted(replace(attempt, adapted=True), guess)
    before, after = (one.misfit() + DISTORTION * one.distortion() for one in (attempt, new))
    return new if after < WORTH_KEEPING * before else attempt


def _refitted(attempt: Attempt, guess: Initialisation | None = None) -> Attempt:
    cells = match_cells(attempt.source, attempt.target, attempt.landmarks, guess)
    return replace(attempt, cells=cells, wrap=wrap(attempt.source, attempt.target, cells, attempt.landmarks))
