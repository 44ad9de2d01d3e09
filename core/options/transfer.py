"""What a transfer is asked to do. The panel, the operator and the command all fill in one of these."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal


class PartMode(IntEnum):
    """How a loose part of the target gets its weights and shape keys. The numbers are stored in users' meshes."""

    AUTO = 0
    MATCH = 1
    FOLLOW = 2
    RIGID = 3
    SKIP = 4


@dataclass(frozen=True)
class Choices:
    vertex_groups: bool = True
    groups: str = ""  # only these: names or patterns, with commas between
    mask: str = ""  # a vertex group of the target, which limits where weights and keys are written
    selected_only: bool = False
    mix: float = 1.0  # the share of the new weights, against those that are there
    influences: int = 0  # the most bones on a vertex; 0 for as many as the source has

    rig: bool = True  # needs the vertex groups
    armature: str = ""  # bind to this one, in place of a fitted copy
    actions: bool = True
    rest_pose: bool = False  # bring the target into the source's

    uvs: bool = True
    cut_seams: bool = False
    textures: Literal["AUTO", "ALWAYS", "NEVER"] = "AUTO"
    texture_size: int = 0  # 0 to keep each image's detail

    shape_keys: bool = True
    attributes: bool = True
    shape: Literal["NONE", "WRAP", "RETOPOLOGY"] = "NONE"
    shape_as: Literal["KEY", "OBJECT"] = "KEY"

    def bakes_if_unwrapped(self) -> bool:
        """To carry weights or keys with neither UVs nor attributes is to leave the target's look alone."""
        is_for_the_look = self.uvs or self.attributes or not (self.vertex_groups or self.shape_keys)
        return self.textures == "AUTO" and is_for_the_look

    def edits_weights(self) -> bool:
        """Whether some of the target's own weights stay, and so its own rig must too."""
        return bool(self.groups.strip() or self.mask or self.selected_only or self.mix < 1)
