"""Everything that decides a match, as one value that can be compared and sent to another process."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from .analysis.cache import SHARED_CACHE
from .analysis.network.model import HAND, HEAD, Model, chosen_model, closeup_model, shipped_model
from .geometry.mesh import Mesh
from .geometry.surface_points import SurfacePoint
from .io.digest import digest
from .match import match
from .matching.correspondence import Correspondence
from .runtime.progress import Progress, silent

_POOR = 0.6  # a quality under which it is worth the time of a second match
_CLEARLY_BETTER = 0.05
_FIRST_WEIGHTS = "813bdb32fe8aec0bbbad95e5f75f6bea2531f3b2a54c36e58451cbb87d805581"  # of release 0.1.0

Point = int | SurfacePoint


@dataclass(frozen=True, eq=False)
class Request:
    source: Mesh
    target: Mesh
    exclude_source: np.ndarray
    exclude_target: np.ndarray
    landmarks: tuple[tuple[Point, Point], ...] = ()
    symmetry: bool = True
    garment: bool | None = None
    mirrored: bool | None = None
    model: str | None = None  # a file
    adapt: bool = False
    props: tuple[np.ndarray, np.ndarray] | None = None  # each mesh's vertices that only hang from a bone

    def matched(self, device: str = "auto", progress: Progress = silent) -> Correspondence:
        """An armful of props can be taken for limbs, so a poor match is tried again without them."""
        options: dict[str, Any] = {name: value for name, value in vars(self).items() if name != "props"}
        options |= {"device": device, "progress": progress, "cache": SHARED_CACHE}
        found = match(**options)
        if found.quality > _POOR or not (props := self._spare_props()):
            return found
        exclude_source, exclude_target = self.exclude_source | props[0], self.exclude_target | props[1]
        if exclude_source.all() or exclude_target.all():
            return found
        bare = match(**options | {"exclude_source": exclude_source, "exclude_target": exclude_target})
        return bare if bare.quality > found.quality + _CLEARLY_BETTER else found

    def packed(self, device: str, progress: Progress = silent) -> bytes:
        return self.matched(device, progress).to_bytes()

    def reversed(self) -> "Request":
        """For where each vertex of the source lies on the target."""
        landmarks = tuple((target, source) for source, target in self.landmarks)
        swapped = replace(self, source=self.target, target=self.source, landmarks=landmarks, garment=False, props=None)
        return replace(swapped, exclude_source=self.exclude_target, exclude_target=self.exclude_source)

    def digest(self) -> str:
        """The same for two requests that must give the same match."""
        weights = _weights_digest(chosen_model(self.model)) if self.model else None
        settings = self.landmarks, self.symmetry, self.garment, self.mirrored, weights, self.adapt
        choices = np.frombuffer(repr(settings).encode(), np.uint8)
        meshes = (values for mesh in (self.source, self.target) for values in (mesh.vertices, mesh.triangles))
        # Props and networks add nothing where they make no difference, so that stored matches stay valid.
        shipped = _weights_digest(shipped_model(), closeup_model(HEAD), closeup_model(HAND))
        networks = [] if shipped == _FIRST_WEIGHTS else [np.frombuffer(shipped.encode(), np.uint8)]
        return digest(choices, self.exclude_source, self.exclude_target, *meshes, *self._spare_props(), *networks)

    def _spare_props(self) -> tuple[np.ndarray, ...]:
        """The props, if there are any and the match may be tried without them."""
        return self.props if self.props and not self.landmarks and any(map(np.any, self.props)) else ()


@lru_cache(2)
def _weights_digest(*models: Model) -> str:
    return digest(*(values for model in models for values in model.weights.values()))
