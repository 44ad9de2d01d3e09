"""How an option is declared: as a field of a frozen dataclass, with `option(...)` for its default.

Blender's properties (`addon/ui/properties.py`), the command's flags (`cli/options.py`) and the keys of a job file
(`cli/batch/job_schema.py`) are all made from `options_of` those classes.
"""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple, get_args, get_origin


class Word(NamedTuple):
    """One of the values that an option chooses between."""

    number: int  # what a .blend file stores, so it can never change or be used again
    identifier: str
    label: str
    help: str


@dataclass(frozen=True)
class Option:
    default: Any
    label: str
    help: str  # with no full stop at the end, as Blender adds its own
    minimum: float | None = None
    maximum: float | None = None
    slider_maximum: int | None = None  # where dragging stops. More can be typed
    subtype: str = "NONE"  # Blender's, which says how a number is shown
    words: tuple[Word, ...] = ()
    flag: str = ""  # on the command line, if it is not made from the name
    name: str = ""  # the field's, as is the type. Both are stored in users' files
    type: Any = None

    @property
    def spellings(self) -> dict[str, str]:
        """For a `Literal`, each value by how commands, job files and batch records spell it. Otherwise empty."""
        values = get_args(self.type) if get_origin(self.type) is Literal else ()
        return {value.lower(): value for value in values}


def option(default: Any, label: str, help: str, **details: Any) -> Any:
    """`details` are further fields of `Option`."""
    return field(default=default, metadata={"option": Option(default, label, help, **details)})


def options_of(holder: Any) -> list[Option]:
    """Those of a class of options or of an instance, with its bases' first."""
    return [replace(one.metadata["option"], name=one.name, type=one.type) for one in fields(holder)]
