"""Match and transfer. What needs scipy is imported when an operator runs."""

import bpy

from ...core.options.transfer import Choices
from ..ui import viewport
from ..ui.properties import MatchProperties, TransferProperties, parse_values
from .jobs import Steps
from .pair import PairOperator


class MESHKIN_OT_match(PairOperator, MatchProperties, bpy.types.Operator):
    """Find where each point of the target lies on the source, and say how good the match is. No mesh is changed"""

    bl_idname = "meshkin.match"
    bl_label = "Match"
    bl_options = {"UNDO"}  # noqa: RUF012

    def steps(self) -> Steps:
        from .previews import match_and_show

        found = yield from match_and_show(self.pairing())
        self.severity = "WARNING" if found.doubtful else "INFO"
        return found.verdict()


class MESHKIN_OT_transfer(PairOperator, MatchProperties, TransferProperties, bpy.types.Operator):
    """Write the source's data to the target, matching them first if that is needed"""

    bl_idname = "meshkin.transfer"
    bl_label = "Transfer"
    bl_options = {"UNDO"}  # noqa: RUF012

    def steps(self) -> Steps:
        from .steps import run_transfer

        pairing = self.pairing()
        choices = parse_values(self.chosen(TransferProperties), Choices)
        written, found = yield from run_transfer(pairing, choices, self.is_here)
        viewport.hide_view()  # so that the result is seen
        self.severity = "WARNING" if found.doubtful else "INFO"
        return f"Wrote {written} to {pairing.target.removesuffix('/')}. {found.verdict()}"
