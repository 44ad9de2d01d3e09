"""Teeth are set in bone: in a shape key each row moves as one piece, and neither lips nor cheeks take it along."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ...geometry.closest_points import Finder
from ...geometry.polygons import Polygons
from ...geometry.primitives import best_by, blend_matrix, components, lengths
from ...options.transfer import PartMode
from ..loose_parts import part_covariances, part_means, vertex_masses
from ..pair import MatchedPair
from ..rigidity import rigid_offsets

_TOOTH = 0.004  # of the area: a part this small may be one tooth, and a larger one must be an arch
_FLAT = 0.2  # an arch's least variance against its greatest. An eye's is more
_HOLLOW = 0.25  # against its radius: how wide an arch, seen from above, leaves its middle open. A tongue does not
_ENCLOSED = 0.75  # the share of directions in which the body hides a tooth; the lips may be ajar, and the neck open
_DIRECTIONS = np.array([way for way in np.ndindex(3, 3, 3) if way != (1, 1, 1)]) - 1.0
_NEIGHBOURING = 4  # in a part's radii: teeth this near to each other are in one mouth
_CROWD = 6  # from this many parts, their middles show the plane of the bite better than their shapes do
_LEAST_ROW = 0.25  # of all the teeth's area: with less on one side of the bite, they are not two rows
_FLESHY = 0.1  # a motion that is further than this from a rigid one, in squares, is of flesh and not of the jaw


@dataclass(frozen=True)
class ToothRow:
    vertices: np.ndarray
    middle: np.ndarray  # (3,)
    roots: np.ndarray  # (3,) from the other row's middle to this one's, square to the bite


@dataclass(frozen=True)
class Jaw:
    """A row of the target's teeth, and where on the source its motion is read."""

    vertices: np.ndarray
    points: np.ndarray  # (those, 3)
    samples: sparse.csr_array  # (those, source vertices)
    source_points: np.ndarray  # (those, 3)
    frame: np.ndarray  # (3, 3)

    def __call__(self, offsets: np.ndarray) -> np.ndarray:
        """(its vertices, 3) from a key's (source vertices, 3) offsets."""
        on_source = self.samples @ offsets
        if not on_source.any():
            return on_source
        one_part = np.zeros(len(self.vertices), np.int64)
        rigid = rigid_offsets(one_part, self.source_points, on_source)
        if np.median(lengths(on_source - rigid)) ** 2 >= _FLESHY * np.median(lengths(on_source)) ** 2:
            return np.zeros_like(on_source)
        return rigid_offsets(one_part, self.points, rigid @ self.frame.T)


def find_jaws(pair: MatchedPair, asked: np.ndarray) -> list[Jaw]:
    """Each row goes with the source's own, or else with the body at its roots. `asked` is the user's PartMode."""
    source, target = pair.source, pair.target
    target_rows = [] if pair.exact else find_tooth_rows(target, asked != PartMode.AUTO)
    if not target_rows:
        return []
    source_rows = find_tooth_rows(source, np.zeros(len(source.mesh.vertices), bool))
    body = np.flatnonzero(~target.parts.are_small[target.parts.of_vertex])
    tree = cKDTree(target.mesh.vertices[body])
    jaws = []
    for row in target_rows:
        points = target.mesh.vertices[row.vertices]
        hosts = body[tree.query(points + row.roots)[1]]
        frame = pair.frames[hosts].mean(axis=0)
        if source_rows:
            source_row = max(source_rows, key=lambda one: row.roots @ frame @ one.roots)
            aligned = source_row.middle + (points - row.middle) @ np.linalg.pinv(frame).T
            nearest = source_row.vertices[cKDTree(source.mesh.vertices[source_row.vertices]).query(aligned)[1], None]
            samples = blend_matrix(nearest, np.ones(nearest.shape), len(source.mesh.vertices))
        else:
            samples = pair.match.blend()[hosts]
        jaws.append(Jaw(row.vertices, points, samples, samples @ source.mesh.vertices, frame))
    return jaws


def find_tooth_rows(mesh: Polygons, marked: np.ndarray) -> list[ToothRow]:
    """An upper and a lower row, or none. They are loose parts inside the body: single teeth, or whole arches."""
    part, share = mesh.parts.of_vertex, mesh.parts.shares
    middles = part_means(mesh, mesh.mesh.vertices)
    spokes = mesh.mesh.vertices - middles[part]
    covariances = part_covariances(mesh, spokes)
    variances, axes = np.linalg.eigh(covariances)
    radii = np.sqrt(np.abs(variances.sum(axis=1)))
    from_axis = lengths(np.cross(spokes, axes[part, :, 0]))
    is_flat = variances[:, 0] < _FLAT * variances[:, 2]
    is_arch = is_flat & (from_axis[best_by(part, -from_axis)] > _HOLLOW * radii)
    is_unmarked = np.bincount(part, marked) == 0
    teeth = np.flatnonzero(mesh.parts.are_small & (share > 0) & ((share < _TOOTH) | is_arch) & is_unmarked)
    if len(teeth) < 2 or mesh.parts.are_small.all():
        return []
    teeth = teeth[_are_enclosed(mesh, middles[teeth])]
    if len(teeth) < 2:
        return []
    teeth = teeth[_in_largest_cluster(middles[teeth], radii[teeth], share[teeth])]
    return _split_at_bite(mesh, teeth, middles[teeth], covariances[teeth])


def _are_enclosed(mesh: Polygons, points: np.ndarray) -> np.ndarray:
    """(n,) whether the body surrounds each of the points (n, 3)."""
    body = Finder(mesh.mesh.vertices, mesh.mesh.triangles[~mesh.parts.are_small[mesh.parts.of_triangle]])
    hits = body.hits(np.repeat(points, len(_DIRECTIONS), axis=0), np.tile(_DIRECTIONS, (len(points), 1)))
    return (hits.faces.reshape(len(points), -1) >= 0).mean(axis=1) > _ENCLOSED


def _in_largest_cluster(middles: np.ndarray, radii: np.ndarray, shares: np.ndarray) -> np.ndarray:
    near = cKDTree(middles).query_ball_point(middles, _NEIGHBOURING * radii)
    cluster = components(np.array([(one, other) for one, row in enumerate(near) for other in row]), len(middles))
    return cluster == np.bincount(cluster, shares).argmax()


def _split_at_bite(mesh: Polygons, teeth: np.ndarray, middles: np.ndarray, covariances: np.ndarray) -> list[ToothRow]:
    """The parts `teeth` as two rows, or none."""
    shares, masses = mesh.parts.shares[teeth], vertex_masses(mesh)
    covariance = np.cov(middles.T) if len(teeth) >= _CROWD else covariances.sum(axis=0)
    up = np.linalg.eigh(covariance)[1][:, 0]
    heights = middles @ up
    above = heights > np.average(heights, weights=shares)
    rows = [np.flatnonzero(np.isin(mesh.parts.of_vertex, teeth[side])) for side in (above, ~above)]
    if min(masses[row].sum() for row in rows) < _LEAST_ROW * shares.sum():
        return []
    upper, lower = (np.average(mesh.mesh.vertices[row], axis=0, weights=masses[row]) for row in rows)
    apart = (upper - lower) @ up
    if apart < np.sqrt(up @ covariances.mean(axis=0) @ up):  # one row, cut lengthwise
        return []
    return [ToothRow(rows[0], upper, apart * up), ToothRow(rows[1], lower, -apart * up)]
