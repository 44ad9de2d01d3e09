"""How each bone's region, the surface that is weighted to it, has moved from the source to the target."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ...analysis.cache import SHARED_CACHE
from ...analysis.characters import BASE, label_characters
from ...geometry.mesh import Mesh
from ...geometry.primitives import vertex_areas
from ...geometry.rotations import nearest_rotations
from ...matching.correspondence import Correspondence

_SIMILARITY_PRIOR = 0.02  # how firmly length and girth are held to one scale
_ROTATION_PRIOR = 0.1  # how firmly a region is held to a given rotation; more steadies a thin one, and loses its twist
_SOURCE_WEIGHT = 0.3  # of the source's own vertices, whose places on the target are only the nearest matched ones
_LEAST_CONFIDENCE = 0.01  # so that a wholly doubtful region still counts
# A bone has a region if this many vertices have over this weight. Automatic weights leave traces on roots and poles.
_REGION_VERTICES, _REGION_WEIGHT = 3, 0.3
_THINNEST = 0.01  # at unit area: the least radius of a region
_RING = 0.2  # the share of a region that places a joint. More is steadier, but drifts to the limb's middle


def keep_matched_characters(
    match: Correspondence, source: Mesh, target: Mesh, weights: sparse.csr_array
) -> tuple[Correspondence, Mesh, Mesh, sparse.csr_array]:
    """Without the bases, which are not where the floor is, and the characters that the match has left out."""
    source_labels = label_characters(source, target, SHARED_CACHE)
    target_labels = label_characters(target, source, SHARED_CACHE)
    if (source_labels == 1).all() and (target_labels == 1).all():
        return match, source, target, weights
    is_matched = (match.confidence > 0) & (target_labels > BASE)
    on_source = (source_labels > BASE) & np.isin(source_labels, source_labels[match.corners[is_matched]])
    on_target = np.isin(target_labels, target_labels[is_matched]) & on_source[match.corners].all(axis=1)
    if not on_target[target.triangles].all(axis=1).any():  # all is matched to the base, in a map made with it
        return match, source, target, weights
    match = match.of_vertices(np.flatnonzero(on_target))
    match = replace(match, corners=(on_source.cumsum() - 1)[match.corners], source_vertex_count=on_source.sum())
    return match, _submesh(source, on_source), _submesh(target, on_target), weights[np.flatnonzero(on_source)]


def _submesh(mesh: Mesh, kept: np.ndarray) -> Mesh:
    triangles = mesh.triangles[kept[mesh.triangles].all(axis=1)]
    return Mesh(mesh.vertices[kept], (kept.cumsum() - 1)[triangles], mesh.name)


class BoneRegions:
    """Points on the source, the same points on the target, and each bone's mass at them.

    Both meshes' vertices take part, so that a hoof that nothing was matched to still ends at the target's foot.
    """

    def __init__(self, match: Correspondence, source: Mesh, target: Mesh, weights: sparse.csr_array) -> None:
        matched = match.carry(source.vertices)
        nearest = cKDTree(matched, balanced_tree=False).query(source.vertices)[1]
        self.source_points = np.vstack([matched, source.vertices])
        self.target_points = np.vstack([target.vertices, target.vertices[nearest]])
        self.target_weights = match.blend() @ weights
        target_masses = _area_shares(target) * (match.confidence + _LEAST_CONFIDENCE)
        masses = np.append(target_masses, _SOURCE_WEIGHT * _area_shares(source)) + 1e-30
        self.masses = sparse.csc_array(sparse.diags_array(masses) @ sparse.vstack([self.target_weights, weights]))
        strong = weights.indices[weights.data > _REGION_WEIGHT]
        self.has_region = np.bincount(strong, minlength=weights.shape[1]) >= _REGION_VERTICES
        self.source_size, self.target_size = source.size(), target.size()
        self.thinnest = _THINNEST * self.source_size

    def of(self, bone: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A bone's points (n, 3) on the source and on the target, and their weights (n,), which sum to 1."""
        span = slice(*self.masses.indptr[bone : bone + 2])
        rows, masses = self.masses.indices[span], self.masses.data[span]
        return self.source_points[rows], self.target_points[rows], masses / masses.sum()

    def radius(self, bone: int) -> float:
        """On the source."""
        source, _, weights = self.of(bone)
        return float(np.sqrt(weights @ ((source - weights @ source) ** 2).sum(axis=1)))

    def fit_rotation(self, bone: int, prior: np.ndarray) -> np.ndarray:
        """(3, 3) by Procrustes, drawn towards a `prior` rotation where the region says little."""
        source, target, weights = _centre(*self.of(bone))
        strength = _ROTATION_PRIOR * self.radius(bone) * self.thinnest * _size_ratio(source, target, weights) + 1e-30
        return nearest_rotations((target.T * weights) @ source + strength * prior)

    def similarity_error(self, bone: int) -> float:
        """How far a bone's region is from a rotated and scaled copy of the source's, against its radius."""
        source, target, weights = _centre(*self.of(bone))
        rotation = nearest_rotations((target.T * weights) @ source)
        copy = _size_ratio(source, target, weights) * source @ rotation.T
        return _size_ratio(target, target - copy, weights)

    def map_point(self, point: np.ndarray, bone: int) -> np.ndarray:
        """Where a point goes by moving least squares, with the ring of a bone's region that is round it."""
        source, target, weights = self.of(bone)
        distance = np.linalg.norm(source - point, axis=1)
        order = distance.argsort()
        radius = distance[order][np.searchsorted(weights[order].cumsum(), _RING)] + self.thinnest
        weights = weights * np.exp(-((distance / radius) ** 2))
        weights /= weights.sum()
        return weights @ target + _fit_linear_map(*_centre(source, target, weights)) @ (point - weights @ source)


def _area_shares(mesh: Mesh) -> np.ndarray:
    return vertex_areas(mesh.vertices, mesh.triangles) / mesh.size() ** 2


def _centre(source: np.ndarray, target: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return source - weights @ source, target - weights @ target, weights


def _fit_linear_map(source: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(3, 3) between centred points. Length and girth scale apart, unless the points are too flat to say."""
    cross_covariance = (target.T * weights) @ source
    covariance = (source.T * weights) @ source
    similarity = nearest_rotations(cross_covariance) * _size_ratio(source, target, weights)
    strength = _SIMILARITY_PRIOR * np.trace(covariance) + 1e-30
    return (cross_covariance + strength * similarity) @ np.linalg.inv(covariance + strength * np.eye(3))


def _size_ratio(old: np.ndarray, new: np.ndarray, weights: np.ndarray) -> float:
    """Of the root mean squares of two sets of vectors (n, 3)."""
    return float(np.sqrt((weights @ (new**2).sum(axis=1) + 1e-30) / (weights @ (old**2).sum(axis=1) + 1e-30)))
