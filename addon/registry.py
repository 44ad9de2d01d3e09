"""Turn the add-on on and off."""

import sys
from typing import Any

import bpy

from . import preferences, settings
from .operators import gpu, jobs, landmarks, selection, transfer, view
from .scene import records, stored
from .ui import panel, status, viewport

_types: Any = bpy.types
_RECORDING = (_types.Mesh, _types.Armature, _types.Action)
# In each module's own order, which is the panels' order too.
_CLASSES = [
    one
    for module in (stored, settings, preferences, gpu, transfer, selection, landmarks, view, panel)
    for name, one in vars(module).items()
    if name.upper().startswith("MESHKIN") and one.__module__ == module.__name__
]


def register() -> None:
    for one in _CLASSES:
        bpy.utils.register_class(one)
    _types.Scene.meshkin = bpy.props.PointerProperty(type=settings.MeshkinSettings)
    _types.Object.meshkin = bpy.props.PointerProperty(type=stored.MeshkinObject)
    for kind in _RECORDING:
        setattr(kind, records.PROPERTY, bpy.props.StringProperty(options={"HIDDEN"}))
    _types.VIEW3D_MT_make_links.append(panel.draw_link_menu)


def unregister() -> None:
    viewport.close_view()
    jobs.stop_worker()
    status.running = None
    if request := sys.modules.get(f"{jobs.PACKAGE}.core.request"):
        request.SHARED_CACHE.clear()
    _types.VIEW3D_MT_make_links.remove(panel.draw_link_menu)
    del _types.Scene.meshkin, _types.Object.meshkin
    for kind in _RECORDING:
        delattr(kind, records.PROPERTY)
    for one in reversed(_CLASSES):
        bpy.utils.unregister_class(one)
