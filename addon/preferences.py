"""Which Python does the work, and on what device."""

from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty

from .operators.gpu import MESHKIN_OT_remove_gpu, MESHKIN_OT_set_up_gpu, MESHKIN_OT_test_device
from .operators.jobs import PACKAGE
from .ui import status


def _forget_device(preferences: Any, _: Any) -> None:
    preferences.device_in_use = ""


class MeshkinPreferences(bpy.types.AddonPreferences):
    bl_idname = PACKAGE

    python: StringProperty(
        name="Python",
        description="A Python that has torch and Meshkin's other libraries. Leave it empty to use Blender's own",
        subtype="FILE_PATH",
        update=_forget_device,
    )
    device: EnumProperty(
        name="Device",
        description="Where that Python runs the network",
        items=[
            ("best", "GPU if There Is One", "An NVIDIA or Apple GPU, and otherwise the CPU"),
            ("cpu", "CPU", "Never use torch"),
            ("torch-cpu", "CPU, through torch", "To check a torch installation that has no GPU"),
        ],
        update=_forget_device,
    )
    device_in_use: StringProperty()

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        known = (self.device_in_use or "not tested yet") if self.python else "the CPU"
        layout.label(text=f"Device in use: {known}", icon="SYSTEM")
        layout.prop(self, "python")
        if self.python:
            layout.prop(self, "device")
        if status.running:
            layout.progress(factor=status.running.done, text=status.running.doing)
        row = layout.row()
        for operator in (MESHKIN_OT_set_up_gpu, MESHKIN_OT_test_device, MESHKIN_OT_remove_gpu):
            row.operator(operator.bl_idname)
