"""What steers a match."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .declaration import Word, option


@dataclass(frozen=True)
class MatchOptions:
    """Those that any two meshes can take."""

    mirrored: bool = option(False, "Swap Left and Right", "Match the target's left with the source's right")
    symmetry: bool = option(True, "Symmetry", "Make left and right agree, where both meshes are symmetric")
    model: Path | None = option(
        None, "Model", "A model (.npz) that meshkin train made from your own meshes, in place of Meshkin's own"
    )
    adapt: bool = option(
        False,
        "Adapt",
        "Train on these two meshes first, and keep the result if it fits better. Needs a Python that has torch",
    )

    def request_fields(self) -> dict[str, Any]:
        """These four, as a `Request` takes them."""
        return {
            "mirrored": self.mirrored or None,
            "symmetry": self.symmetry,
            "model": str(self.model) if self.model else None,
            "adapt": self.adapt,
        }


@dataclass(frozen=True)
class SceneOptions:
    """Those that need the meshes to stand in a scene."""

    garment: bool | None = option(
        None,
        "Garment",
        "Whether the target is worn over the source, and so belongs to the skin under it",
        words=(
            Word(0, "AUTO", "Recognise", "Decide from how the target sits on the source"),
            Word(1, "YES", "Yes", "Take each point from the nearest skin"),
            Word(2, "NO", "No", "Match the shapes, wherever they stand"),
        ),
    )
    posed: bool = option(
        False, "Posed Source", "Match the source in its present pose and with its shape keys, not at rest"
    )


@dataclass(frozen=True)
class SceneMatchOptions(MatchOptions, SceneOptions):
    """All that the panel has for a match. A .blend file stores a checksum of them, which depends on their order."""
