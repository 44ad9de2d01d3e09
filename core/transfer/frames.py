"""Local similarity transforms: how the surface is rotated and scaled on its way from the source to the target."""

import numpy as np

from ..geometry.clusters import grid_boxes, grid_clustering, vertex_clusters
from ..geometry.polygons import Polygons
from ..geometry.primitives import area_vectors, mean_by, onto_vertices, unit
from ..geometry.rotations import nearest_rotations

# At unit area. Frames are fitted over clusters this wide and then blurred: wider than the match's own noise, and
# narrower than a limb.
_CLUSTER_WIDTH = 0.015
_CLUSTER_BLURS = 3  # more give steadier frames, and round a bent joint off
_VERTEX_BLURS = 4  # afterwards, to hide the clusters' borders
_MOST_RESCALING = 3.0  # against the median, so that a collapsed cluster cannot blow an offset up
_NORMAL_WEIGHT = 1e-3  # against the sides: enough to settle a flat cluster, and too little to bias a curved one
_FULL_CONFIDENCE = 0.3  # from which all triangles count alike, so that only bad matches are discounted
_LEAST_WEIGHT = 1e-4  # of a triangle, so that a region with no confidence still has a frame
MIRROR = np.array([-1.0, 1, 1])


def surface_frames(points: np.ndarray, target: Polygons, confidence: np.ndarray, mirrored: bool) -> np.ndarray:
    """(target vertices, 3, 3), from each vertex's point on the source, by a Procrustes fit to each cluster."""
    reflection = MIRROR if mirrored else np.ones(3)
    on_target = target.mesh.vertices * reflection / target.size
    triangles = target.parts.welded_triangles
    weights = np.minimum(confidence[triangles].min(axis=1, keepdims=True), _FULL_CONFIDENCE) + _LEAST_WEIGHT
    moments = _triangle_moments(points / target.size, on_target, triangles)
    moments = onto_vertices(weights * moments, triangles, len(on_target))

    vertices = vertex_clusters(on_target, triangles)
    cluster = grid_clustering(triangles, grid_boxes(on_target, _CLUSTER_WIDTH))
    clusters = vertices.merge(cluster)
    moments = clusters.blur(mean_by(cluster, moments, np.ones(len(on_target)), len(clusters)), _CLUSTER_BLURS)
    frames = vertices.blur(_fit_similarities(moments)[cluster], _VERTEX_BLURS)
    return reflection[:, None] * frames[target.parts.welded_index]


def _triangle_moments(on_source: np.ndarray, on_target: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(triangles, 11): the covariance of each one's sides, and their summed squares on the target and the source."""
    previous = np.roll(triangles, 1, axis=1)
    source_sides = on_source[triangles] - on_source[previous]
    target_sides = on_target[triangles] - on_target[previous]
    source_squares = np.einsum("tki,tki->t", source_sides, source_sides)
    target_squares = np.einsum("tki,tki->t", target_sides, target_sides)
    covariances = target_sides.swapaxes(1, 2) @ source_sides
    # Where the surface is flat, the sides alone leave the rotation about them open.
    normal_weights = _NORMAL_WEIGHT * np.sqrt(target_squares * source_squares)[:, None]
    target_normals = normal_weights * unit(area_vectors(on_target, triangles))
    covariances += target_normals[:, :, None] * unit(area_vectors(on_source, triangles))[:, None]
    return np.column_stack([covariances.reshape(-1, 9), target_squares, source_squares])


def _fit_similarities(moments: np.ndarray) -> np.ndarray:
    """(n, 3, 3) scaled rotations, from moments (n, 11)."""
    target_squares, source_squares = moments[:, 9], moments[:, 10]
    scales = np.sqrt((target_squares + 1e-30) / (source_squares + 1e-30))
    median = np.median(scales[target_squares > 0])
    scales = np.clip(scales, median / _MOST_RESCALING, median * _MOST_RESCALING)
    frames = nearest_rotations(moments[:, :9].reshape(-1, 3, 3)) * scales[:, None, None]
    frames[target_squares == 0] = median * np.eye(3)  # vertices in no face
    return frames
