"""A mesh as its Mirror and Subdivision modifiers show it."""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ...core.errors import MeshkinError
from .arrays import read_floats, transformed, write
from .scratch import evaluated, own_scene, remove, temporary

_SHAPING = ("MIRROR", "SUBSURF")
_MOST_FACES = 100_000  # subdividing past this shows nothing new


def is_modified(item: Any) -> bool:
    return any(modifier.type in _SHAPING and modifier.show_viewport for modifier in item.modifiers)


class Modified:
    """The object's own vertices come first in `data`, unless a Mirror modifier bisects them."""

    def __init__(self, item: Any, rest: np.ndarray, stack: ExitStack) -> None:
        self.name, self.rest = item.name, rest
        self.copy = copy = _stand_in(item, stack, _SHAPING)
        if copy.data.shape_keys:
            remove([copy.data.shape_keys])
        write(copy.data.vertices, "co", self.rest)
        self.scene = stack.enter_context(own_scene(copy))
        self.data = stack.enter_context(temporary(bpy.data.meshes.new_from_object(evaluated(copy, self.scene))))
        self.positions = read_floats(self.data.vertices, "co", 3)

    def offsets(self, offsets: np.ndarray) -> np.ndarray:
        """What the modifiers make of a shape key."""
        for share in (1, 1e-3):  # in full, it may pull the mirror's two halves apart
            write(self.copy.data.vertices, "co", self.rest + share * offsets)
            self.copy.data.update()
            moved = read_floats(evaluated(self.copy, self.scene).data.vertices, "co", 3)
            if len(moved) == len(self.positions):
                return (moved - self.positions) / share
        raise MeshkinError(f"A shape key of {self.name} changes what its Mirror modifier merges. Apply the modifier.")


def posed_positions(item: Any, with_modifiers: bool) -> np.ndarray:
    """(vertices, 3) in world space, with the armature's pose and the shape keys as they are now."""
    with ExitStack() as stack:
        copy = _stand_in(item, stack, ("ARMATURE", *_SHAPING) if with_modifiers else ("ARMATURE",))
        scene: Any = bpy.context.scene
        scene.collection.objects.link(copy)  # here, and not in a scene of its own, for the current frame's pose
        copy.hide_viewport = False
        shown = evaluated(copy, scene)
        return transformed(shown.matrix_world, read_floats(shown.data.vertices, "co", 3))


def _stand_in(item: Any, stack: ExitStack, kinds: tuple[str, ...]) -> Any:
    data = stack.enter_context(temporary(item.data.copy()))
    copy = stack.enter_context(temporary(item.copy()))
    copy.data, faces = data, len(data.polygons)
    for modifier in list(copy.modifiers):
        if modifier.type not in kinds:
            copy.modifiers.remove(modifier)
        elif modifier.type == "SUBSURF":
            modifier.levels = min(modifier.levels, max(int(np.log(_MOST_FACES / max(faces, 1)) / np.log(4)), 1))
            modifier.quality = min(
                modifier.quality, max(modifier.levels, 1)
            )  # more takes far longer, for no new vertex
    return copy
