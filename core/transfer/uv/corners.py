"""UVs, corner by corner, so that no face is smeared across a seam."""

import numpy as np

from ...geometry.polygons import Polygons
from ...geometry.primitives import barycentric, best_by, components, half_edges, mean_by, side_lengths, unique_edges
from ..pair import MatchedPair, face_means

# A corner is across a seam from its face when their UVs are this many times further apart than the surface explains.
_LEAP = 3.0
_SMEAR = 1.8  # and a face is smeared when its outline is this many times longer
_SAME_UV = 1e-6  # the sides of an edge that differ by more have a seam between them
_UV_STEPS = 1e5  # in a unit: corners of one vertex whose UVs round alike are joined


def uv_vertices(triangles: np.ndarray, uvs: np.ndarray, *labels: np.ndarray) -> np.ndarray:
    """(3 * triangles,) a number that corners share if they have the same vertex, UV and any further `labels`."""
    keys = np.column_stack([triangles.ravel(), np.rint(uvs.reshape(-1, 2) * _UV_STEPS), *labels])
    return np.unique(keys, axis=0, return_inverse=True)[1].ravel()


class UvMap:
    """One of the source's maps."""

    def __init__(self, source: Polygons, uvs: np.ndarray) -> None:
        self.uvs = uvs  # (triangles, 3, 2)
        self.corners = source.mesh.vertices[source.mesh.triangles]  # (triangles, 3, 3)
        self.scale = side_lengths(uvs).sum(axis=1) / (side_lengths(self.corners).sum(axis=1) + 1e-30)
        places = uv_vertices(source.parts.welded_triangles, uvs).reshape(-1, 3)
        self.island = components(unique_edges(half_edges(places))[0], places.max() + 1)[places[:, 0]]

    def at(self, faces: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.einsum("ck,ckd->cd", weights, self.uvs[faces])

    def is_across_seam(self, homes: np.ndarray, faces: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Whether each point is across a seam from its home triangle.

        One island can have a seam with itself, as round a sleeve, so distance counts as well.
        """
        points = np.einsum("ck,ckd->cd", weights, self.corners[faces])
        span = np.linalg.norm(points[:, None] - self.corners[homes], axis=2).max(axis=1)
        leap = np.linalg.norm(self.at(faces, weights) - self.uvs[homes].mean(axis=1), axis=1)
        too_far = leap > _LEAP * span * np.maximum(self.scale[homes], self.scale[faces])
        return (self.island[faces] != self.island[homes]) | too_far


def carry_uvs(pair: MatchedPair, layout: UvMap) -> np.ndarray:
    """(target corners, 2).

    Each face stays on the side of a seam where its middle is. A corner that lies across is extrapolated past the
    island's boundary.
    """
    if pair.same_corners is not None:
        return pair.source.on_corners(layout.uvs)[pair.same_corners]
    target, vertices = pair.target, pair.target.corner_vertices
    triangles, weights = pair.match.faces[vertices], pair.match.barycentric[vertices]
    points = pair.points[vertices]
    uvs = layout.at(triangles, weights)
    homes = _home_triangles(pair, layout, triangles, weights)
    extrapolated = layout.at(homes, barycentric(points, layout.corners[homes]))
    across = np.flatnonzero(layout.is_across_seam(homes, triangles, weights))
    if len(across):
        uvs[across] = _join_corners(layout, vertices[across], homes[across], points[across], extrapolated[across])

    # A face can also bridge a gap within one island, as where a sculpt has fused two fingers or the lips.
    mean_scales = face_means(target, layout.scale[triangles, None])[target.corner_faces, 0]
    expected = _perimeters(target, points) * np.maximum(layout.scale[homes], mean_scales) + 1e-30
    middles = face_means(target, extrapolated)[target.corner_faces]
    shrunk = middles + (extrapolated - middles) / np.maximum(_perimeters(target, extrapolated) / expected, 1)[:, None]
    is_smeared = _perimeters(target, uvs) > _SMEAR * expected
    return np.where(is_smeared[:, None], shrunk, uvs)


def _home_triangles(pair: MatchedPair, layout: UvMap, triangles: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(target corners,) the source triangle whose side of any seam each corner's face keeps to.

    That is the one under its middle. Where that is on another layer than all its corners, it is the surest corner's.
    """
    faces = pair.target.corner_faces
    is_across = layout.is_across_seam(pair.face_triangles[faces], triangles, weights)
    all_across = np.bincount(faces, ~is_across) == 0
    surest = best_by(faces, pair.match.confidence[pair.target.corner_vertices])
    return np.where(all_across, triangles[surest], pair.face_triangles)[faces]


def _join_corners(
    layout: UvMap, vertices: np.ndarray, homes: np.ndarray, points: np.ndarray, uvs: np.ndarray
) -> np.ndarray:
    """(n, 2): extrapolated UVs, with the faces on one side of a seam agreeing on a vertex that they share."""
    side = np.unique(np.column_stack([vertices, layout.island[homes]]), axis=0, return_inverse=True)[1].ravel()
    shared = mean_by(side, uvs, np.ones(len(side)), side.max() + 1)[side]
    reach = _LEAP * layout.scale[homes] * np.linalg.norm(points - layout.corners[homes, 0], axis=1)
    is_near = np.linalg.norm(shared - uvs, axis=1) <= reach
    return np.where(is_near[:, None], shared, uvs)


def _perimeters(mesh: Polygons, points: np.ndarray) -> np.ndarray:
    """(corners,) that of each one's face, through points (corners, d)."""
    sides = np.linalg.norm(points - points[mesh.following], axis=1)
    return np.bincount(mesh.corner_faces, sides)[mesh.corner_faces]


def seam_edges(uvs: np.ndarray, target: Polygons) -> np.ndarray:
    """The edges whose faces disagree on the UVs (corners, 2) of an end."""
    corner_vertices, corner_edges = target.corner_vertices, target.corner_edges
    following = target.following
    ends = np.stack([uvs, uvs[following]], axis=1)
    ends = np.where((corner_vertices < corner_vertices[following])[:, None, None], ends, ends[:, ::-1]).reshape(-1, 4)
    means = mean_by(corner_edges, ends, np.ones(len(ends)), corner_edges.max() + 1)
    return np.unique(corner_edges[np.abs(ends - means[corner_edges]).max(axis=1) > _SAME_UV])
