"""Vertex groups."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from ...errors import MeshkinError
from ...geometry.primitives import adjacency, smoothstep
from ...options.transfer import PartMode
from ..inpainting import Inpainting, smoothing_by
from ..loose_parts import LooseParts
from ..pair import Pair
from ..rigidity import typical
from .layers import under_covers

_NEGLIGIBLE = 1e-4
_JOIN = 0.1  # the width that weights are blended over at a joint, against the size of the parts that meet there


@dataclass(frozen=True)
class Groups:
    names: list[str]
    weights: sparse.csr_array  # (vertices, groups)
    deforming: np.ndarray  # (groups,) whether each drives a bone; the others are masks

    def most_influences(self) -> int:
        return int(np.diff(_only(self.weights, self.deforming).indptr).max(initial=0))

    def columns(self, names: list[str]) -> sparse.csr_array:
        """(vertices, names), with nothing for a name that is not a group."""
        index = {name: column for column, name in enumerate(names)}
        pairs = np.array([(own, index[name]) for own, name in enumerate(self.names) if name in index], int)
        pick = np.ones(len(pairs)), tuple(pairs.reshape(-1, 2).T)
        return self.weights @ sparse.csr_array(pick, shape=(len(self.names), len(names)))

    def overlaid(self, others: "Groups") -> "Groups":
        """With the others' groups in place of those of the same names."""
        rest = [index for index, name in enumerate(self.names) if name not in others.names]
        return Groups(
            [self.names[index] for index in rest] + others.names,
            sparse.csr_array(sparse.hstack([self.weights[:, rest], others.weights])),
            np.append(self.deforming[rest], others.deforming),
        )


def carry_weights(pair: Pair, parts: LooseParts, groups: Groups, most: int, props: np.ndarray | None) -> Groups:
    """Groups that drive bones sum to 1, with no more on a vertex than `most`, or than the source ever has.

    `props` (target vertices,) numbers from 1 the things that are rigid however many loose parts they have.
    """
    weights, deforming = pair.found.blend() @ groups.weights, groups.deforming
    props = np.zeros(len(parts.mode), np.int64) if props is None or pair.exact else props
    is_rigid, solid = (parts.mode == PartMode.RIGID) | (props > 0), np.where(props, -props, pair.target.parts.of_vertex)
    if pair.exact and not most and parts.hosts is None:
        return Groups(groups.names, weights, deforming)
    filling = Inpainting(pair.target, pair.found.confidence)
    if deforming.any():
        bones = _only(weights, deforming)
        trust = np.minimum(pair.found.confidence, _near_joins(pair, bones)) * (bones.sum(axis=1) > _NEGLIGIBLE)
        weights = under_covers(pair, Inpainting(pair.target, trust)(bones)) + filling(_only(weights, ~deforming))
    else:
        weights = filling(weights)
    weights = parts.followed(weights)
    if is_rigid.any():
        rows, own = np.flatnonzero(is_rigid), weights[np.flatnonzero(is_rigid)]
        columns = np.unique(own.indices)
        same = sparse.coo_array(typical(solid[rows], own[:, columns].toarray()).round(2))
        rigid = sparse.csr_array((same.data, (rows[same.row], columns[same.col])), shape=weights.shape)
        weights = _scaled(weights, ~is_rigid) + rigid
    bones = _with_no_bare_rows(limited(_only(weights, deforming), most or groups.most_influences()), pair)
    return Groups(groups.names, bones + _only(weights, ~deforming), deforming)


def chosen(names: list[str], patterns: str) -> np.ndarray:
    """Which names the comma-separated names or patterns pick. None at all picks every one."""
    wanted = [patterns] if patterns in names else [one.strip() for one in patterns.split(",") if one.strip()]
    picked = np.full(len(names), not wanted)
    for pattern in wanted:
        hits = [name == pattern if pattern in names else fnmatchcase(name, pattern) for name in names]
        if not any(hits):
            raise MeshkinError(f"The source has no vertex group called {pattern!r}. Check the list of groups to carry.")
        picked |= hits
    return picked


def merged(new: Groups, old: Groups, picked: np.ndarray, locked: list[str], share: np.ndarray, most: int) -> Groups:
    """The groups to write, whole: the `picked` new ones, laid over the old by each vertex's `share`.

    If every bone's group is picked, the old bones' weights give way too, and each vertex that is written sums to 1.
    If only some are, the old bones make room for them, or take up what they leave.
    """
    whole = bool(new.deforming.any() and picked[new.deforming].all())
    names = [name for name, wanted in zip(new.names, picked, strict=True) if wanted]
    bones = {name for one in (new, old) for name, drives in zip(one.names, one.deforming, strict=True) if drives}
    others = [name for name in old.names if name in bones and name not in names] * bool(bones & set(names))
    names += others
    names = [name for name in names if name not in locked]
    deforming = np.array([name in bones for name in names], bool)
    weights = _scaled(new.columns(names), share) + _scaled(old.columns(names), 1 - share)
    held = old.columns([name for name in locked if name in bones]).sum(axis=1)
    if not whole and others:
        is_other = np.isin(names, others)
        carried, rest = _only(weights, ~is_other), _only(old.columns(names), is_other)
        taken = _only(carried, deforming).sum(axis=1)
        is_changed = abs(_only(carried - old.columns(names), deforming & ~is_other)).sum(axis=1) > _NEGLIGIBLE
        room = np.clip(1 - held - taken, 0, 1) / np.maximum(rest.sum(axis=1), 1e-30)
        weights = carried + _scaled(rest, np.where(is_changed, room, 1))
    if whole and len(rows := np.flatnonzero((share > 0) & ((share < 1) | (held > 0) | bool(bones & set(locked))))):
        touched = np.isin(np.arange(len(share)), rows)
        room = max(most or new.most_influences(), 1)
        free = _scaled(limited(_only(weights, deforming), room), np.clip(1 - held, 0, 1) * touched)
        weights = free + _scaled(_only(weights, deforming), ~touched) + _only(weights, ~deforming)
    return Groups(names, weights, deforming)


def with_bones_of(old: Groups, new: Groups, rows: np.ndarray) -> Groups:
    """The new groups, with the old bone weights on some vertices."""
    ours, theirs = _only(new.weights, new.deforming), _only(old.columns(new.names), new.deforming)
    weights = _scaled(ours, ~rows) + _scaled(theirs, rows) + _only(new.weights, ~new.deforming)
    return Groups(new.names, weights, new.deforming)


def on_one_bone(groups: Groups, bones: np.ndarray) -> Groups:
    """With each vertex wholly on the group of that number, but where that is -1."""
    rows = np.flatnonzero(bones >= 0)
    whole = sparse.csr_array((np.ones(len(rows)), (rows, bones[rows])), groups.weights.shape)
    return with_bones_of(Groups(groups.names, whole, groups.deforming), groups, bones >= 0)


def limited(weights: sparse.csr_array, most: int) -> sparse.csr_array:
    """The `most` largest weights of each row, summing to 1.

    All are lowered by the largest that is dropped, so that a bone fades to nothing before another takes its place.
    """
    weights = sparse.csr_array(weights, dtype=float, copy=True)
    weights.data[weights.data <= _NEGLIGIBLE] = 0
    weights.eliminate_zeros()
    counts = np.diff(weights.indptr)
    rows = np.repeat(np.arange(len(counts)), counts)
    if len(crowded := np.flatnonzero(counts[rows] > most)):
        crowded = crowded[np.lexsort((weights.indices[crowded], -weights.data[crowded], rows[crowded]))]
        rank = np.arange(len(crowded)) - np.searchsorted(rows[crowded], rows[crowded])
        dropped = weights.data[crowded[np.arange(len(crowded)) - rank + most]]
        # Not quite all of it, so that a tie leaves something.
        weights.data[crowded] = (weights.data[crowded] - (1 - _NEGLIGIBLE) * dropped) * (rank < most)
    return _scaled(weights, 1 / np.maximum(weights.sum(axis=1), 1e-30))


def _near_joins(pair: Pair, bones: sparse.csr_array) -> np.ndarray:
    """A confidence that is low where the target's skin runs across a joint between two of the source's loose parts.

    A jointed doll's weights change at once there, which would crease a skin.
    """
    target, lands = pair.target, pair.source.parts.of_vertex[pair.found.corners[:, 0]]
    edges = target.parts.welded_index[target.edges]
    joins = edges[lands[edges[:, 0]] != lands[edges[:, 1]]]
    joins = joins[abs(bones[joins[:, 0]] - bones[joins[:, 1]]).sum(axis=1) > 1]
    if not len(joins):
        return np.ones(len(lands))
    # A finger's joint is blended over less than a hip is.
    reach = np.zeros(len(lands))
    sizes = np.sqrt(np.bincount(lands, target.parts.vertex_shares))
    np.maximum.at(reach, joins, np.minimum(_JOIN * sizes[lands[joins]].mean(axis=1, keepdims=True), 0.03))
    lengths = np.linalg.norm(np.subtract(*target.mesh.vertices[edges.T]), axis=1) / target.size + 1e-9
    paths = adjacency(edges, len(lands), lengths)
    distance, _, seed = dijkstra(paths, indices=np.unique(joins), min_only=True, return_predecessors=True, limit=0.1)
    width = reach[seed.clip(0)] * (seed >= 0) + 1e-9
    return smoothing_by(width * (1 - smoothstep(distance / width, 1, 3)))[target.parts.welded_index]


def _with_no_bare_rows(bones: sparse.csr_array, pair: Pair) -> sparse.csr_array:
    """A whole loose part can land where the source has no weights. It takes those of the nearest vertex that has."""
    weighted, rows = np.diff(bones.indptr) > 0, np.arange(bones.shape[0])
    if weighted.all() or not weighted.any():
        return bones
    points = pair.target.mesh.vertices
    rows[~weighted] = np.flatnonzero(weighted)[cKDTree(points[weighted]).query(points[~weighted])[1]]
    return bones[rows]


def _only(weights: sparse.csr_array, columns: np.ndarray) -> sparse.csr_array:
    return _pruned(weights, columns[weights.indices])


def _scaled(weights: sparse.csr_array, rows: np.ndarray) -> sparse.csr_array:
    return _pruned(weights, np.repeat(rows, np.diff(weights.indptr)))


def _pruned(weights: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    weights = sparse.csr_array((weights.data * factors, weights.indices.copy(), weights.indptr.copy()), weights.shape)
    weights.eliminate_zeros()
    return weights
