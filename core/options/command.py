"""The settings of a command or a job file: the panel's options, and those that only files need.

A second batch compares them all. A `Path` is taken from the job file's folder, and is compared by its content.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .declaration import option
from .image_limits import check_texture_size
from .match import MatchOptions, SceneOptions
from .transfer import Choices

Device = Literal["auto", "best", "cpu", "cuda", "mps"]


@dataclass(frozen=True)
class MatchSettings(MatchOptions):
    source_objects: tuple[str, ...] = option(
        (), "Source Objects", "Use only this object of the source's file", flag="--source-object"
    )
    target_objects: tuple[str, ...] = option(
        (), "Target Objects", "Use only this object of the target's file", flag="--target-object"
    )
    landmarks: Path | None = option(None, "Landmarks", "A landmark file (.json)")
    device: Device = option("auto", "Device", "Where the dense stages run")

    def may_start_gpu(self) -> bool:
        return self.adapt if self.device == "auto" else self.device != "cpu"

    def files(self) -> list[Path]:
        return [value for value in vars(self).values() if isinstance(value, Path)]


@dataclass(frozen=True)
class TransferSettings(Choices, SceneOptions, MatchSettings):
    map: Path | None = option(None, "Map", "Use this map (.npz) in place of matching. A stale one is refused")

    def __post_init__(self) -> None:
        check_texture_size(self.texture_size)
