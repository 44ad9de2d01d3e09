"""Blender lets a script write to linked data, and drops the change when the file is opened again."""

from typing import Any

from ...core.errors import MeshkinError


def is_linked(block: Any) -> bool:
    """An override is too: it saves neither a mesh's data nor properties that are not marked as overridable."""
    return bool(block.library or block.override_library)


def check_local(*blocks: Any) -> None:
    for block in filter(is_linked, blocks):
        raise MeshkinError(f"{block.name} is linked from a library, so changes would be lost. Make it local.")
