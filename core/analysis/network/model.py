"""A trained network, and the file that it is kept in."""

import os
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from ...errors import MeshkinError
from ...io.archive import pack_archive, read_archive
from ...io.files import replacing
from .. import shot_baseline as shot

FORMAT = "meshkin model"
VERSION = 1
HEAD, HAND = 0, 1  # the close-up network's templates
SHIPPED = Path(__file__).parents[3] / "models" / "meshkin.npz"


@dataclass(frozen=True, eq=False)
class Model:
    weights: dict[str, np.ndarray]
    template: int | None = None  # of a close-up model
    anchoring: bool = True  # whether descriptors are replaced by those of the template places that they point to

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_bytes(self.to_bytes())

    def to_bytes(self) -> bytes:
        """The content of its file."""
        return pack_archive(FORMAT, VERSION, {name: values.astype(np.float16) for name, values in self.weights.items()})

    @classmethod
    def load(cls, path: Path | bytes) -> "Model":
        return cls({name: values.astype(np.float32) for name, values in read_archive(path, FORMAT, VERSION).items()})


@cache
def shipped_model() -> Model:
    return Model.load(SHIPPED)


def chosen_model(path: str | os.PathLike[str] | None) -> Model:
    """A user's model, or the shipped one. It is the same object for as long as the file is unchanged."""
    if not path:
        return shipped_model()
    try:
        return _checked(Path(path), Path(path).stat().st_mtime_ns)
    except OSError as error:
        raise MeshkinError(f"Cannot read the model {path}: {error.strerror or error}.") from error


@lru_cache(1)
def _checked(path: Path, _: int) -> Model:
    try:
        weights = Model.load(path).weights
    except ValueError as error:
        raise MeshkinError(f"{path} is damaged: it holds something other than numbers.") from error
    wanted = {name: values.shape for name, values in shipped_model().weights.items()}
    for name in wanted.keys() & {"anchors", "anchors.mirrored", "anchors.log_area", "anchors.closeups"}:
        wanted[name] = (*np.shape(weights.get("anchors", 0))[:1], *wanted[name][1:])  # a model has any number of these
    for name, shape in (shot.SHAPES if shot.is_baseline(weights) else wanted).items():
        if name not in weights or weights[name].shape != shape or not np.isfinite(weights[name]).all():
            raise MeshkinError(f"{path} is damaged: its {name!r} is missing, of the wrong size, or not finite.")
    return Model(weights)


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
    return Model(weights | own, template)
