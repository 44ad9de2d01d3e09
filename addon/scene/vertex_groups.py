"""Read and write vertex groups."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from ...core.errors import MeshkinError
from ...core.options.transfer import Choices, PartMode
from ...core.transfer.weights.vertex_groups import Groups, merge_groups, restore_bone_weights, select_groups
from .character import Character, Part, armature_of, parent_bone_of
from .group_names import artists_masks, free_group_name, group_digests, record_groups, set_aside
from .marks import read_selection
from .painted_weights import painted_vertices, record_weights
from .records import read_record, record


def read_groups(parts: Iterable[Part], armature: Any) -> Groups:
    """Groups of one name on several objects are one group. An object hung on a bone counts as weighted to it."""
    owns = [_own_groups(part.object, part.data, armature) for part in parts]
    names = list(dict.fromkeys(name for own in owns for name in own.names))
    bones = {name for own in owns for name in own.bone_names()}
    weights = sparse.csr_array(sparse.vstack([own.columns(names) for own in owns]))
    return Groups(names, weights, np.array([name in bones for name in names], bool))


def own_influences(source: Character) -> int:
    """The most bones on any of the source's own vertices. Subdividing blends more onto some."""
    return max(_own_groups(part.object, part.object.data, source.armature()).most_influences() for part in source)


def writable_shares(target: Character, choices: Choices, modes: np.ndarray) -> np.ndarray:
    """(vertices,) 0 to 1: how far each is written to."""
    share = 1.0 * (modes != PartMode.SKIP)
    if choices.selected_only:
        share *= np.concatenate([read_selection(part.data) for part in target])
    if choices.mask:
        if not any(choices.mask in part.object.vertex_groups for part in target):
            raise MeshkinError(f"{target.mesh.name} has no vertex group called {choices.mask!r} to be the mask.")
        share *= read_groups(target, None).columns([choices.mask]).toarray()[:, 0]
    if not share.any():
        raise MeshkinError(f"Nothing of {target.mesh.name} is left to write to. Check the selection and the mask.")
    return share


def write_groups(
    part: Part, carried: Groups, needed: set[str], share: np.ndarray, choices: Choices, remarks: list[str]
) -> dict[str, str]:
    """Write the chosen groups, and any of the `needed` masks that the object lacks. Returns their names on it."""
    item, existing = part.object, part.object.vertex_groups
    share = share[part.vertices] * choices.mix
    if not share.any():
        return {}
    carried = replace(carried, weights=carried.weights[part.vertices])
    picked = select_groups(carried.names, choices.groups) & choices.vertex_groups
    locked = [group.name for group in existing if group.lock_weight]
    old, names = _make_way(part, carried, picked, locked, choices, remarks)
    picked |= [name in needed and names[name] not in existing for name in carried.names]
    carried = replace(carried, names=list(names.values()))
    new = merge_groups(carried, old, picked, locked, share, choices.influences)
    painted = painted_vertices(item, old, carried) & new.deforming.any()
    if painted.any() and not choices.edits_weights():
        new = restore_bone_weights(old, new, painted)
        remarks.append(f"kept the weights that you painted on {painted.sum():,} of {item.name}'s vertices")
    _write(item, new, carried.names)
    if new.deforming.any():
        record_weights(part.data, old.overlay(new), carried, (share > 0) & ~painted)
    if not choices.edits_weights():
        record_groups(item, new)
    return names


@contextmanager
def groups_still_unedited(part: Part) -> Iterator[None]:
    """What was unedited before the block, which cuts the mesh, is so after it."""
    known = read_record(part.data, "groups")
    names = [name for name, now in group_digests(_old_groups(part)).items() if known.get(name) == now] if known else []
    yield
    if names:
        now = group_digests(_old_groups(part))
        record(part.data, "groups", known | {name: now[name] for name in names})


def _make_way(
    part: Part, carried: Groups, picked: np.ndarray, locked: list[str], choices: Choices, remarks: list[str]
) -> tuple[Groups, dict[str, str]]:
    """The object's groups once its masks are out of the bones' way, and the name that each carried group can have."""
    item = part.object
    old = _old_groups(part)
    masks = artists_masks(item, old, carried) - set(locked)
    if choices.edits_weights():  # which is asking for the target's own groups to be changed
        masks -= set(compress(carried.names, picked)) - {choices.mask}

    names = dict(zip(carried.names, carried.names, strict=True))
    for name in sorted(masks.intersection(compress(carried.names, ~carried.deforming))):
        names[name] = free_group_name(name, {*masks, *locked, *names.values(), *old.bone_names()})
        remarks.append(f"the source's group {name} is called {names[name]}")
    if in_the_way := sorted(masks.intersection(compress(carried.names, carried.deforming & picked))):
        renamed = {name: set_aside(item, name, names.values()) for name in in_the_way}
        remarks += [f"your group {name} is now {new}" for name, new in renamed.items() if new != name]
        old = _old_groups(part)
    return old, names


def _old_groups(part: Part) -> Groups:
    """Weights that were carried with no rig are bones' weights all the same."""
    old = _own_groups(part.object, part.data, armature_of(part.object))
    return replace(
        old, deforming=old.deforming | np.isin(old.names, read_record(part.data, "weights").get("bones", []))
    )


def _write(item: Any, new: Groups, carried: list[str]) -> None:
    existing, columns = item.vertex_groups, new.weights.tocsc()
    everything = list(range(new.weights.shape[0]))
    earlier = read_record(item.data, "weights").get("bones", [])
    for index, name in enumerate(new.names):
        members = slice(*columns.indptr[index : index + 2])
        if name in existing and name in earlier and name not in carried and members.start == members.stop:
            existing.remove(existing[name])  # of another source's skeleton
            continue
        if name in existing:
            existing[name].remove(everything)
        elif name not in carried:  # the bone that the object hangs from
            continue
        add = (existing.get(name) or existing.new(name=name)).add
        for vertex, weight in zip(columns.indices[members].tolist(), columns.data[members].tolist(), strict=True):
            add((vertex,), weight, "REPLACE")


def _own_groups(item: Any, data: Any, armature: Any) -> Groups:
    names, count = [group.name for group in item.vertex_groups], len(data.vertices)
    members = [(row, one.group, one.weight) for row, v in enumerate(data.vertices) for one in v.groups] if names else []
    rows, columns, values = np.array(members).reshape(-1, 3).T
    real = (columns < len(names)) & (values > 0)  # old files can keep weights of groups that are gone
    entries = values[real], (rows[real].astype(int), columns[real].astype(int))
    weights = sparse.csr_array(entries, shape=(count, len(names)))
    bones = {bone.name for bone in armature.data.bones if bone.use_deform} if armature else set()
    if (bone := parent_bone_of(item)) and not item.find_armature() and bone.name not in names:
        names, bones = [*names, bone.name], bones | {bone.name}
        weights = sparse.csr_array(sparse.hstack([weights, np.ones((count, 1))]))
    return Groups(names, weights, np.array([name in bones for name in names], bool))
