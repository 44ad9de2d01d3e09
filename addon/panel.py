"""The Meshkin tab of the 3D view's sidebar."""

from typing import Any

import bpy

from . import session
from .settings import TransferChoices


class MESHKIN_PT_panel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Meshkin"
    bl_label = "Meshkin"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        settings = context.scene.meshkin
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(settings, "source")
        layout.prop(settings, "target")
        names = [item.name if item else "" for item in (settings.source, settings.target)]

        def button(operator: str, icon: str) -> Any:
            row = layout.row()
            row.enabled, row.scale_y = all(names), 1.4
            call = row.operator(operator, icon=icon)
            call.source, call.target = names
            return call

        button("meshkin.match", "MOD_DATA_TRANSFER")
        if not all(names):
            layout.label(text="Pick a source and a target", icon="INFO")
        elif session.latest and names == [session.latest.source.name, session.latest.target.name]:
            found = session.latest.found
            layout.label(text=found.verdict(), icon="ERROR" if found.doubtful else "CHECKMARK")

        column = layout.column(heading="Write", align=True)
        for choice in TransferChoices.__annotations__:
            row = column.row()
            row.active = choice != "rig" or settings.vertex_groups
            row.prop(settings, choice)
        call = button("meshkin.transfer", "PASTEDOWN")
        for choice in TransferChoices.__annotations__:
            setattr(call, choice, getattr(settings, choice))
