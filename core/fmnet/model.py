"""A trained network, and the file that it is kept in."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..archive import read_archive, write_archive

FORMAT = "meshkin model"
VERSION = 1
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
def closeup_model() -> Model:
    """The same network, taught heads, faces and hands alone."""
    return Model.load(SHIPPED.with_name("closeup.npz"))
