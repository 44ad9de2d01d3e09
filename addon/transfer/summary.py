"""What a transfer wrote, in words."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum

_MOST_REMARKS = 4


class Kind(Enum):
    """Each has a noun, and a finer one for when a format holds only some of the things of that noun.

    A kind with no finer noun is not counted.
    """

    BONE_GROUP = "vertex group", "bone weight group"
    MASK = "vertex group", "mask"
    UV_MAP = "UV map", "UV map"
    FURTHER_UV_MAP = "UV map", "further UV map"
    COLOURS = "attribute", "colour attribute"
    ATTRIBUTE = "attribute", "other attribute"
    EDGE_ATTRIBUTE = "attribute", "edge attribute"
    NORMALS = "custom normals", ""
    TEXTURE = "texture", "texture"
    OTHER_TEXTURE = "texture", "special texture"  # such as of sheen or occlusion
    MATERIALS = "materials", ""
    RIG = "a rig", ""
    ACTION = "action", "action"
    SHAPE_KEY = "shape key", "shape key"
    WRAP_KEY = "a wrapped shape key", ""
    WRAP = "a wrapped shape", ""
    RETOPOLOGY = "a retopology", ""


@dataclass
class Summary:
    counts: Counter[Kind] = field(default_factory=Counter)
    old_rig: str = ""  # the name of the artist's rig that the new one took over from
    remarks: list[str] = field(default_factory=list)

    def words(self, lacking: Collection[Kind] = (), holder: str = "") -> str:
        """For a `holder`, such as a file format, that has no place for some kinds."""
        present = [kind for kind in Kind if self.counts[kind]]
        held = self._list_kinds([kind for kind in present if kind not in lacking], 0) or "the mesh alone"
        if self.old_rig and Kind.RIG not in lacking:
            held = held.replace("a rig", f"a rig that replaces {self.old_rig}")
        left_out = self._list_kinds([kind for kind in present if kind in lacking], 1)
        remarks = [*_shorten(self.remarks), *[f"{holder} cannot hold {left_out}"] * bool(left_out)]
        return f"{held} ({'; '.join(remarks)})" if remarks else held

    def _list_kinds(self, kinds: list[Kind], fineness: int) -> str:
        totals = Counter[str]()
        for kind in kinds:
            totals[kind.value[fineness] or kind.value[0]] += self.counts[kind] * bool(kind.value[1])
        return ", ".join(format_count(count, noun) if count else noun for noun, count in totals.items())


def _shorten(remarks: list[str]) -> list[str]:
    """Each once, and no more than a status bar can show."""
    distinct = list(dict.fromkeys(remarks))
    more = len(distinct) - _MOST_REMARKS
    return [*distinct[:_MOST_REMARKS], f"{more} more of the like"] if more > 0 else distinct


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count > 1)}"
