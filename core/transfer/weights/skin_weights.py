"""Carry vertex groups: interpolate, inpaint, keep layers and rigid parts together, and limit the influences."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from ...geometry.primitives import adjacency, smoothstep
from ...options.transfer import PartMode
from ..inpainting import Inpainting, confidence_for_smoothing
from ..loose_parts import LooseParts
from ..pair import MatchedPair
from ..rigidity import geometric_medians
from .layers import follow_outer_layers
from .vertex_groups import NEGLIGIBLE, Groups, keep_columns, limit_influences, scale_rows

_JOINT_WIDTH = 0.1  # that weights are blended over, against the size of the parts that meet there
_WIDEST_JOINT = 0.03  # at unit area: wider would make a hip rubbery
_JOINT_FADE = 1, 3  # in those widths: the distances from a joint between which the blending fades out
_SEARCH_RADIUS = 0.1  # at unit area: beyond the widest joint's fade


def carry_weights(
    pair: MatchedPair, parts: LooseParts, groups: Groups, influences: int, props: np.ndarray | None
) -> Groups:
    """Groups that drive bones sum to 1, with no more on a vertex than `influences`, or than the source ever has.

    `props` (target vertices,) numbers from 1 the things that are rigid however many loose parts they have.
    """
    weights = pair.match.blend() @ groups.weights
    deforming = groups.deforming
    if pair.exact and not influences and parts.hosts is None:
        return Groups(groups.names, weights, deforming)
    if props is None or pair.exact:
        props = np.zeros(len(parts.mode), np.int64)

    inpaint = Inpainting(pair.target, pair.match.confidence)
    if deforming.any():
        bones = follow_outer_layers(pair, _inpaint_bones(pair, keep_columns(weights, deforming)))
        weights = bones + inpaint(keep_columns(weights, ~deforming))
    else:
        weights = inpaint(weights)
    weights = _unify_rigid_parts(pair, parts, props, parts.follow_body(weights))
    bones = limit_influences(keep_columns(weights, deforming), influences or groups.most_influences())
    bones = _fill_unweighted(bones, pair.target.mesh.vertices)
    return Groups(groups.names, bones + keep_columns(weights, ~deforming), deforming)


def _inpaint_bones(pair: MatchedPair, bones: sparse.csr_array) -> sparse.csr_array:
    """Where the match is doubtful, at a doll's joints, and where the source has no weights."""
    is_weighted = bones.sum(axis=1) > NEGLIGIBLE
    confidence = np.minimum(pair.match.confidence, _joint_confidence(pair, bones)) * is_weighted
    return Inpainting(pair.target, confidence)(bones)


def _joint_confidence(pair: MatchedPair, bones: sparse.csr_array) -> np.ndarray:
    """A confidence that is low where the target's surface runs across a joint between two of the source's loose parts.

    A jointed doll's weights change at once there, which would crease a continuous surface.
    """
    target, source_part = pair.target, pair.source_parts
    edges = target.parts.welded_index[target.edges]
    crossing = edges[source_part[edges[:, 0]] != source_part[edges[:, 1]]]
    crossing = crossing[abs(bones[crossing[:, 0]] - bones[crossing[:, 1]]).sum(axis=1) > 1]
    if not len(crossing):
        return np.ones(len(source_part))
    # A finger's joint is blended over less than a hip is.
    sizes = np.sqrt(np.bincount(source_part, target.parts.vertex_shares))
    edge_widths = np.minimum(_JOINT_WIDTH * sizes[source_part[crossing]].mean(axis=1, keepdims=True), _WIDEST_JOINT)
    widths = np.zeros(len(source_part))
    np.maximum.at(widths, crossing, edge_widths)
    lengths = np.linalg.norm(np.subtract(*target.mesh.vertices[edges.T]), axis=1) / target.size + 1e-9
    graph = adjacency(edges, len(source_part), lengths)
    seeds = np.unique(crossing)
    distance, _, seed = dijkstra(graph, indices=seeds, min_only=True, return_predecessors=True, limit=_SEARCH_RADIUS)
    width = widths[seed.clip(0)] * (seed >= 0) + 1e-9
    smoothing = width * (1 - smoothstep(distance / width, *_JOINT_FADE))
    return confidence_for_smoothing(smoothing)[target.parts.welded_index]


def _unify_rigid_parts(
    pair: MatchedPair, parts: LooseParts, props: np.ndarray, weights: sparse.csr_array
) -> sparse.csr_array:
    """Each rigid part and each prop gets one set of weights throughout: the median of its vertices'."""
    is_rigid = (parts.mode == PartMode.RIGID) | (props > 0)
    rows = np.flatnonzero(is_rigid)
    if not len(rows):
        return weights
    labels = np.where(props, -props, pair.target.parts.of_vertex)[rows]
    own = weights[rows]
    columns = np.unique(own.indices)
    medians = sparse.coo_array(geometric_medians(labels, own[:, columns].toarray()).round(2))
    rigid = sparse.csr_array((medians.data, (rows[medians.row], columns[medians.col])), shape=weights.shape)
    return scale_rows(weights, ~is_rigid) + rigid


def _fill_unweighted(bones: sparse.csr_array, points: np.ndarray) -> sparse.csr_array:
    """A whole loose part can be matched where the source has no weights. It takes the nearest weighted vertex's."""
    weighted = np.diff(bones.indptr) > 0
    if weighted.all() or not weighted.any():
        return bones
    rows = np.arange(bones.shape[0])
    rows[~weighted] = np.flatnonzero(weighted)[cKDTree(points[weighted]).query(points[~weighted])[1]]
    return bones[rows]
