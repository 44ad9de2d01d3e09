"""A trained network, and the file that it is kept in."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..archive import read_archive, write_archive

FORMAT = "meshkin model"
VERSION = 1
HEAD, HAND = 0, 1  # the close-up network's templates
SHIPPED = Path(__file__).parents[2] / "models" / "meshkin.npz"


@dataclass(frozen=True, eq=False)
class Model:
    weights: dict[str, np.ndarray]

    def save(self, path: Path) -> None:
        write_archive(path, FORMAT, VERSION, {name: values.astype(np.float16) for name, values in self.weights.items()})

    @classmethod
    def load(cls, path: Path) -> "Model":
        return cls({name: values.astype(np.float32) for name, values in read_archive(path, FORMAT, VERSION).items()})


@cache
def shipped_model() -> Model:
    return Model.load(SHIPPED)


@cache
def closeup_model(template: int) -> Model:
    """The same network, taught heads and hands alone, with the anchors of `HEAD` or of `HAND`.

    It was never asked to tell the two apart, so it must be told which it is looking at.
    """
    weights = Model.load(SHIPPED.with_name("closeup.npz")).weights
    own = {
        name: np.split(weights[name], 2)[template]
        for name in weights
        if name.startswith("anchors") and len(weights[name]) > 1
    }
    return Model(weights | own)
