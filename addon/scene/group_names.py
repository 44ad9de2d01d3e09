"""Where a carried vertex group goes when the target has one of that name, so that no artist's mask is lost."""

from collections.abc import Collection, Iterable, Iterator
from itertools import count
from typing import Any

import numpy as np

from ...core.transfer.weights.vertex_groups import Groups
from .records import digest, read_record, record

_LONGEST_STEM = 59  # bytes: Blender allows a name 63, and a number takes four


def group_digests(groups: Groups) -> dict[str, str]:
    """Of the weights as Blender would keep them. An empty group has none."""
    columns, found = groups.weights.tocsc(), {}
    for index, name in enumerate(groups.names):
        members = slice(*columns.indptr[index : index + 2])
        weights = columns.data[members].astype(np.float32).clip(0, 1)
        if (kept := weights > 0).any():
            found[name] = digest(columns.indices[members][kept].astype(np.int32), weights[kept])
    return found


def record_groups(item: Any, written: Groups) -> None:
    record(item.data, "groups", read_record(item.data, "groups") | group_digests(written))


def artists_masks(item: Any, old: Groups, carried: Groups) -> set[str]:
    """The object's groups that drive no bone, and hold what neither an earlier transfer nor this one would give."""
    earlier, coming = read_record(item.data, "groups"), group_digests(carried)
    own = {name for name, now in group_digests(old).items() if now not in (earlier.get(name), coming.get(name))}
    return own - set(old.bone_names())


def free_group_name(name: str, taken: Collection[str]) -> str:
    """With Blender's numbers."""
    return next(one for one in _numbered_names(name) if one not in taken)


def set_aside(item: Any, name: str, taken: Collection[str]) -> str:
    """Make way for a bone's group, which can have no other name, if the object uses its own group as a mask.

    Returns what that is called now.
    """
    keys, group = item.data.shape_keys, item.vertex_groups[name]
    settings = group_settings([*item.modifiers, *item.particle_systems, *(keys.key_blocks if keys else ())])
    users = [(owner, setting) for owner, setting in settings if getattr(owner, setting) == name]
    if users or any(modifier.type == "NODES" for modifier in item.modifiers):  # whose nodes may name any group
        group.name = free_group_name(name, [*taken, *item.vertex_groups.keys()])
        for owner, setting in users:
            setattr(owner, setting, group.name)
    return group.name


def group_settings(owners: Iterable[Any]) -> list[tuple[Any, str]]:
    """Each setting that names a vertex group, of these modifiers or the like, and of their simulations."""
    owners = [one for owner in owners for one in (owner, getattr(owner, "settings", None)) if one]
    return [
        (owner, one.identifier)
        for owner in owners
        for one in owner.bl_rna.properties
        if one.type == "STRING" and "vertex_group" in one.identifier
    ]


def _numbered_names(name: str) -> Iterator[str]:
    yield name
    stem = name.encode()[:_LONGEST_STEM].decode(errors="ignore")
    yield from (f"{stem}.{number:03}" for number in count(1))
