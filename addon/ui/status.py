"""How far the running operator has got, for the status bar, the panel and the preferences."""

from dataclasses import dataclass
from typing import Any


@dataclass
class Status:
    done: float = 0
    doing: str = "Starting"


running: Status | None = None
_shown: str | None = None


def set_progress(done: float, doing: str) -> None:
    if running:
        running.done, running.doing = done, doing


def redraw(context: Any) -> None:
    """Only if the text has changed."""
    global _shown
    text = f"Meshkin: {running.doing}, {running.done:.0%}. Esc cancels" if running else None
    if text == _shown or not context.workspace:
        return
    _shown = text
    context.workspace.status_text_set(text)
    for area in context.screen.areas if context.screen else []:
        for region in area.regions:
            if region.type == "UI" or area.type == "PREFERENCES":
                region.tag_redraw()
