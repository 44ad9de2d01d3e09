"""Teeth are set in bone: in a shape key each row moves as one piece, and neither lips nor cheeks take it along."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ...geometry.closest_points import Finder
from ...geometry.polygons import Polygons
from ...geometry.primitives import best_by, blend_matrix, components, lengths, mean_by
from ...options.transfer import PartMode
from ..pair import Pair
from ..rigidity import rigid_offsets

_TOOTH = 0.004  # of the area: a part this small may be one tooth, and a larger one must be an arch
_ENCLOSED = 0.75  # the share of directions in which skin hides a tooth; the lips may be ajar, and the neck open
_DIRECTIONS = np.array([way for way in np.ndindex(3, 3, 3) if way != (1, 1, 1)]) - 1.0
_CROWD = 6  # from this many parts, their middles show the plane of the bite better than their shapes do
_LOOSE = 0.1  # skin whose motion is further than this from a rigid one, in squares, is flesh and not the jaw


@dataclass(frozen=True)
class Row:
    vertices: np.ndarray
    middle: np.ndarray  # (3,)
    roots: np.ndarray  # (3,) from the other row's middle to this one's, square to the bite


@dataclass(frozen=True)
class Jaw:
    """A row of the target's teeth, and where on the source its motion is read."""

    vertices: np.ndarray
    points: np.ndarray  # (those, 3)
    samples: sparse.csr_array  # (those, source vertices)
    places: np.ndarray  # (those, 3) on the source
    frame: np.ndarray  # (3, 3)

    def __call__(self, offsets: np.ndarray) -> np.ndarray:
        """(its vertices, 3) from a key's (source vertices, 3) offsets."""
        ours, whole = self.samples @ offsets, np.zeros(len(self.vertices), np.int64)
        if not ours.any():
            return ours
        rigid = rigid_offsets(whole, self.places, ours)
        if np.median(lengths(ours - rigid)) ** 2 >= _LOOSE * np.median(lengths(ours)) ** 2:
            return np.zeros_like(ours)
        return rigid_offsets(whole, self.points, rigid @ self.frame.T)


def jaws(pair: Pair, asked: np.ndarray) -> list[Jaw]:
    """Each row goes with the source's own, or else with the skin at its roots. `asked` is the user's PartMode."""
    source, target = pair.source, pair.target
    theirs = [] if pair.exact else rows_of_teeth(target, asked != PartMode.AUTO)
    if not theirs:
        return []
    ours, skin = (
        rows_of_teeth(source, np.zeros(len(source.parts.of_vertex), bool)),
        np.flatnonzero(~target.parts.are_small[target.parts.of_vertex]),
    )
    tree, found = cKDTree(target.mesh.vertices[skin]), []
    for row in theirs:
        points = target.mesh.vertices[row.vertices]
        hosts = skin[tree.query(points + row.roots)[1]]
        frame = pair.frames[hosts].mean(axis=0)
        if ours:
            own = max(ours, key=lambda one: row.roots @ frame @ one.roots)
            laid = own.middle + (points - row.middle) @ np.linalg.pinv(frame).T
            nearest = own.vertices[cKDTree(source.mesh.vertices[own.vertices]).query(laid)[1], None]
            samples = blend_matrix(nearest, np.ones(nearest.shape), len(source.parts.of_vertex))
        else:
            samples = pair.found.blend()[hosts]
        found.append(Jaw(row.vertices, points, samples, samples @ source.mesh.vertices, frame))
    return found


def rows_of_teeth(mesh: Polygons, marked: np.ndarray) -> list[Row]:
    """An upper and a lower row, or none. They are loose parts inside the skin: single teeth, or whole arches."""
    points, part, weights = mesh.mesh.vertices, mesh.parts.of_vertex, mesh.parts.vertex_shares + 1e-12
    share, is_skin = mesh.parts.shares, ~mesh.parts.are_small
    middles = mean_by(part, points, weights, len(share))
    spokes = points - middles[part]
    spreads = mean_by(part, (spokes[:, :, None] * spokes[:, None]).reshape(-1, 9), weights, len(share))
    spreads = spreads.reshape(-1, 3, 3)
    squares, axes = np.linalg.eigh(spreads)
    radii, across = np.sqrt(np.abs(squares.sum(axis=1))), lengths(np.cross(spokes, axes[part, :, 0]))
    # An arch is flat, as an eye is not, and from above it leaves its own middle open, as a tongue does not.
    is_arch = (squares[:, 0] < 0.2 * squares[:, 2]) & (across[best_by(part, -across)] > 0.25 * radii)
    parts = np.flatnonzero(~is_skin & (share > 0) & ((share < _TOOTH) | is_arch) & (np.bincount(part, marked) == 0))
    if len(parts) < 2 or not is_skin.any():
        return []
    skin = Finder(points, mesh.mesh.triangles[is_skin[part[mesh.mesh.triangles[:, 0]]]])
    hits = skin.hits(np.repeat(middles[parts], len(_DIRECTIONS), axis=0), np.tile(_DIRECTIONS, (len(parts), 1))).faces
    if len(parts := parts[(hits.reshape(len(parts), -1) >= 0).mean(axis=1) > _ENCLOSED]) < 2:
        return []

    near = cKDTree(middles[parts]).query_ball_point(middles[parts], 4 * radii[parts])
    cluster = components(np.array([(one, other) for one, row in enumerate(near) for other in row]), len(parts))
    parts = parts[cluster == np.bincount(cluster, share[parts]).argmax()]
    spread = np.cov(middles[parts].T) if len(parts) >= _CROWD else spreads[parts].sum(axis=0)
    up = np.linalg.eigh(spread)[1][:, 0]
    above = middles[parts] @ up > np.average(middles[parts] @ up, weights=share[parts])
    rows = [np.flatnonzero(np.isin(part, parts[side])) for side in (above, ~above)]
    if min(weights[row].sum() for row in rows) < 0.25 * share[parts].sum():
        return []
    upper, lower = (np.average(points[row], axis=0, weights=weights[row]) for row in rows)
    if (apart := (upper - lower) @ up) < np.sqrt(up @ spreads[parts].mean(axis=0) @ up):  # one row, cut lengthwise
        return []
    return [Row(rows[0], upper, apart * up), Row(rows[1], lower, -apart * up)]
