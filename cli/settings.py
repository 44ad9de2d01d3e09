"""Every setting of a match and of a transfer, declared once.

A field here is an option of each command that takes its class, a key of job files, and part of what a second batch
compares. A `Path` is taken from the job file's folder, and is compared by its content.
"""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from ..core.options.image_limits import LONGEST_SIDE, check_texture_size
from ..core.options.transfer import Choices

Device = Literal["auto", "best", "cpu", "cuda", "mps"]


def setting(default: Any, help: str, **option: Any) -> Any:
    """`option` has a `min` and a `max`, a `flag` that is not the field's name, or more for `typer.Option`."""
    return field(default=default, metadata={"help": help, **option})


def _objects(role: str) -> Any:
    text = f"Use only this object of the {role}'s file. May be repeated."
    return setting((), text, flag=f"--{role}-object", metavar="NAME", show_default=False)


@dataclass(frozen=True)
class MatchSettings:
    source_objects: tuple[str, ...] = _objects("source")
    target_objects: tuple[str, ...] = _objects("target")
    landmarks: Path | None = setting(None, "A landmark file (.json).")
    mirrored: bool = setting(False, "Match the target's left with the source's right.")
    symmetry: bool = setting(True, "Make left and right agree, where both meshes are symmetric.")
    model: Path | None = setting(None, "A model from `meshkin train` (.npz).")
    adapt: bool = setting(False, "Train on this pair first, and keep the result if it fits better. Needs torch.")
    device: Device = setting("auto", "Where the dense stages run.")

    def steering(self) -> dict[str, Any]:
        """The fields of the core's `Request` that these settings decide, but for the landmarks."""
        model = str(self.model) if self.model else None
        return {"symmetry": self.symmetry, "mirrored": self.mirrored or None, "model": model, "adapt": self.adapt}

    def may_start_gpu(self) -> bool:
        return self.adapt if self.device == "auto" else self.device != "cpu"

    def files(self) -> list[Path]:
        return [value for value in vars(self).values() if isinstance(value, Path)]


@dataclass(frozen=True)
class TransferSettings(MatchSettings):
    """Those from `vertex_groups` on have the names of the core's `Choices`."""

    map: Path | None = setting(None, "Use this map (.npz) in place of matching. A stale one is refused.")
    garment: bool | None = setting(None, "Whether the target is worn over the source.", show_default="recognised")
    posed: bool = setting(False, "Match the source as it is posed, not at rest.")

    vertex_groups: bool = setting(True, "Carry weights and masks.")
    groups: str = setting("", "Only these groups: names with commas between, * for any letters.")
    mask: str = setting("", "Write weights and keys only within this group of the target.")
    selected_only: bool = setting(False, "Write them only to the selected vertices.")
    mix: float = setting(1.0, "The new weights' share against the old.", min=0, max=1)
    influences: int = setting(0, "The most bones on a vertex; 0 as in the source.", min=0)
    rig: bool = setting(True, "Fit a copy of the armature, and bind it. Needs the vertex groups.")
    armature: str = setting("", "Bind to this armature of the target's file, not to a copy.")
    actions: bool = setting(True, "Give the rig retargeted copies of the actions.")
    rest_pose: bool = setting(False, "Bend the target into the source's rest pose.")
    uvs: bool = setting(True, "Carry UV maps, and materials if the target has none.")
    cut_seams: bool = setting(False, "Cut the target's faces along the UV seams.")
    textures: Literal["auto", "always", "never"] = setting(
        "auto", "Resample images into the target's UVs; auto: if it has UVs and no look of its own."
    )
    texture_size: int = setting(0, f"Of new images, up to {LONGEST_SIDE}; 0 to keep their detail.", min=0)
    shape_keys: bool = setting(True, "Carry shape keys and their drivers.")
    attributes: bool = setting(True, "Carry colours, creases, custom normals and the like.")
    shape: Literal["none", "wrap", "retopology"] = setting(
        "none", "wrap: the target in the source's shape. retopology: the source in the target's."
    )
    shape_as: Literal["key", "object"] = setting("key", "How that shape is kept.")

    def __post_init__(self) -> None:
        check_texture_size(self.texture_size)

    def choices(self) -> Choices:
        """Their words are Blender's, in capitals."""
        words = {name: getattr(self, name).upper() for name in ("textures", "shape", "shape_as")}
        return Choices(**{one.name: getattr(self, one.name) for one in fields(Choices)} | words)
