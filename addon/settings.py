"""What the panel remembers in the scene."""

from typing import Any

import bpy
from bpy.props import BoolProperty, PointerProperty


class TransferChoices:
    """Shared by the panel's settings and the Transfer operator."""

    vertex_groups: BoolProperty(
        name="Vertex Groups", description="Carry weights and masks, replacing the target's bone weights", default=True
    )
    rig: BoolProperty(
        name="Rig", description="Fit a copy of the source's armature inside the target, and bind it", default=True
    )
    uvs: BoolProperty(
        name="UVs", description="Add the source's UV maps, and its materials if the target has none", default=True
    )
    shape_keys: BoolProperty(
        name="Shape Keys", description="Add the source's shape keys, turned and scaled to suit the target", default=True
    )


def _is_mesh(_: Any, item: Any) -> bool:
    return item.type == "MESH"


class MeshkinSettings(TransferChoices, bpy.types.PropertyGroup):
    source: PointerProperty(
        name="Source",
        description="The mesh that has the data. It is never changed",
        type=bpy.types.Object,
        poll=_is_mesh,
    )
    target: PointerProperty(
        name="Target", description="The mesh that receives it. It keeps its shape", type=bpy.types.Object, poll=_is_mesh
    )
