"""A mesh as its Mirror and Subdivision modifiers show it."""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ...core.errors import MeshkinError
from .arrays import read_floats, transform_points, write
from .scratch import evaluate, own_scene, remove, temporary

_SHAPING = ("MIRROR", "SUBSURF")
_MOST_FACES = 100_000  # subdividing past this shows nothing new
# A key is put through modifiers in full, or else faintly: in full it may pull a mirror's two halves apart.
KEY_STRENGTHS = 1, 1e-3


def is_modified(item: Any) -> bool:
    return any(modifier.type in _SHAPING and modifier.show_viewport for modifier in item.modifiers)


class ModifiedMesh:
    """The object's own vertices come first in `data`, unless a Mirror modifier bisects them."""

    def __init__(self, item: Any, rest: np.ndarray, stack: ExitStack) -> None:
        self.name, self.rest = item.name, rest
        self.copy = copy = _temporary_copy(item, stack, _SHAPING)
        if copy.data.shape_keys:
            remove([copy.data.shape_keys])
        write(copy.data.vertices, "co", self.rest)
        self.scene = stack.enter_context(own_scene(copy))
        self.data = stack.enter_context(temporary(bpy.data.meshes.new_from_object(evaluate(copy, self.scene))))
        self.positions = read_floats(self.data.vertices, "co", 3)

    def offsets(self, offsets: np.ndarray) -> np.ndarray:
        """What the modifiers make of a shape key."""
        for share in KEY_STRENGTHS:
            write(self.copy.data.vertices, "co", self.rest + share * offsets)
            self.copy.data.update()
            moved = read_floats(evaluate(self.copy, self.scene).data.vertices, "co", 3)
            if len(moved) == len(self.positions):
                return (moved - self.positions) / share
        raise MeshkinError(f"A shape key of {self.name} changes what its Mirror modifier merges. Apply the modifier.")


def posed_positions(item: Any, with_modifiers: bool) -> np.ndarray:
    """(vertices, 3) in world space, with the armature's pose and the shape keys as they are now."""
    with ExitStack() as stack:
        copy = _temporary_copy(item, stack, ("ARMATURE", *_SHAPING) if with_modifiers else ("ARMATURE",))
        scene: Any = bpy.context.scene
        scene.collection.objects.link(copy)  # here, and not in a scene of its own, for the current frame's pose
        copy.hide_viewport = False
        shown = evaluate(copy, scene)
        return transform_points(shown.matrix_world, read_floats(shown.data.vertices, "co", 3))


def _temporary_copy(item: Any, stack: ExitStack, kinds: tuple[str, ...]) -> Any:
    data = stack.enter_context(temporary(item.data.copy()))
    copy = stack.enter_context(temporary(item.copy()))
    copy.data = data
    faces = len(data.polygons)
    for modifier in list(copy.modifiers):
        if modifier.type not in kinds:
            copy.modifiers.remove(modifier)
        elif modifier.type == "SUBSURF":
            most_levels = max(int(np.log(_MOST_FACES / max(faces, 1)) / np.log(4)), 1)
            modifier.levels = min(modifier.levels, most_levels)
            # A higher quality takes far longer, for no new vertex.
            modifier.quality = min(modifier.quality, max(modifier.levels, 1))
    return copy
