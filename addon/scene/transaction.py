"""Change the target completely or not at all."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import bpy

from .binding import SKINNING
from .character import Character
from .drivers import redirect_drivers
from .group_names import group_settings
from .linking import check_local
from .records import strip_number
from .scratch import remove

_PLACING = ("parent", "parent_type", "parent_bone")  # in this order, as setting one may reset the next
_blender: Any = bpy


class Changes:
    """What cannot be undone, such as removing data, waits here until all else has been written."""

    def __init__(self) -> None:
        # The last object to share a mesh keeps it. Undone in reverse, the others would go back to one that has gone.
        self.kept, self.shared, self.objects = ExitStack(), ExitStack(), ExitStack()
        self.known = _blocks()  # all else is new
        self._last_steps: list[Callable[[], Any]] = []
        self._discarded: list[Any] = []

    def include(self, item: Any, with_mesh: bool) -> None:
        """An object that is about to change. A mesh that other objects share is first made its own."""
        if with_mesh:
            before = set(_blender.data.meshes)
            if item.data.users - item.data.use_fake_user > 1:
                self.shared.enter_context(_own_mesh(item))
            else:
                self.kept.enter_context(_spare_mesh(item))
            self.known |= set(_blender.data.meshes) - before
        self.objects.enter_context(_restore_on_failure(item))

    def afterwards(self, step: Callable[..., None], *arguments: Any) -> None:
        self._last_steps.append(partial(step, *arguments))

    def discard(self, *blocks: Any) -> None:
        """Each is removed in turn, if nothing uses it by then. A new one that had to be numbered gets its name."""
        self._discarded += [block for block in blocks if block and block not in self._discarded]

    def replace(self, old: Any, new: Any) -> None:
        """All that uses the old object will use the new one, which takes its name and its collections."""

        def step() -> None:
            name, data, data_name, collections = old.name, old.data, old.data.name, old.users_collection
            for item in (old, new):
                for collection in item.users_collection:
                    collection.objects.unlink(item)
            old.user_remap(new)
            remove([old])
            if not data.users:
                remove([data])
            new.name, new.data.name = name, data_name
            for collection in collections:
                collection.objects.link(new)

        self.afterwards(step)

    def finish(self) -> None:
        new = _blocks() - self.known
        new_names = {(block.id_type, strip_number(block.name)): block for block in sorted(new, key=lambda it: it.name)}
        for step in self._last_steps:
            step()
        for block in self._discarded:
            if not block.users:
                name = block.name
                heir = new_names.pop((block.id_type, strip_number(name)), None)
                remove([block])
                if heir:
                    heir.name = name


@contextmanager
def all_or_nothing(target: Character) -> Iterator[Changes]:
    """If the block fails, the objects and meshes are put back, and all that it made is removed."""
    for part in target:
        check_local(part.object, part.data)
    changes = Changes()
    with changes.kept, changes.shared, _remove_new_on_failure(changes), changes.objects:
        for part in target:
            changes.include(part.object, with_mesh=True)
        yield changes
    changes.finish()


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
        names = [old.name for old, _ in heirs]
        spare.use_fake_user = mesh.use_fake_user
        if had_keys:
            _redirect_key_drivers(mesh.shape_keys, spare.shape_keys)
        mesh.user_remap(spare)
        remove([mesh])
        for (_, heir), name in zip(heirs, names, strict=True):
            heir.name = name
        raise
    remove([spare])


def _redirect_key_drivers(old: Any, new: Any) -> None:
    """`user_remap` would give the old mesh the new shape keys too, and they would be removed with it."""
    users = _blender.data.user_map(subset=[old])[old]
    for owner in [*users, *(user.node_tree for user in users if getattr(user, "node_tree", None))]:
        redirect_drivers(owner, {old: new})


@contextmanager
def _restore_on_failure(item: Any) -> Iterator[None]:
    """All that a transfer may set on an object itself."""
    modifiers, inverse = list(item.modifiers), item.matrix_parent_inverse.copy()
    settings = [(item, name) for name in (*_PLACING, "active_shape_key_index", "active_material_index")]
    settings += [(one, name) for one in modifiers if one.type == "ARMATURE" for name in ("object", *SKINNING)]
    settings += group_settings(modifiers)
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
def _remove_new_on_failure(changes: Changes) -> Iterator[None]:
    try:
        yield
    except BaseException:
        remove(_blocks() - changes.known)
        raise


def _blocks() -> set[Any]:
    kinds = ("objects", "meshes", "armatures", "actions", "materials", "node_groups", "images", "scenes")
    return {block for kind in kinds for block in getattr(_blender.data, kind)}
