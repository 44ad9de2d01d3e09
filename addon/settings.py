"""What the panel remembers in the scene."""

from typing import Any

import bpy
from bpy.props import PointerProperty

from .choices import MatchChoices, TransferChoices


def _is_mesh(_: Any, item: Any) -> bool:
    return item.type == "MESH"


class MeshkinSettings(MatchChoices, TransferChoices, bpy.types.PropertyGroup):
    source: PointerProperty(
        name="Source",
        description="The mesh that has the data. It is never changed",
        type=bpy.types.Object,
        poll=_is_mesh,
    )
    target: PointerProperty(
        name="Target", description="The mesh that receives it. It keeps its shape", type=bpy.types.Object, poll=_is_mesh
    )
