"""How the surface is turned and scaled, place by place, on its way from the source to the target."""

import numpy as np

from ..geometry.clusters import grid_boxes, grid_clustering, vertex_clusters
from ..geometry.polygons import Polygons
from ..geometry.primitives import area_vectors, mean_by, onto_vertices, unit
from ..geometry.rotations import nearest_rotations

# At unit area. Frames are measured over patches this wide and then blurred: wider than the match's own wobble,
# and narrower than a limb.
_PATCH = 0.015
_MOST_RESCALING = 3.0  # against the median, so that a collapsed patch cannot blow an offset up
MIRROR = np.array([-1.0, 1, 1])


def surface_frames(points: np.ndarray, target: Polygons, confidence: np.ndarray, mirrored: bool) -> np.ndarray:
    """(target vertices, 3, 3), from each vertex's point on the source."""
    hand = MIRROR if mirrored else np.ones(3)
    here, there, triangles = (
        target.mesh.vertices * hand / target.size,
        points / target.size,
        target.parts.welded_triangles,
    )
    sides_here, sides_there = (points[triangles] - points[np.roll(triangles, 1, axis=1)] for points in (here, there))
    normals_here, normals_there = area_vectors(here, triangles), area_vectors(there, triangles)
    moments = sides_here.swapaxes(1, 2) @ sides_there
    squares = [np.einsum("tki,tki->t", sides, sides) for sides in (sides_here, sides_there)]
    # On a flat patch the sides alone leave the turn about them open.
    across = 1e-3 * np.sqrt(squares[0] * squares[1])[:, None] * unit(normals_here)
    moments += across[:, :, None] * unit(normals_there)[:, None]
    trust = np.minimum(confidence[triangles].min(axis=1, keepdims=True), 0.3) + 1e-4
    sums = onto_vertices(trust * np.column_stack([moments.reshape(-1, 9), *squares]), triangles, len(here))

    cells = vertex_clusters(here, triangles)
    patch = grid_clustering(triangles, grid_boxes(here, _PATCH))
    patches = cells.merge(patch)
    sums = patches.blur(mean_by(patch, sums, np.ones(len(here)), len(patches)), 3)
    scales = np.sqrt((sums[:, 9] + 1e-30) / (sums[:, 10] + 1e-30))
    typical = np.median(scales[sums[:, 9] > 0])
    scales = np.clip(scales, typical / _MOST_RESCALING, typical * _MOST_RESCALING)
    frames = nearest_rotations(sums[:, :9].reshape(-1, 3, 3)) * scales[:, None, None]
    frames[sums[:, 9] == 0] = typical * np.eye(3)  # vertices in no face
    return hand[:, None] * cells.blur(frames[patch], 4)[target.parts.welded_index]
