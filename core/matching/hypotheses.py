"""A coarse map with its registration, and the second tries that replace it only if they fit better."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ..analysis.proxy import distortion
from ..runtime.progress import Progress
from .coarse import CoarseMap, find_coarse_map
from .initialisation.features import Initialisation
from .registration.nonrigid_icp import Registration, register, strain
from .registration.tearing import find_fused_faces
from .shape_pair import ShapePair

WORTH_KEEPING = 0.97  # of the misfit, which a second try must get under
UNCOVERED_WEIGHT = 2  # of the source's mean distance from the target, against the target's strain
DISTORTION_WEIGHT = 0.5  # in judging an adapted match. Alone it would mislead, as adapting minimises it.
MIRRORING = 0.08  # how much better the target's mirror image must score, for left and right to be swapped


@dataclass(frozen=True)
class Hypothesis:
    pair: ShapePair  # which may have been mirrored or torn
    coarse_map: CoarseMap
    registration: Registration
    source_faces: np.ndarray  # the triangles of the given source that this pair's has kept
    mirrored: bool
    adapted: bool = False

    @classmethod
    def of_whole_source(
        cls, pair: ShapePair, coarse_map: CoarseMap, registration: Registration, mirrored: bool
    ) -> "Hypothesis":
        return cls(pair, coarse_map, registration, np.arange(len(pair.source.mesh.triangles)), mirrored)

    def misfit(self) -> float:
        """What no descriptor can flatter: how bent the target is, and how much of the source it leaves uncovered."""
        source, target = (shape.surface.outer for shape in self.pair.shapes)
        uncovered = np.average(cKDTree(self.registration.positions).query(source.points)[0], weights=source.areas)
        bending = np.average(strain(target, self.registration), weights=target.areas)
        return float(bending + UNCOVERED_WEIGHT * uncovered)

    def distortion(self) -> float:
        source, target = self.pair.shapes
        under = cKDTree(source.surface.outer.points).query(target.on_coarse(self.registration.positions))[1]
        return distortion(source.proxy, target.proxy, source.proxy.coarse_of[under])


def choose_handedness(pair: ShapePair) -> tuple[ShapePair, CoarseMap, bool]:
    """The pair and its coarse map; with the target mirrored, if that is asked for or landmarks join left to right."""
    if pair.config.mirrored:
        pair = replace(pair, target=pair.target.mirror_image)
    direct = find_coarse_map(pair)
    if pair.config.mirrored is None and direct.contradicted:
        mirrored_pair = replace(pair, target=pair.target.mirror_image)
        mirrored = find_coarse_map(mirrored_pair)
        if mirrored.score > direct.score + MIRRORING:
            return mirrored_pair, mirrored, True
    return pair, direct, bool(pair.config.mirrored)


def try_tearing(old: Hypothesis) -> Hypothesis:
    """With each shape cut open where it is fused to itself and the other is not."""
    if not old.pair.config.tearing:
        return old
    (source, target), plan = old.pair.shapes, old.coarse_map.plan
    source_fused, target_fused = find_fused_faces(source, target, plan.T), find_fused_faces(target, source, plan)
    if not (source_fused.any() or target_fused.any()):
        return old
    torn = replace(old.pair, source=source.without(source_fused), target=target.without(target_fused))
    new = _match_again(replace(old, pair=torn, source_faces=old.source_faces[~source_fused]))
    return new if new.misfit() < WORTH_KEEPING * old.misfit() else old


def try_adapting(old: Hypothesis, progress: Progress) -> Hypothesis:
    """With the network trained on this pair, if that is asked for."""
    if not (adapt := old.pair.config.adapt):
        return old
    new = _match_again(replace(old, adapted=True), adapt(old.pair, old.coarse_map, progress))
    before, after = (one.misfit() + DISTORTION_WEIGHT * one.distortion() for one in (old, new))
    return new if after < WORTH_KEEPING * before else old


def _match_again(old: Hypothesis, start: Initialisation | None = None) -> Hypothesis:
    coarse_map = find_coarse_map(old.pair, start)
    return replace(old, coarse_map=coarse_map, registration=register(old.pair, coarse_map))
