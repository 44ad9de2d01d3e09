"""The picture of a training run."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import uniform_filter1d

from ..io.files import replacing


def plot_curve(path: Path, losses: list[float], figures: dict[int, float], measure: str) -> None:
    figure = Figure((9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    steps, best = np.arange(len(losses)) + 1, min(figures, key=figures.__getitem__)
    left.plot(steps, losses, color="0.85", linewidth=0.6)
    left.plot(steps, uniform_filter1d(losses, len(losses) // 20 + 1))
    left.set(title="Training loss", xlabel="Step")
    right.plot(list(figures), list(figures.values()), marker="o")
    right.plot(best, figures[best], "*", markersize=15, label=f"Kept: {figures[best]:.2f}")
    right.set(
        title=f"{measure.capitalize()} on held-back meshes",
        xlabel="Step",
        ylim=(0, 1.15 * max(figures.values()) + 1e-9),
    )
    right.legend()
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=110)
