"""What a transfer wrote, kept as digests on the data itself, so that the next can tell it from the artist's work.

Whatever still has its digest is Meshkin's to replace. Anything else is the artist's, and stays.
"""

import hashlib
import json
import re
from collections.abc import Collection
from typing import Any

import bpy
import numpy as np

PROPERTY = "meshkin_record"  # JSON, on meshes, armatures and actions
_SELECTION = ("select", "show_expanded", "active")  # how settings begin that a click changes, and that are no edit


def read_record(block: Any, kind: str) -> dict[str, Any]:
    return _read_all(block).get(kind, {})


def record(block: Any, kind: str, entries: dict[str, Any]) -> None:
    setattr(block, PROPERTY, json.dumps(_read_all(block) | {kind: entries}))


def digest(*things: Any) -> str:
    """Of arrays, bytes, and values that print in full."""
    total = hashlib.blake2b(digest_size=8)
    for thing in things:
        content = np.ascontiguousarray(thing).data if isinstance(thing, np.ndarray) else thing
        total.update(content if isinstance(content, bytes | memoryview) else repr(content).encode())
    return total.hexdigest()


def read_settings(struct: Any, depth: int = 0, without: Collection[str] = ()) -> list[Any]:
    """What an artist can set on it, and on its parts down to some depth. Of other data, only whether it is there."""
    found: list[Any] = []
    for setting in struct.bl_rna.properties:
        if (name := setting.identifier) == "rna_type" or name in without or name.startswith(_SELECTION):
            continue
        if setting.type in ("POINTER", "COLLECTION"):
            for part in getattr(struct, name) if setting.type == "COLLECTION" else [getattr(struct, name)]:
                is_own = depth and part is not None and not isinstance(part, bpy.types.ID)
                found.append(read_settings(part, depth - 1, without) if is_own else part is None)
        elif not setting.is_readonly:
            value = getattr(struct, name)
            found.append(sorted(value) if isinstance(value, set) else np.array(value).tolist())
    return found


def strip_number(name: str) -> str:
    """Without the `.001` that Blender adds to a name that is taken."""
    return re.sub(r"\.\d{3}$", "", name)


def _read_all(block: Any) -> dict[str, Any]:
    return json.loads(getattr(block, PROPERTY) or "{}")
