"""Fine-tune the network on a library of meshes, and keep the weights that do best on some that are held back."""

import os
from collections.abc import Iterable, Sized
from dataclasses import dataclass
from functools import partial
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

from ..analysis.network.model import Model, chosen_model
from ..analysis.shot_baseline import is_baseline
from ..errors import MeshkinError
from ..geometry.mesh import Mesh
from ..io.digest import digest
from ..runtime.backend import Backend, check_device, need_torch, on_device
from ..runtime.progress import Progress, silent
from .rigged import Rigged

if TYPE_CHECKING:
    from .validation import Validation

LOSSES = ("auto", "supervised", "sinkhorn", "siamese", "unsupervised", "spectral")
LABELS = ("auto", "topology", "rigs", "none")
NETWORKS = ("meshkin", "shot")
FEWEST_MESHES, MOST_MESHES = 3, 5000  # each takes about 3 MB, besides its own arrays
CHECKS = 10  # validations, each with a checkpoint, in a run
_MOST_BETWEEN_CHECKS = 250  # steps


@dataclass(frozen=True)
class Training:
    """Figures are in hundredths of the square root of the area, and lower is better."""

    measure: str  # "geodesic error" on labelled pairs, or else "distortion"
    figures: dict[int, float]  # by step, from 0
    losses: list[float]  # each step's
    labelled: int  # how many of the meshes had labels that were used
    held_back: list[str]  # the names of those that were only validated on
    resumed_at: int
    curve: Path

    @property
    def best_step(self) -> int:
        return min(self.figures, key=self.figures.__getitem__)

    def verdict(self) -> str:
        before, best = self.figures[0], self.figures[self.best_step]
        if not self.best_step:
            return f"No step beat the starting {self.measure} of {before:.2f}, so the model is the one that it began as"
        return f"On held-back meshes the {self.measure} fell from {before:.2f} to {best:.2f}, at step {self.best_step}"


def train(
    meshes: Iterable[Mesh | Rigged],
    output: str | os.PathLike[str],
    *,
    steps: int = 1000,
    loss: str = "auto",
    labels: str = "auto",
    network: str = "meshkin",
    start: str | os.PathLike[str] | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
) -> Training:
    """Write a model to `output`, and its curve beside it as a PNG. Called again after an interruption, it carries on.

    `start` is a model to begin from, in place of the shipped one.
    """
    _check(steps, loss, labels, network, start)
    need_torch("Training", "matplotlib")
    check_device(device)
    from .library import Library
    from .validation import Validation

    begun, output = chosen_model(start), Path(output)
    if not output.parent.is_dir():
        raise MeshkinError(f"There is no folder {output.parent} to write {output.name} in.")
    library = Library(begun, labels, baseline=network == "shot")
    for mesh in islice(meshes, MOST_MESHES + 1):
        progress(0.1 * len(library.entries) / len(meshes) if isinstance(meshes, Sized) else 0, "Reading the meshes")
        library.add(mesh)
    if not FEWEST_MESHES <= len(library.entries) <= MOST_MESHES:
        raise MeshkinError(f"Training takes from {FEWEST_MESHES} to {MOST_MESHES:,} meshes.")
    tune = partial(_tune, Validation(library), output, steps, loss, network, seed)
    return on_device(device, progress, tune, lasting=True)


def _tune(
    validation: "Validation",
    output: Path,
    steps: int,
    loss: str,
    network: str,
    seed: int,
    backend: Backend,
    progress: Progress,
) -> Training:
    """From the checkpoint, if there is one. So the CPU carries on from near where a GPU failed."""
    from .checkpoint import read_state, restore, save_state
    from .curve import plot_curve
    from .initial_weights import initial_weights
    from .pairwise import PairTrainer
    from .tuning import SUPERVISED, Tuning

    library, begun = validation.library, validation.library.model
    weights = initial_weights(seed, baseline=True) if network == "shot" else begun.weights
    trainer = PairTrainer(weights, backend.torch_device or "cpu")
    tuning = Tuning(trainer, library, validation.others, loss, steps, seed)
    if loss in SUPERVISED and not tuning.labelled:
        raise MeshkinError(f"The {loss} loss needs labels: two meshes or more that share a topology or a rig.")

    checkpoint = output.with_name(output.name + ".checkpoint")
    job = [*library.digests, digest(*begun.weights.values()), steps, loss, library.labels, network, seed]
    if checkpoint.exists():
        if (state := read_state(checkpoint)).get("job") != job:
            raise MeshkinError(
                f"{checkpoint} is of a run with other meshes or settings. Delete it to start afresh, or choose "
                "another output."
            )
        restore(state, trainer.weights, [trainer.optimiser])
        figures, losses, best = state["figures"], state["losses"], state["best"]
    else:
        best = (tuning.model() if network == "shot" else begun).to_bytes()
        figures, losses = {0: validation.figure(Model.load(best))}, []
    resumed_at, every = len(losses), min(-(-steps // CHECKS), _MOST_BETWEEN_CHECKS)
    while (step := len(losses)) < steps:
        progress(0.1 + 0.9 * step / steps, f"Best {validation.measure} {min(figures.values()):.2f}")
        losses.append(tuning.advance(step))
        if (step + 1) % every == 0 or step + 1 == steps:
            figure = validation.figure(Model.load(model := tuning.model().to_bytes()))
            best, figures[step + 1] = model if figure < min(figures.values()) else best, figure
            save_state(
                checkpoint, trainer.weights, [trainer.optimiser], job=job, figures=figures, losses=losses, best=best
            )
    Model.load(best).save(output)
    plot_curve(curve := output.with_name(f"{output.stem}-curve.png"), losses, figures, validation.measure)
    checkpoint.unlink()
    held_back = [library.entries[one].mesh.name for one in validation.held]
    return Training(validation.measure, figures, losses, len(tuning.labelled), held_back, resumed_at, curve)


def _check(steps: int, loss: str, labels: str, network: str, start: str | os.PathLike[str] | None) -> None:
    for name, given, known in (("loss", loss, LOSSES), ("labels", labels, LABELS), ("network", network, NETWORKS)):
        if given not in known:
            raise MeshkinError(f"Unknown {name} {given!r}. Choose from {', '.join(known)}.")
    if not (isinstance(steps, Integral) and steps > 0):
        raise MeshkinError(f"The steps must be a whole number from 1 up, not {steps!r}.")
    if start and (network == "shot" or is_baseline(chosen_model(start).weights)):
        raise MeshkinError("The shot network always starts from nothing, and no other can start from it.")
