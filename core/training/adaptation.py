"""Self-supervised steps on the very pair that is being matched (Halimi et al. 2019)."""

import numpy as np
import torch

from ..analysis.shot_baseline import is_baseline
from ..errors import MeshkinError
from ..geometry.rotations import nearest_rotations
from ..matching.coarse import CoarseMap
from ..matching.initialisation.features import Initialisation
from ..matching.shape_pair import ShapePair
from ..runtime.progress import Progress
from .augmentation import as_example
from .pairwise import PairTrainer, Specimen, Truth, ramp_rate

STEPS = 120
RATE = 4e-4
RECALLED = 0.25  # the first steps also teach the coarse map, which may have come from another initialisation
LANDMARK_WEIGHT = 0.3


def adapt_to_pair(pair: ShapePair, coarse_map: CoarseMap, progress: Progress) -> Initialisation:
    (source, target), landmarks, plan = pair.shapes, pair.landmarks, coarse_map.plan
    if is_baseline(source.model.weights):
        raise MeshkinError("A model of the shot network cannot be adapted. Choose another model.")
    trainer, rng = PairTrainer(source.model.weights, source.backend.torch_device or "cpu"), np.random.default_rng(0)
    rotations = [shape.descriptors.rotation for shape in pair.shapes]
    if pair.familiar_count < 2:  # it does not know which way is up, so show both alike
        moments = source.proxy.coarse.points.T @ plan.T @ target.proxy.coarse.points
        rotations[1] = rotations[0] @ nearest_rotations(moments)
    specimens = [
        Specimen(as_example(shape.proxy, rotation), shape.proxy.distances)
        for shape, rotation in zip(pair.shapes, rotations, strict=True)
    ]
    views = [one.example for one in specimens]

    density = plan.sum(axis=1) / target.proxy.coarse.areas
    present = np.flatnonzero(density > density.max() / 2)
    found = Truth(present, plan[present].argmax(axis=1))
    clicked = Truth(
        target.proxy.coarse_of[target.fine_at(landmarks.target)],
        source.proxy.coarse_of[source.fine_at(landmarks.source)],
    )
    for step in range(STEPS):
        progress(step / STEPS, "Adapting")
        terms = [(1.0, "unsupervised", found), (float(step < RECALLED * STEPS), "supervised", found)]
        terms.append((LANDMARK_WEIGHT * bool(len(landmarks)), "supervised", clicked))
        descriptors = trainer.describe_views(views)[0]
        parts = [
            weight * trainer.loss(kind, specimens, descriptors, truth, rng) for weight, kind, truth in terms if weight
        ]
        trainer.descend(torch.stack(parts).sum(), ramp_rate(RATE, step, STEPS))
    with torch.no_grad():
        first, second = trainer.describe_views(views)[0].cpu().numpy()
    return Initialisation(source.backend.put(first), source.backend.put(second))
