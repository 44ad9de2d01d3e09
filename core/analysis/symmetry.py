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
    skin = surface.skin
    corner = np.zeros(len(surface.nodes), np.int64)
    corner[surface.node_of] = np.arange(len(surface.node_of))
    samples = surface.vertices[corner[surface.visible][:: -(-len(skin) // _SAMPLES)]]
    centre, nodes = np.median(skin.points, axis=0), cKDTree(skin.points)
    for normal in [np.array([1.0, 0, 0]), sideways, *principal_axes(skin.points, skin.areas)]:
        mirror, few = Mirror(normal, centre @ normal), samples[::4]
        for _ in range(6):
            mirror = _refitted(mirror, few, skin.points[nodes.query(mirror(few))[1]])
        # Nodes are a spacing apart. Only a plane that is right to within that is worth the exact search.
        if np.quantile(nodes.query(mirror(few))[0], SHARE) > np.sqrt(skin.areas.mean()):
            continue
        for limit in (2.5 * TOLERANCE, 1.5 * TOLERANCE, TOLERANCE):
            for _ in range(4):
                mirror = _refitted(mirror, samples, surface.finder.project(mirror(samples)))
            if np.quantile(lengths(surface.finder.project(mirror(samples)) - mirror(samples)), SHARE) >= limit:
                break
        else:
            return _snapped(mirror, samples, surface.vertices)
    return None


def _refitted(mirror: Mirror, points: np.ndarray, images: np.ndarray) -> Mirror:
    """The plane that best takes points to their images, with no say for those that have none."""
    misses = np.linalg.norm(mirror(points) - images, axis=1)
    weights = 1 / (1 + (misses / (2 * np.median(misses) + 1e-12)) ** 4)
    centre = np.average(points + images, axis=0, weights=weights) / 2
    moments = ((points - centre).T * weights) @ (images - centre)
    normal = unit(np.linalg.eigh(moments + moments.T)[1][:, 0])
    return Mirror(normal, centre @ normal)


def _snapped(mirror: Mirror, samples: np.ndarray, vertices: np.ndarray) -> Mirror:
    """A modeller's mirror takes vertices to vertices, which gives its plane exactly."""
    tree, exact = cKDTree(vertices, balanced_tree=False), mirror
    for _ in range(4):
        exact = _refitted(exact, samples, vertices[tree.query(exact(samples))[1]])
    return exact if np.median(tree.query(exact(samples))[0]) < 1e-5 else mirror
