"""Recognise a target that has the source's own triangles, in the same vertex order or another."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order
from scipy.spatial import cKDTree

from .mesh import Mesh
from .parts import Parts
from .primitives import best_by, components, edge_keys, half_edges, in_chunks

_TRIES = 6  # starting places for each part: a symmetric part fits itself in several ways
_FARTHEST = 0.1  # at unit area: a renumbering this far from the match is a coincidence


@dataclass(frozen=True)
class _HalfEdges:
    """Half-edge `3 t + k` leaves corner `k` of triangle `t`."""

    ends: np.ndarray  # (half-edges, 2) welded vertices
    links: np.ndarray  # (half-edges, 2): the next in its triangle, and its opposite, or itself where there is not one
    part: np.ndarray  # (half-edges,)
    colour: np.ndarray  # (half-edges,) a hash of the connections round it

    def walk(self, starts: np.ndarray) -> list[np.ndarray]:
        """For one start in each of some parts, that part's half-edges in an order that only its connections decide."""
        count = len(self.links)
        indices = np.append(self.links, starts)
        rows = np.append(np.arange(0, 2 * count + 1, 2), len(indices))
        graph = sparse.csr_array(
            (np.ones(len(indices)), indices.astype(np.int32), rows.astype(np.int32)), shape=(count + 1,) * 2
        )
        order = breadth_first_order(graph, count, return_predecessors=False)[1:]
        order = order[np.argsort(self.part[order], kind="stable")]
        walks = np.split(order, np.flatnonzero(np.diff(self.part[order])) + 1)
        return [walks[rank] for rank in self.part[starts].argsort().argsort()]


def have_same_order(source: Mesh, target: Mesh) -> bool:
    """Whether vertex `i` of one is vertex `i` of the other.

    A mesh whose every triangle has its own vertices, as from an STL file, has no connections to say so until welded.
    """
    if source.vertices.shape != target.vertices.shape or not np.array_equal(source.triangles, target.triangles):
        return False
    first, second = (Parts(mesh).welded_triangles for mesh in (source, target))
    return np.array_equal(first, second) or len(np.unique(source.triangles)) < source.triangles.size / 3


def find_isomorphism(source: Mesh, target: Mesh, matched: np.ndarray) -> np.ndarray | None:
    """For each target corner (3 t + k), the same corner of the source; None if their connections differ.

    `matched` is each target vertex's rough place on the source. It settles what the connections leave open, such as
    which of two like eyes is which.
    """
    if source.triangles.shape != target.triangles.shape:
        return None
    corners = [Parts(mesh).welded_triangles for mesh in (source, target)]
    source_valences, target_valences = (np.bincount(np.bincount(one.ravel()))[1:] for one in corners)
    if not np.array_equal(source_valences, target_valences):
        return None
    a, b = (_half_edges(corners.pop(0).astype(np.int32)) for _ in range(2))
    (colours, counts), others = (np.unique(web.colour, return_counts=True) for web in (b, a))
    if not (np.array_equal(colours, others[0]) and np.array_equal(counts, others[1])):
        return None
    # Each part starts from its rarest colour, and only like half-edges of the source are tried.
    rarity = np.zeros(len(b.colour), np.int32)
    rarity[b.colour.argsort()] = np.repeat(-counts, counts)
    starts, size = best_by(b.part, rarity), source.size()
    like = np.flatnonzero(np.isin(a.colour, b.colour[starts]))
    places = np.column_stack(
        [source.vertices[a.ends[like]].reshape(-1, 6) / size, np.searchsorted(colours, a.colour[like])]
    )
    wanted = np.column_stack(
        [matched[b.ends[starts]].reshape(-1, 6) / size, np.searchsorted(colours, b.colour[starts])]
    )
    places[:, 6] *= 1e3
    wanted[:, 6] *= 1e3
    candidates = like[cKDTree(places).query(wanted, range(1, min(_TRIES, len(places)) + 1))[1]]

    same, taken = np.full(len(b.links), -1), np.zeros(a.part.max() + 1, bool)
    for tries in candidates.T:
        open_parts = np.flatnonzero((same[starts] < 0) & ~taken[a.part[tries]])
        open_parts = open_parts[np.unique(a.part[tries[open_parts]], return_index=True)[1]]
        if not len(open_parts):
            continue
        for there, here in zip(a.walk(tries[open_parts]), b.walk(starts[open_parts]), strict=True):
            if len(there) == len(here):
                same[here] = there
                if np.array_equal(same[b.links[here]], a.links[there]):
                    taken[a.part[there[0]]] = True
                else:
                    same[here] = -1
    if (same < 0).any():
        return None
    step = len(same) // 100_000 + 1
    residuals = np.linalg.norm(source.vertices[a.ends[same[::step], 0]] - matched[b.ends[::step, 0]], axis=1)
    return same if np.median(residuals) < _FARTHEST * size else None


def _half_edges(triangles: np.ndarray) -> _HalfEdges:
    ends = half_edges(triangles)
    index, keys = np.arange(len(ends), dtype=np.int32), in_chunks(edge_keys, triangles)
    order = keys.argsort().astype(np.int32)
    differs = np.concatenate([[True], np.diff(keys[order]) != 0, [True]])
    pairs, opposite = np.flatnonzero(differs[:-2] & ~differs[1:-1] & differs[2:]), index.copy()  # exactly two alike
    opposite[order[pairs]], opposite[order[pairs + 1]] = order[pairs + 1], order[pairs]
    del keys, order, pairs  # hundreds of megabytes on a large mesh
    following = index - index % 3 + (index + 1) % 3
    colour = (2 * np.bincount(ends[:, 0])[ends[:, 0]] + (opposite == index)).astype(np.uint64)
    for _ in range(12):
        mixed = colour[following]
        mixed *= np.uint64(0xC2B2AE3D27D4EB4F)
        mixed += colour[opposite]
        colour *= np.uint64(0x9E3779B97F4A7C15)
        colour += mixed
        colour ^= colour >> np.uint64(29)
    part = components(np.column_stack([index, opposite])[index < opposite] // 3, len(triangles)).astype(np.int32)[
        index // 3
    ]
    return _HalfEdges(ends, np.column_stack([following, opposite]), part, colour)
