"""Change the target completely or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from .character import Character
from .linking import check_local
from .scratch import remove


@contextmanager
def all_or_nothing(target: Character) -> Iterator[None]:
    """If the block fails, the target's meshes are put back, and all that it made is removed.

    A mesh that other objects share is first made the target's own.
    """
    for part in target:
        check_local(part.object, part.data)
    blend: Any = bpy.data
    spares = []  # (object, the mesh to go back to, whether that is the shared original)
    for part in target:
        original, shared = part.data, part.data.users - part.data.use_fake_user > 1
        copy = original.copy()
        if shared:
            part.object.data = copy
        spares.append((part.object, original if shared else copy, shared))
    known = _blocks()
    try:
        yield
    except BaseException:
        remove(_blocks() - known)
        for item, spare, shared in spares:
            changed, name = item.data, item.data.name
            item.data = spare
            blend.meshes.remove(changed)
            if not shared:
                spare.name = name
        raise
    for _, spare, shared in spares:
        if not shared:
            blend.meshes.remove(spare)


def _blocks() -> set[Any]:
    kinds = ("objects", "meshes", "armatures", "actions", "materials", "node_groups", "images")
    return {block for kind in kinds for block in getattr(bpy.data, kind)}
