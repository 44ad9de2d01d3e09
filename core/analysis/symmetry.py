"""The plane, if there is one, in which a surface is its own mirror image."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.primitives import lengths, unit
from ..geometry.rotations import principal_axes
from .surface import Surface

# At unit area. A surface is symmetric if this share of it has its mirror image this near: a sword may be on one side.
TOLERANCE, SHARE = 0.002, 0.85
_SAMPLES = 600


@dataclass(frozen=True)
class Mirror:
    normal: np.ndarray  # (3,)
    offset: float

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return points - 2 * np.outer(points @ self.normal - self.offset, self.normal)


def find_mirror(surface: Surface, sideways: np.ndarray) -> Mirror | None:
    """`sideways` is the network's idea of the plane's normal. Modellers' X and the principal axes are tried too."""
    outer = surface.outer
    corner = np.zeros(len(surface.fine), np.int64)
    corner[surface.fine_of] = np.arange(len(surface.fine_of))
    samples = surface.vertices[corner[surface.visible][:: -(-len(outer) // _SAMPLES)]]
    centre, fine = np.median(outer.points, axis=0), cKDTree(outer.points)
    for normal in [np.array([1.0, 0, 0]), sideways, *principal_axes(outer.points, outer.areas)]:
        mirror, few = Mirror(normal, centre @ normal), samples[::4]
        for _ in range(6):
            mirror = _refit(mirror, few, outer.points[fine.query(mirror(few))[1]])
        # Only a plane that is right to within the clusters' spacing is worth the exact search.
        if np.quantile(fine.query(mirror(few))[0], SHARE) > np.sqrt(outer.areas.mean()):
            continue
        for limit in (2.5 * TOLERANCE, 1.5 * TOLERANCE, TOLERANCE):
            for _ in range(4):
                mirror = _refit(mirror, samples, surface.finder.project(mirror(samples)))
            if np.quantile(lengths(surface.finder.project(mirror(samples)) - mirror(samples)), SHARE) >= limit:
                break
        else:
            return _snap_to_vertices(mirror, samples, surface.vertices)
    return None


def _refit(mirror: Mirror, points: np.ndarray, images: np.ndarray) -> Mirror:
    """The plane that best takes points to their images, with no weight for those that have none."""
    residuals = np.linalg.norm(mirror(points) - images, axis=1)
    weights = 1 / (1 + (residuals / (2 * np.median(residuals) + 1e-12)) ** 4)
    centre = np.average(points + images, axis=0, weights=weights) / 2
    moments = ((points - centre).T * weights) @ (images - centre)
    normal = unit(np.linalg.eigh(moments + moments.T)[1][:, 0])
    return Mirror(normal, centre @ normal)


def _snap_to_vertices(mirror: Mirror, samples: np.ndarray, vertices: np.ndarray) -> Mirror:
    """A modeller's mirror takes vertices to vertices, which gives its plane exactly."""
    tree, exact = cKDTree(vertices, balanced_tree=False), mirror
    for _ in range(4):
        exact = _refit(exact, samples, vertices[tree.query(exact(samples))[1]])
    return exact if np.median(tree.query(exact(samples))[0]) < 1e-5 else mirror
