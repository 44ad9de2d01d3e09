"""The Meshkin tab of the 3D view's sidebar, which reads from top to bottom."""

import textwrap
from typing import Any

import bpy

from ...core.errors import MeshkinError
from ..scene.names import landmark_names, named_objects
from ..scene.stored import largest, steering_digest, store_of, topology_digests
from . import status, viewport
from .properties import MatchProperties, read_values

_MOST_ROWS = 24

_LINE = 30  # letters that fit beside an icon, in a sidebar as Blender opens it


class Section(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Meshkin"
    layout: Any

    def draw(self, context: Any) -> None:
        self.layout.use_property_decorate = False
        self.settings = context.scene.meshkin
        self.sources, self.targets = [], []
        self.problem = ""
        try:
            self.sources, self.targets = (
                named_objects(self.settings.picked(role), role) for role in ("source", "target")
            )
        except MeshkinError as error:
            self.problem = str(error).partition(". ")[0].removesuffix(".")
        if set(self.sources) & set(self.targets):
            self.problem = "Pick two different meshes"
        elif context.mode != "OBJECT":
            self.problem = "Switch to Object Mode"
        self.lay_out(self.layout)

    def lay_out(self, layout: Any) -> None:
        raise NotImplementedError

    def big_button(self, operator: str, icon: str) -> None:
        row = self.layout.row()
        row.enabled, row.scale_y = not self.problem, 1.4
        row.operator(operator, icon=icon)
        if self.problem:
            self.layout.label(text=self.problem, icon="INFO")


class MESHKIN_PT_meshes(Section):
    bl_label = "Meshes"

    def lay_out(self, layout: Any) -> None:
        for role in ("source", "target"):
            split = layout.split(factor=0.24)
            split.label(text=role.title())
            row = split.row(align=True)
            row.prop(self.settings, f"{role}_kind", text="", icon_only=True)
            is_object = getattr(self.settings, f"{role}_kind") == "OBJECT"
            row.prop(self.settings, role if is_object else f"{role}_collection", text="")
        layout.operator("meshkin.pick_selected", icon="RESTRICT_SELECT_OFF")


class MESHKIN_PT_landmarks(Section):
    bl_label = "Landmarks (Optional)"

    def lay_out(self, layout: Any) -> None:
        layout.enabled = not self.problem
        row = layout.row(align=True)
        if viewport.current:
            row.operator("meshkin.close_view", text="Done", icon="CHECKMARK", depress=True)
        else:
            row.operator("meshkin.preview", text="Place", icon="ADD").style = "PLAIN"
        row.operator("meshkin.suggest_landmark")
        row.prop(self.settings, "mirror_landmarks", text="", icon="MOD_MIRROR")
        row.menu("MESHKIN_MT_landmarks", text="", icon="DOWNARROW_HLT")
        on_source, on_target = landmark_names(self.sources), landmark_names(self.targets)
        names = landmark_names(self.sources + self.targets)
        column = layout.box().column(align=True) if names else layout
        for name in names[:_MOST_ROWS]:
            row = column.row()
            lacking = "source" if name not in on_source else "target" if name not in on_target else ""
            text = f"{name}: not on the {lacking}" if lacking else name
            row.label(text=text, icon="RADIOBUT_OFF" if lacking else "RADIOBUT_ON", translate=False)
            row.operator("meshkin.remove_landmark", text="", icon="X", emboss=False).name = name
        if len(names) > _MOST_ROWS:
            column.label(text=f"and {len(names) - _MOST_ROWS} more")


class MESHKIN_MT_landmarks(bpy.types.Menu):
    bl_label = "Landmarks"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        layout.operator("meshkin.import_landmarks", text="Import...", icon="IMPORT")
        layout.operator("meshkin.export_landmarks", text="Export...", icon="EXPORT")
        layout.operator("meshkin.remove_landmark", text="Delete All", icon="X")


class MESHKIN_PT_match(Section):
    bl_label = "Match"

    def lay_out(self, layout: Any) -> None:
        self.big_button("meshkin.match", "MOD_DATA_TRANSFER")
        if status.running:
            layout.progress(factor=status.running.done, text=f"{status.running.doing} (Esc cancels)")
        elif not self.problem:
            text, icon = self._state()
            lines = layout.column(align=True)
            for number, line in enumerate(textwrap.wrap(text, _LINE)):
                lines.label(text=line, icon="BLANK1" if number else icon)
        view = viewport.current
        grid = layout.grid_flow(columns=2, align=True, row_major=True)
        grid.enabled = not self.problem
        for style, name, _ in viewport.STYLES[1:]:
            grid.operator("meshkin.preview", text=name, depress=bool(view and view.style == style)).style = style
        column = layout.column(align=True)
        column.enabled = not self.problem
        column.operator("meshkin.swap_sides", icon="ARROW_LEFTRIGHT", depress=self.settings.mirrored)
        column.operator("meshkin.adapt", icon="SHADERFX", depress=self.settings.adapt)

    def _state(self) -> tuple[str, str]:
        store, objects = store_of(largest(self.targets)), self.sources + self.targets
        if not store or store.source != self.settings.picked("source"):
            return "Not matched yet", "BLANK1"
        if store.topologies != topology_digests(objects):
            return "Stale: a mesh changed", "ERROR"
        if store.steering != steering_digest(objects, read_values(self.settings, MatchProperties)):
            return "Match again to update", "FILE_REFRESH"
        return store.verdict, "ERROR" if store.doubtful else "CHECKMARK"


class MESHKIN_PT_match_settings(Section):
    bl_label = "Advanced"
    bl_parent_id = "MESHKIN_PT_match"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def lay_out(self, layout: Any) -> None:
        layout.use_property_split = True
        for name in ("garment", "symmetry", "posed", "model"):
            layout.prop(self.settings, name)
        layout.operator_menu_enum("meshkin.mark", "mark", text="Mark Selection")


class MESHKIN_PT_transfer(Section):
    bl_label = "Transfer"

    def lay_out(self, layout: Any) -> None:
        grid = layout.grid_flow(columns=2, row_major=True)
        for name, text in _KINDS.items():
            row = grid.row()
            row.active = all(getattr(self.settings, needed) for needed in _NEEDS.get(name, ()))
            row.prop(self.settings, name, text=text)
        column = layout.column()
        column.use_property_split = True
        column.prop(self.settings, "textures")
        column.prop(self.settings, "shape")
        if self.settings.shape != "NONE":
            column.prop(self.settings, "shape_as")
        self.big_button("meshkin.transfer", "PASTEDOWN")


class MESHKIN_PT_transfer_settings(Section):
    bl_label = "Advanced"
    bl_parent_id = "MESHKIN_PT_transfer"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def lay_out(self, layout: Any) -> None:
        layout.use_property_split = True
        layout.prop(self.settings, "groups")
        if self.targets:
            layout.prop_search(self.settings, "mask", largest(self.targets), "vertex_groups")
        for name in ("selected_only", "mix", "influences"):
            layout.prop(self.settings, name)
        layout.separator()
        layout.prop_search(self.settings, "armature", bpy.data, "objects", icon="ARMATURE_DATA")
        for name in ("rest_pose", "cut_seams", "texture_size"):
            layout.prop(self.settings, name)


_NEEDS = {"rig": ["vertex_groups"], "actions": ["vertex_groups", "rig"]}
_KINDS = {
    "vertex_groups": "Weights",
    "uvs": "UVs",
    "rig": "Rig",
    "shape_keys": "Shape Keys",
    "actions": "Actions",
    "attributes": "Attributes",
}


def draw_link_menu(menu: Any, context: Any) -> None:
    menu.layout.separator()
    menu.layout.operator("meshkin.transfer_selected")
