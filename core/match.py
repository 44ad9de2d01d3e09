"""`meshkin.match`: check what is asked, and hand it to the matcher."""

import os
from dataclasses import replace

from numpy.typing import ArrayLike

from .analysis.cache import ShapeCache
from .analysis.network.model import chosen_model
from .geometry.landmarks import Pairs, check_landmarks
from .geometry.mesh import Mesh
from .matching.config import MatchConfig
from .matching.correspondence import Correspondence
from .matching.exclusion import check_exclusion
from .matching.meshes import Matcher
from .runtime.backend import check_device, need_torch
from .runtime.progress import Progress, silent
from .runtime.threads import all_cores


@all_cores()
def match(
    source: Mesh,
    target: Mesh,
    landmarks: Pairs | None = None,
    device: str = "auto",
    progress: Progress = silent,
    *,
    exclude_source: ArrayLike | None = None,
    exclude_target: ArrayLike | None = None,
    symmetry: bool = True,
    mirrored: bool | None = None,
    garment: bool | None = False,
    model: str | os.PathLike[str] | None = None,
    adapt: bool = False,
    config: MatchConfig | None = None,
    cache: ShapeCache | None = None,
) -> Correspondence:
    """Find, for each target vertex, its point on the source.

    `landmarks` are [source, target] pairs of vertices or `SurfacePoint`s. The
    vertices to exclude are given as a mask or as indices. `mirrored` matches left with right, and a `garment` is
    matched with the body that it sits over; with None, Meshkin decides. `model` is a file from `train`, and
    `adapt` trains on this pair first. A `config` sets the stages, and a `cache` keeps analysed shapes between calls.
    """
    known = check_landmarks(landmarks, source, target)
    masked_source = check_exclusion(source, exclude_source, known.source)
    masked_target = check_exclusion(target, exclude_target, known.target)
    config = replace(config or MatchConfig(), symmetry=symmetry, mirrored=mirrored, garment=garment)
    if model:
        config = replace(config, model=chosen_model(model))
    check_device(device)
    if adapt:
        need_torch("Adapting to a pair")
        from .training.adaptation import adapt_to_pair

        config = replace(config, adapt=adapt_to_pair)
    return Matcher(config, cache or ShapeCache(), device, progress).match(masked_source, masked_target, known)
