"""Vertex groups as a sparse matrix, and the ways in which new ones are laid over old."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import compress

import numpy as np
from scipy import sparse

from ...errors import MeshkinError

NEGLIGIBLE = 1e-4  # a weight that moves nothing visibly, and is not worth an influence


@dataclass(frozen=True)
class Groups:
    names: list[str]
    weights: sparse.csr_array  # (vertices, groups)
    deforming: np.ndarray  # (groups,) whether each drives a bone; the others are masks

    def bone_names(self) -> list[str]:
        return list(compress(self.names, self.deforming))

    def most_influences(self) -> int:
        return int(np.diff(keep_columns(self.weights, self.deforming).indptr).max(initial=0))

    def columns(self, names: list[str]) -> sparse.csr_array:
        """(vertices, names), with nothing for a name that is not a group."""
        index = {name: column for column, name in enumerate(names)}
        pairs = np.array([(own, index[name]) for own, name in enumerate(self.names) if name in index], int)
        pick = np.ones(len(pairs)), tuple(pairs.reshape(-1, 2).T)
        return self.weights @ sparse.csr_array(pick, shape=(len(self.names), len(names)))

    def overlay(self, others: "Groups") -> "Groups":
        """With the others' groups in place of those of the same names."""
        rest = [index for index, name in enumerate(self.names) if name not in others.names]
        return Groups(
            [self.names[index] for index in rest] + others.names,
            sparse.csr_array(sparse.hstack([self.weights[:, rest], others.weights])),
            np.append(self.deforming[rest], others.deforming),
        )


def select_groups(names: list[str], patterns: str) -> np.ndarray:
    """Which names the comma-separated names or patterns pick. None at all picks every one."""
    wanted = [patterns] if patterns in names else [one.strip() for one in patterns.split(",") if one.strip()]
    picked = np.full(len(names), not wanted)
    for pattern in wanted:
        hits = [name == pattern if pattern in names else fnmatchcase(name, pattern) for name in names]
        if not any(hits):
            raise MeshkinError(f"The source has no vertex group called {pattern!r}. Check the list of groups to carry.")
        picked |= hits
    return picked


def merge_groups(
    new: Groups, old: Groups, picked: np.ndarray, locked: list[str], share: np.ndarray, influences: int
) -> Groups:
    """The groups to write, whole: the `picked` new ones, laid over the old by each vertex's `share`.

    If every bone's group is picked, the old bones' weights give way too, and each vertex that is written sums to 1.
    If only some are, the old bones make room for them, or take up what they leave.
    """
    has_all_bones = bool(new.deforming.any() and picked[new.deforming].all())
    names = list(compress(new.names, picked))
    bones = {*new.bone_names(), *old.bone_names()}
    others = [name for name in old.names if name in bones and name not in names] if bones & set(names) else []
    names = [name for name in names + others if name not in locked]
    deforming = np.array([name in bones for name in names], bool)
    old_weights = old.columns(names)
    weights = scale_rows(new.columns(names), share) + scale_rows(old_weights, 1 - share)
    locked_total = old.columns([name for name in locked if name in bones]).sum(axis=1)
    if has_all_bones:
        touched = (share > 0) & ((share < 1) | (locked_total > 0) | bool(bones & set(locked)))
        if touched.any():
            bone_weights = keep_columns(weights, deforming)
            limited = limit_influences(bone_weights, max(influences or new.most_influences(), 1))
            normalised = scale_rows(limited, np.clip(1 - locked_total, 0, 1) * touched)
            weights = normalised + scale_rows(bone_weights, ~touched) + keep_columns(weights, ~deforming)
    elif others:
        is_other = np.isin(names, others)
        carried, rest = keep_columns(weights, ~is_other), keep_columns(old_weights, is_other)
        carried_total = keep_columns(carried, deforming).sum(axis=1)
        is_changed = abs(keep_columns(carried - old_weights, deforming & ~is_other)).sum(axis=1) > NEGLIGIBLE
        room = np.clip(1 - locked_total - carried_total, 0, 1) / np.maximum(rest.sum(axis=1), 1e-30)
        weights = carried + scale_rows(rest, np.where(is_changed, room, 1))
    return Groups(names, weights, deforming)


def restore_bone_weights(old: Groups, new: Groups, rows: np.ndarray) -> Groups:
    """The new groups, with the old bone weights on some vertices."""
    new_bones = keep_columns(new.weights, new.deforming)
    old_bones = keep_columns(old.columns(new.names), new.deforming)
    weights = scale_rows(new_bones, ~rows) + scale_rows(old_bones, rows) + keep_columns(new.weights, ~new.deforming)
    return Groups(new.names, weights, new.deforming)


def bind_rigidly(groups: Groups, bones: np.ndarray) -> Groups:
    """With each vertex wholly on the group of that number, but where that is -1."""
    rows = np.flatnonzero(bones >= 0)
    whole = sparse.csr_array((np.ones(len(rows)), (rows, bones[rows])), groups.weights.shape)
    return restore_bone_weights(Groups(groups.names, whole, groups.deforming), groups, bones >= 0)


def limit_influences(weights: sparse.csr_array, most: int) -> sparse.csr_array:
    """The `most` largest weights of each row, summing to 1.

    All are lowered by the largest that is dropped, so that a bone fades to nothing before another takes its place.
    """
    weights = sparse.csr_array(weights, dtype=float, copy=True)
    weights.data[weights.data <= NEGLIGIBLE] = 0
    weights.eliminate_zeros()
    counts = np.diff(weights.indptr)
    rows = np.repeat(np.arange(len(counts)), counts)
    crowded = np.flatnonzero(counts[rows] > most)
    if len(crowded):
        crowded = crowded[np.lexsort((weights.indices[crowded], -weights.data[crowded], rows[crowded]))]
        rank = np.arange(len(crowded)) - np.searchsorted(rows[crowded], rows[crowded])
        dropped = weights.data[crowded[np.arange(len(crowded)) - rank + most]]
        # Not quite all of it, so that a tie leaves something.
        weights.data[crowded] = (weights.data[crowded] - (1 - NEGLIGIBLE) * dropped) * (rank < most)
    return scale_rows(weights, 1 / np.maximum(weights.sum(axis=1), 1e-30))


def keep_columns(weights: sparse.csr_array, kept: np.ndarray) -> sparse.csr_array:
    """With zeros in the columns that are not `kept`."""
    return _scale_entries(weights, kept[weights.indices])


def scale_rows(weights: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    return _scale_entries(weights, np.repeat(factors, np.diff(weights.indptr)))


def _scale_entries(weights: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    weights = sparse.csr_array((weights.data * factors, weights.indices.copy(), weights.indptr.copy()), weights.shape)
    weights.eliminate_zeros()
    return weights
