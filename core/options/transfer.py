"""What a transfer is asked to do. The panel, the operator and the command all fill in one of these."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from .declaration import Word, option
from .image_limits import LONGEST_SIDE


class PartMode(IntEnum):
    """How a loose part of the target gets its weights and shape keys. The numbers are stored in users' meshes."""

    AUTO = 0
    MATCH = 1
    FOLLOW = 2
    RIGID = 3
    SKIP = 4


@dataclass(frozen=True)
class Choices:
    vertex_groups: bool = option(True, "Vertex Groups", "Carry weights and masks, replacing the target's bone weights")
    groups: str = option("", "Only Groups", "Carry only these groups: names with commas between, and * for any letters")
    mask: str = option("", "Mask", "Write weights and shape keys only within this group of the target")
    selected_only: bool = option(
        False, "Selected Only", "Write weights and shape keys only to the target's selected vertices"
    )
    mix: float = option(
        1.0, "Mix", "How much of the new weights to lay over the old", minimum=0, maximum=1, subtype="FACTOR"
    )
    influences: int = option(
        0, "Influences", "The most bones on a vertex. At 0, as many as the source has", minimum=0, slider_maximum=8
    )

    rig: bool = option(
        True, "Rig", "Fit a copy of the source's armature inside the target, and bind it. Needs the vertex groups"
    )
    armature: str = option("", "Bind To", "Bind to this armature of the target's file, in place of a fitted copy")
    actions: bool = option(True, "Actions", "Give the rig copies of the source's actions, made to suit it")
    rest_pose: bool = option(False, "Take Rest Pose", "Bend the target itself into the source's rest pose")

    uvs: bool = option(True, "UVs", "Add the source's UV maps, and its materials if the target has none")
    cut_seams: bool = option(False, "Cut Seams", "Cut the target's faces along the source's seams. This adds vertices")
    textures: Literal["AUTO", "ALWAYS", "NEVER"] = option(
        "AUTO",
        "Textures",
        "Resample the source's images into the target's own UVs",
        words=(
            Word(0, "AUTO", "If Unwrapped", "If the target has UVs, and no textures or colouring of its own"),
            Word(1, "ALWAYS", "Always", "Also over the target's own materials. With no usable UVs, it is unwrapped"),
            Word(2, "NEVER", "Never", "Make no images"),
        ),
    )
    texture_size: int = option(
        0,
        "Size",
        f"Of the new images, up to {LONGEST_SIDE}. At 0, large enough to keep the originals' detail",
        minimum=0,
        slider_maximum=LONGEST_SIDE,  # past a maximum, Blender would change a script's value without a word
        subtype="PIXEL",
    )

    shape_keys: bool = option(
        True, "Shape Keys", "Add the source's shape keys and their drivers, turned to suit the target"
    )
    attributes: bool = option(
        True, "Attributes", "Carry colours, sharp edges, creases, custom normals and other attributes"
    )
    shape: Literal["NONE", "WRAP", "RETOPOLOGY"] = option(
        "NONE",
        "Shape",
        "Give one mesh the other's shape",
        words=(
            Word(0, "NONE", "None", "Leave the shapes alone"),
            Word(1, "WRAP", "Wrap Target", "The target's topology in the source's shape"),
            Word(2, "RETOPOLOGY", "Retopologise", "A copy of the source, in the target's shape"),
        ),
    )
    shape_as: Literal["KEY", "OBJECT"] = option(
        "KEY",
        "As",
        "How the new shape is kept",
        words=(
            Word(0, "KEY", "Shape Key", "As a shape key"),
            Word(1, "OBJECT", "Object", "As the rest shape of a new object"),
        ),
    )

    def bakes_if_unwrapped(self) -> bool:
        """To carry weights or keys with neither UVs nor attributes is to leave the target's materials alone."""
        is_for_appearance = self.uvs or self.attributes or not (self.vertex_groups or self.shape_keys)
        return self.textures == "AUTO" and is_for_appearance

    def edits_weights(self) -> bool:
        """Whether some of the target's own weights stay, and so its own rig must too."""
        return bool(self.groups.strip() or self.mask or self.selected_only or self.mix < 1)
