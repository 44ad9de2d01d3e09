"""Change the target completely or not at all."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy

from .character import Character
from .group_names import group_settings
from .linking import check_local
from .scratch import remove

_PLACING = ("parent", "parent_type", "parent_bone")  # in this order, as setting one may reset the next
_blender: Any = bpy


@contextmanager
def all_or_nothing(target: Character) -> Iterator[None]:
    """If the block fails, the target's objects and meshes are put back, and all that it made is removed.

    A mesh that other objects share is first made the target's own.
    """
    for part in target:
        check_local(part.object, part.data)
    # The last object to share a mesh keeps it. Undone in reverse, the others would go back to one that has gone.
    with ExitStack() as kept, ExitStack() as shared:
        for part in target:
            is_shared = part.data.users - part.data.use_fake_user > 1
            (shared if is_shared else kept).enter_context((_own_mesh if is_shared else _spare_mesh)(part.object))
        with _new_blocks_removed(), ExitStack() as objects:
            for part in target:
                objects.enter_context(_object_restored(part.object))
            yield


@contextmanager
def _own_mesh(item: Any) -> Iterator[None]:
    original = item.data
    item.data = copy = original.copy()
    try:
        yield
    except BaseException:
        item.data = original
        remove([copy])
        raise


@contextmanager
def _spare_mesh(item: Any) -> Iterator[None]:
    """The mesh itself is written to, so that a script's hold on it lasts. On failure a copy takes over its users."""
    mesh, had_keys = item.data, bool(item.data.shape_keys)
    spare = mesh.copy()
    try:
        yield
    except BaseException:
        heirs = [(mesh, spare), *[(mesh.shape_keys, spare.shape_keys)] * had_keys]
        names, spare.use_fake_user = [old.name for old, _ in heirs], mesh.use_fake_user
        if had_keys:
            _point_drivers(mesh.shape_keys, spare.shape_keys)
        mesh.user_remap(spare)
        remove([mesh])
        for (_, heir), name in zip(heirs, names, strict=True):
            heir.name = name
        raise
    remove([spare])


def _point_drivers(old: Any, new: Any) -> None:
    """`user_remap` would give the old mesh the new shape keys too, and they would be removed with it."""
    users = _blender.data.user_map(subset=[old])[old]
    for owner in [*users, *(user.node_tree for user in users if getattr(user, "node_tree", None))]:
        for curve in animation.drivers if (animation := getattr(owner, "animation_data", None)) else []:
            for target in (target for variable in curve.driver.variables for target in variable.targets):
                if target.id == old:
                    target.id = new


@contextmanager
def _object_restored(item: Any) -> Iterator[None]:
    """All that a transfer may set on an object itself."""
    modifiers, inverse = list(item.modifiers), item.matrix_parent_inverse.copy()
    settings = [(item, name) for name in (*_PLACING, "active_shape_key_index", "active_material_index")]
    settings += [(one, "object") for one in modifiers if one.type == "ARMATURE"] + group_settings(modifiers)
    values, active = [getattr(owner, name) for owner, name in settings], item.modifiers.active
    try:
        yield
    except BaseException:
        for modifier in [one for one in item.modifiers if one not in modifiers]:
            item.modifiers.remove(modifier)
        for (owner, name), value in zip(settings, values, strict=True):
            if getattr(owner, name) != value:
                setattr(owner, name, value)
        item.matrix_parent_inverse, item.modifiers.active = inverse, active
        raise


@contextmanager
def _new_blocks_removed() -> Iterator[None]:
    known = _blocks()
    try:
        yield
    except BaseException:
        remove(_blocks() - known)
        raise


def _blocks() -> set[Any]:
    kinds = ("objects", "meshes", "armatures", "actions", "materials", "node_groups", "images", "scenes")
    return {block for kind in kinds for block in getattr(_blender.data, kind)}
