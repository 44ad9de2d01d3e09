"""Turn the add-on on and off."""

from typing import Any

import bpy

from . import session
from .operators import MESHKIN_OT_match, MESHKIN_OT_transfer
from .panel import MESHKIN_PT_panel
from .settings import MeshkinSettings

_CLASSES: Any = (MeshkinSettings, MESHKIN_OT_match, MESHKIN_OT_transfer, MESHKIN_PT_panel)
_Scene: Any = bpy.types.Scene


def register() -> None:
    for one in _CLASSES:
        bpy.utils.register_class(one)
    _Scene.meshkin = bpy.props.PointerProperty(type=MeshkinSettings)


def unregister() -> None:
    del _Scene.meshkin
    for one in reversed(_CLASSES):
        bpy.utils.unregister_class(one)
    session.latest.clear()
