"""UVs, corner by corner, so that no face is smeared across a seam."""

import numpy as np

from ...geometry.polygons import Polygons
from ...geometry.primitives import barycentric, best_by, components, half_edges, mean_by, side_lengths, unique_edges
from ..pair import Pair

# A corner is across a seam from its face when their UVs are this many times further apart than the surface explains.
_LEAP = 3.0
_SMEAR = 1.8  # and a face is smeared when its outline is this many times longer


class UvMap:
    """One of the source's maps."""

    def __init__(self, source: Polygons, uvs: np.ndarray) -> None:
        self.uvs, self.corners = uvs, source.mesh.vertices[source.mesh.triangles]  # (triangles, 3, 2) and (.., 3)
        self.scale = side_lengths(uvs).sum(axis=1) / (side_lengths(self.corners).sum(axis=1) + 1e-30)
        keys = np.column_stack([source.parts.welded_triangles.ravel(), np.rint(uvs.reshape(-1, 2) * 1e5)])
        places = np.unique(keys, axis=0, return_inverse=True)[1].reshape(-1, 3)
        self.island = components(unique_edges(half_edges(places))[0], places.max() + 1)[places[:, 0]]

    def at(self, faces: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.einsum("ck,ckd->cd", weights, self.uvs[faces])

    def beyond(self, homes: np.ndarray, faces: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Whether each point is across a seam from its home triangle.

        One island can have a seam with itself, as round a sleeve, so distance counts as well.
        """
        points = np.einsum("ck,ckd->cd", weights, self.corners[faces])
        span = np.linalg.norm(points[:, None] - self.corners[homes], axis=2).max(axis=1)
        leap = np.linalg.norm(self.at(faces, weights) - self.uvs[homes].mean(axis=1), axis=1)
        too_far = leap > _LEAP * span * np.maximum(self.scale[homes], self.scale[faces])
        return (self.island[faces] != self.island[homes]) | too_far


def carry_uvs(pair: Pair, layout: UvMap) -> np.ndarray:
    """(target corners, 2).

    Each face stays on the side of a seam where its middle is. A corner that lies beyond is extended past the rim.
    """
    found, under, uvs, island, scale = pair.found, pair.under, layout.uvs, layout.island, layout.scale
    corner_vertices, corner_faces = pair.target.corner_vertices, pair.target.corner_faces
    own_faces, weights = found.faces[corner_vertices], found.barycentric[corner_vertices]
    own, points = layout.at(own_faces, weights), pair.points[corner_vertices]
    if pair.same_corners is not None:
        return pair.source.on_corners(uvs)[pair.same_corners]

    def beyond(homes: np.ndarray) -> np.ndarray:
        return layout.beyond(homes, own_faces, weights)

    stray = beyond(under[corner_faces])
    # Where the middle has fallen on another layer than all its corners, a corner speaks for the face.
    lost = np.bincount(corner_faces, ~stray) == 0
    homes = np.where(lost, own_faces[best_by(corner_faces, found.confidence[corner_vertices])], under)[corner_faces]
    extended = layout.at(homes, barycentric(points, layout.corners[homes]))
    if len(stray := np.flatnonzero(beyond(homes))):
        # Faces on the same side of the seam must agree on a vertex that they share.
        sides = np.column_stack([corner_vertices[stray], island[homes[stray]]])
        side = np.unique(sides, axis=0, return_inverse=True)[1].ravel()
        shared = mean_by(side, extended[stray], np.ones(len(side)), side.max() + 1)[side]
        reach = _LEAP * scale[homes[stray]] * np.linalg.norm(points[stray] - layout.corners[homes[stray], 0], axis=1)
        agreed = np.linalg.norm(shared - extended[stray], axis=1) <= reach
        own[stray] = np.where(agreed[:, None], shared, extended[stray])

    # A face can also bridge a gap within one island, as where a sculpt has fused two fingers or the lips.
    def perimeters(values: np.ndarray) -> np.ndarray:
        return np.bincount(corner_faces, np.linalg.norm(values - values[pair.target.following], axis=1))[corner_faces]

    usual = (
        perimeters(points)
        * np.maximum(
            scale[homes], mean_by(corner_faces, scale[own_faces, None], np.ones(len(own)), len(under))[corner_faces, 0]
        )
        + 1e-30
    )
    middles = mean_by(corner_faces, extended, np.ones(len(own)), len(under))[corner_faces]
    tamed = middles + (extended - middles) / np.maximum(perimeters(extended) / usual, 1)[:, None]
    return np.where((perimeters(own) > _SMEAR * usual)[:, None], tamed, own)


def seam_edges(uvs: np.ndarray, target: Polygons) -> np.ndarray:
    """The edges whose faces disagree on the UVs (corners, 2) of an end."""
    corner_vertices, corner_edges = target.corner_vertices, target.corner_edges
    following = target.following
    ends = np.stack([uvs, uvs[following]], axis=1)
    ends = np.where((corner_vertices < corner_vertices[following])[:, None, None], ends, ends[:, ::-1]).reshape(-1, 4)
    means = mean_by(corner_edges, ends, np.ones(len(ends)), corner_edges.max() + 1)
    return np.unique(corner_edges[np.abs(ends - means[corner_edges]).max(axis=1) > 1e-6])
