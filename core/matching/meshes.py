"""From users' meshes to the pipeline and back. Each step here sets one special case aside, and calls the next."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..analysis.cache import ShapeCache
from ..analysis.characters import label_characters
from ..geometry.landmarks import Landmarks
from ..geometry.mesh import Mesh
from ..runtime.backend import Backend, on_device
from ..runtime.progress import Progress
from ..runtime.threads import each, together
from . import pipeline
from .confidence import next_landmark
from .config import MatchConfig
from .correspondence import Correspondence
from .exclusion import MaskedMesh
from .shape_pair import ShapePair
from .special_cases.dense import to_full_meshes
from .special_cases.exact import pin_landmarks, renumbered_copy, same_order_copy
from .special_cases.flat import is_flat_against_solid, match_flat
from .special_cases.garment_fit import match_as_worn, match_as_worn_or_by_shape
from .special_cases.several_characters import Contents, match_one_character_each

Cuts = tuple[np.ndarray, np.ndarray]  # masks of the source's and the target's vertices where faces were taken away


@dataclass(frozen=True)
class Matcher:
    config: MatchConfig
    cache: ShapeCache
    device: str
    progress: Progress

    def match(self, source: MaskedMesh, target: MaskedMesh, landmarks: Landmarks) -> Correspondence:
        """A copy of the source needs no matching."""
        may_be_copy = not (self.config.garment or self.config.mirrored or source.excluded.any())
        found = same_order_copy(source.mesh, target.mesh, landmarks) if may_be_copy else None
        if found is None:
            self.progress(0, "Reading the meshes")
            found = self._match_characters(source, target, landmarks)
        found = replace(found, confidence=found.confidence * ~target.excluded)
        return replace(found, next_landmark=next_landmark(found)).between(source.mesh, target.mesh)

    def _match_characters(self, source: MaskedMesh, target: MaskedMesh, landmarks: Landmarks) -> Correspondence:
        """Without a base, or any second character."""
        match = partial(self._match_included, landmarks=landmarks)
        if self.config.garment:
            return match(source, target)
        source_labels, target_labels = together(
            lambda: label_characters(source.mesh, target.mesh, self.cache),
            lambda: label_characters(target.mesh, source.mesh, self.cache),
        )
        return match_one_character_each(
            Contents(source, source_labels, landmarks.source.nearest_vertices()),
            Contents(target, target_labels, landmarks.target.nearest_vertices()),
            match,
        )

    def _match_included(self, source: MaskedMesh, target: MaskedMesh, landmarks: Landmarks) -> Correspondence:
        """Without the excluded faces. What is known outright then replaces what was found."""
        found = self._match_decimated(source, target, landmarks)
        found = replace(found, faces=source.included_faces[found.faces])
        if not found.garment:
            copy = None if source.excluded.any() else renumbered_copy(found, source.mesh, target.mesh, landmarks)
            found = copy or pin_landmarks(found, target.included, landmarks)
        return replace(found, confidence=found.confidence * ~target.excluded)

    def _match_decimated(self, source: MaskedMesh, target: MaskedMesh, landmarks: Landmarks) -> Correspondence:
        """A dense mesh goes as a lighter copy."""
        light_source, light_target = each(self.cache.decimate, (source.included, target.included))
        found = self._match_garment_or_body(
            light_source.mesh,
            light_target.mesh,
            Landmarks(light_source.on_light(landmarks.source), light_target.on_light(landmarks.target)),
            (light_source.light_mask(source.cut()), light_target.light_mask(target.cut())),
        )
        return to_full_meshes(found, light_source, light_target)

    def _match_garment_or_body(self, source: Mesh, target: Mesh, landmarks: Landmarks, cuts: Cuts) -> Correspondence:
        """A garment belongs to the body under it, whatever its shape."""
        config, work = self.config, partial(self._match_shapes, source, target, landmarks, cuts)
        by_shape = partial(on_device, self.device, self.progress, work, lasting=config.adapt is not None)
        if config.garment:
            return match_as_worn(source, target, self.cache)
        if config.garment is None and not (len(landmarks) or config.mirrored):
            return match_as_worn_or_by_shape(source, target, self.cache, by_shape)
        return by_shape()

    def _match_shapes(
        self, source: Mesh, target: Mesh, landmarks: Landmarks, cuts: Cuts, backend: Backend, progress: Progress
    ) -> Correspondence:
        """Analyse both, and run the pipeline. A flat figure is inflated first."""
        analyse = partial(self.cache.analyse, model=self.config.model, backend=backend)
        if is_flat_against_solid(source, target):
            return match_flat(source, target, landmarks, self.config, analyse, progress)
        source_shape, target_shape = together(
            lambda: analyse(source, cut=cuts[0]), lambda: analyse(target, cut=cuts[1])
        )
        return pipeline.match(ShapePair(source_shape, target_shape, landmarks, self.config), progress)
