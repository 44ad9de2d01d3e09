"""The base of the operators that work on a source and a target."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import StringProperty

from ..ui.properties import MatchProperties, read_values
from .jobs import JobOperator

if TYPE_CHECKING:
    from ..ui.pairing import Pairing

UNSAVED = {"HIDDEN", "SKIP_SAVE"}


class PairOperator(JobOperator):
    """With no names, it works on the panel's source and target, and takes the panel's choices where none is given."""

    source: StringProperty(name="Source", description="The object or collection that has the data", options=UNSAVED)
    target: StringProperty(name="Target", description="The object or collection that receives it", options=UNSAVED)

    properties: Any

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Switch to Object Mode")
        return context.mode == "OBJECT" and super().poll(context)

    def names(self) -> tuple[str, str]:
        settings = bpy.context.scene.meshkin  # type: ignore[union-attr]
        return self.source or settings.picked("source"), self.target or settings.picked("target")

    def chosen(self, kind: type) -> dict[str, Any]:
        panel = read_values(bpy.context.scene.meshkin, kind)  # type: ignore[union-attr]
        if not isinstance(self, kind):
            return panel
        own = read_values(self, kind)
        given = {name: value for name, value in own.items() if self.properties.is_property_set(name, ghost=False)}
        defaults = {name: self.properties.bl_rna.properties[name].default for name in own}
        return (defaults if self.source or self.target else panel) | given

    def pairing(self) -> "Pairing":
        from ..ui.pairing import Pairing

        return Pairing(*self.names(), self.chosen(MatchProperties))
