"""Self-supervised steps on the very pair that is being matched (Halimi et al. 2019)."""

import numpy as np
import torch

from ..analysis.network.shot import is_baseline
from ..analysis.shape import Shape, is_familiar
from ..errors import MeshkinError
from ..geometry.landmarks import Landmarks
from ..geometry.rotations import nearest_rotations
from ..matching.coarse import CellMatch
from ..matching.initialisation.features import Initialisation
from ..runtime.progress import Progress
from .augmentation import as_example
from .pairwise import PairTrainer, Specimen, Truth, ramped

STEPS = 120
RATE = 4e-4
RECALLED = 0.25  # the first steps also teach the match that there is, which may have come from another kind of guess
LANDMARK_SAY = 0.3


def adapted_guess(
    source: Shape, target: Shape, cells: CellMatch, landmarks: Landmarks, progress: Progress
) -> Initialisation:
    if is_baseline(source.model.weights):
        raise MeshkinError("A model of the shot network cannot be adapted. Choose another model.")
    trainer, rng = PairTrainer(source.model.weights, source.backend.torch_device or "cpu"), np.random.default_rng(0)
    ours, theirs = source.readings[0].turn, target.readings[0].turn
    if not (is_familiar(source) and is_familiar(target)):  # it does not know which way is up, so show both alike
        theirs = ours @ nearest_rotations(source.proxy.cells.points.T @ cells.plan.T @ target.proxy.cells.points)
    pair = tuple(
        Specimen(as_example(one.proxy, turn), one.proxy.distances) for one, turn in ((source, ours), (target, theirs))
    )
    views = [one.example for one in pair]

    density = cells.plan.sum(axis=1) / target.proxy.cells.areas
    present = np.flatnonzero(density > density.max() / 2)
    found = Truth(present, cells.plan[present].argmax(axis=1))
    clicked = Truth(
        *(
            one.proxy.cell_of[one.nodes_at(places)]
            for one, places in ((target, landmarks.target), (source, landmarks.source))
        )
    )
    for step in range(STEPS):
        progress(step / STEPS, "Adapting")
        terms = [(1.0, "unsupervised", found), (float(step < RECALLED * STEPS), "supervised", found)]
        terms.append((LANDMARK_SAY * bool(len(landmarks)), "supervised", clicked))
        descriptors = trainer.described(views)[0]
        parts = [say * trainer.loss(kind, pair, descriptors, truth, rng) for say, kind, truth in terms if say]
        trainer.descend(torch.stack(parts).sum(), ramped(RATE, step, STEPS))
    with torch.no_grad():
        first, second = trainer.described(views)[0].cpu().numpy()
    return Initialisation(source.backend.put(first), source.backend.put(second), 0)
