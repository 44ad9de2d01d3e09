"""UVs, corner by corner, so that no face is smeared across a seam."""

from dataclasses import dataclass

import numpy as np

from ..correspondence import Correspondence
from ..geometry import barycentric, best_by, components, half_edges, mean_by, side_lengths, unique_edges
from ..mesh import Mesh
from ..surface.closest import closest_points
from ..surface.weld import twins

# A corner is across a seam from its face when their UVs are this many times further apart than the surface explains.
_LEAP = 3.0


@dataclass(frozen=True)
class UvMap:
    """One of the source's maps, ready to be carried to any number of objects."""

    uvs: np.ndarray  # (triangles, 3, 2)
    island: np.ndarray  # (triangles,)
    scale: np.ndarray  # (triangles,) length in the map over length on the surface


def uv_map(source: Mesh, uvs: np.ndarray) -> UvMap:
    in_map, on_surface = (side_lengths(corners).sum(axis=1) for corners in (uvs, source.vertices[source.triangles]))
    return UvMap(uvs, _islands(source, uvs), in_map / (on_surface + 1e-30))


def faces_under(
    found: Correspondence, source: Mesh, corner_vertices: np.ndarray, corner_faces: np.ndarray
) -> np.ndarray:
    """For each of the target's faces, given as its corners, the source triangle under its middle."""
    points = found.carry(source.vertices)[corner_vertices]
    middles = mean_by(corner_faces, points, np.ones(len(points)), corner_faces.max() + 1)
    return closest_points(middles, source.vertices, source.triangles)[0]


def carry_uvs(
    found: Correspondence,
    source: Mesh,
    layout: UvMap,
    corner_vertices: np.ndarray,
    corner_faces: np.ndarray,
    under: np.ndarray,
) -> np.ndarray:
    """(target corners, 2). `under` is from `faces_under`.

    Each face stays on the side of a seam where its middle is. A corner that lies beyond is extended past the rim.
    """
    uvs, island, scale = layout.uvs, layout.island, layout.scale
    own_faces, weights = found.faces[corner_vertices], found.barycentric[corner_vertices]
    own = np.einsum("ck,ckd->cd", weights, uvs[own_faces])
    points = found.carry(source.vertices)[corner_vertices]

    def beyond(homes: np.ndarray) -> np.ndarray:
        # One island can have a seam with itself, as round a sleeve, so distance counts as well.
        home = source.vertices[source.triangles[homes]]
        span = np.linalg.norm(points[:, None] - home, axis=2).max(axis=1)
        leap = np.linalg.norm(own - uvs[homes].mean(axis=1), axis=1)
        return (island[own_faces] != island[homes]) | (leap > _LEAP * span * np.maximum(scale[homes], scale[own_faces]))

    stray = beyond(under[corner_faces])
    # Where the middle has fallen on another layer than all its corners, a corner speaks for the face.
    lost = np.bincount(corner_faces, ~stray) == 0
    homes = np.where(lost, own_faces[best_by(corner_faces, found.confidence[corner_vertices])], under)[corner_faces]
    stray = np.flatnonzero(beyond(homes))
    if len(stray):
        homes = homes[stray]
        extended = np.einsum(
            "ck,ckd->cd", barycentric(points[stray], source.vertices[source.triangles[homes]]), uvs[homes]
        )
        # Faces on the same side of the seam must agree on a vertex that they share.
        sides = np.column_stack([corner_vertices[stray], island[homes]])
        side = np.unique(sides, axis=0, return_inverse=True)[1].ravel()
        shared = mean_by(side, extended, np.ones(len(side)), side.max() + 1)[side]
        reach = (
            _LEAP * scale[homes] * np.linalg.norm(points[stray] - source.vertices[source.triangles[homes, 0]], axis=1)
        )
        own[stray] = np.where((np.linalg.norm(shared - extended, axis=1) <= reach)[:, None], shared, extended)
    return own


def seam_edges(
    uvs: np.ndarray, corner_vertices: np.ndarray, corner_faces: np.ndarray, corner_edges: np.ndarray
) -> np.ndarray:
    """The edges whose faces disagree on the UVs of an end. A face's corners are in order, and faces too."""
    starts = np.flatnonzero(np.diff(corner_faces, prepend=-1))
    following = np.arange(1, len(uvs) + 1)
    following[np.append(starts[1:], len(uvs)) - 1] = starts
    ends = np.stack([uvs, uvs[following]], axis=1)
    ends = np.where((corner_vertices < corner_vertices[following])[:, None, None], ends, ends[:, ::-1]).reshape(-1, 4)
    means = mean_by(corner_edges, ends, np.ones(len(ends)), corner_edges.max() + 1)
    return np.unique(corner_edges[np.abs(ends - means[corner_edges]).max(axis=1) > 1e-6])


def _islands(source: Mesh, uvs: np.ndarray) -> np.ndarray:
    """The island of each triangle, from the UV values alone."""
    vertices = twins(source.vertices / source.size(), source.triangles)[source.triangles]
    keys = np.column_stack([vertices.ravel(), np.rint(uvs.reshape(-1, 2) * 1e5)])
    places = np.unique(keys, axis=0, return_inverse=True)[1].reshape(-1, 3)
    return components(unique_edges(half_edges(places))[0], places.max() + 1)[places[:, 0]]
