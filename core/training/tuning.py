"""Fine-tune on a library of meshes, one resumable step at a time, and make a model of the result."""

from collections.abc import Sequence

import numpy as np
import torch

from ..analysis.network.model import Model
from ..analysis.proxy import COARSE_CLUSTERS, farthest_points
from ..analysis.shot_baseline import is_baseline
from .augmentation import mirrored, perturb, view
from .library import Library
from .pairwise import PairTrainer, Truth, ramp_rate

RATE, BASELINE_RATE = 4e-4, 1e-3  # the baseline starts from nothing
LABELLED_SHARE = 0.5  # of the steps at least, however few of the meshes are labelled
ANCHORS, ANCHOR_SHAPES = 3072, 24
SUPERVISED = ("supervised", "sinkhorn", "siamese")
_ALL_CLUSTERS = Truth(np.arange(COARSE_CLUSTERS), np.arange(COARSE_CLUSTERS))


class Tuning:
    """Step `n` depends on the seed, `n` and the library alone, so a resumed run goes as an unbroken one would.

    With the loss "auto", a pair is supervised if it is labelled and unsupervised if not.
    """

    def __init__(
        self, trainer: PairTrainer, library: Library, members: Sequence[int], loss: str, steps: int, seed: int
    ) -> None:
        self.trainer, self.library, self.members = trainer, library, list(members)
        self.loss, self.steps, self.seed = loss, steps, seed
        uses_labels = loss == "auto" or loss in SUPERVISED
        self.labelled = [one for one in members if uses_labels and any(library.kin(one, [other]) for other in members)]

    def advance(self, step: int) -> float:
        rng, library, trainer = np.random.default_rng([self.seed, step]), self.library, self.trainer
        share = max(len(self.labelled) / len(self.members), LABELLED_SHARE * bool(self.labelled))
        if self.loss in SUPERVISED or rng.random() < share:
            target = rng.choice(self.labelled)
            source = rng.choice(library.kin(target, self.labelled))
            kind, truth = "supervised" if self.loss == "auto" else self.loss, library.truth(source, target)
        else:
            target = rng.choice(self.members)
            source = rng.choice(library.likest(target, self.members))
            kind, truth = "unsupervised" if self.loss == "auto" else self.loss, _ALL_CLUSTERS
        pair = library.pair(source, target)
        views, baseline = [one.example for one in pair], is_baseline(trainer.weights)
        if not baseline:  # a match looks in a mirror too, and a third view from any side teaches which way is up
            views = [mirrored(one) for one in views] if rng.random() < 0.5 else views
            views = [*(perturb(one, rng, upright=True) for one in views), view(pair[1].example, rng)]
        descriptors, axes = trainer.describe_views(views)
        rate = ramp_rate(BASELINE_RATE if baseline else RATE, step, self.steps)
        return trainer.descend(trainer.loss(kind, pair, descriptors, truth, rng) + axes, rate)

    @torch.no_grad()
    def model(self) -> Model:
        """The library's own clusters, and their mirror images, take the templates' place as its anchors."""
        weights = self.trainer.arrays()
        if is_baseline(weights):
            return Model(weights)
        entries = [self.library.entries[one] for one in self.members[:: -(-len(self.members) // ANCHOR_SHAPES)]]
        examples = [entry.specimen.example for entry in entries]
        both = np.hstack([self.trainer.describe_views([one, mirrored(one)])[0].cpu().numpy() for one in examples])
        chosen = farthest_points(both[0], min(ANCHORS, both.shape[1]))
        direct, image = both[:, chosen]
        closeups = np.vstack([entry.closeups for entry in entries])[chosen]
        anchors = {
            "anchors": np.vstack([direct, image]),
            "anchors.mirrored": np.vstack([image, direct]),
            "anchors.log_area": np.zeros(2 * len(chosen), np.float32),
            "anchors.closeups": np.vstack([closeups, closeups[:, [0, 2, 1]]]),  # the hands change places
            "anchors.sharpness": self.library.model.weights["anchors.sharpness"],
        }
        return Model(weights | anchors)
