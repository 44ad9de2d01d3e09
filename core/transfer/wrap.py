"""The target in the source's shape."""

import numpy as np

from ..geometry.clusters import vertex_clusters
from ..geometry.primitives import areas, matvec, mean_by, onto_vertices, smoothstep
from ..geometry.rotations import nearest_rotations
from ..options.transfer import PartMode
from .inpainting import TRUSTED, Inpainting
from .loose_parts import LooseParts
from .pair import Pair

_SQUASHED = 0.05, 0.2  # of the usual area: a region that the source has no room for, such as the inside of a mouth


def wrapped_shape(pair: Pair, parts: LooseParts) -> tuple[np.ndarray, np.ndarray]:
    """Each target vertex on the source, and its frame (3, 3) on the way. What the source lacks keeps its own shape."""
    target, frames = pair.target, np.linalg.pinv(pair.frames)
    if pair.exact:
        return pair.points, frames
    here, triangles = target.mesh.vertices, target.parts.welded_triangles
    both = np.column_stack([areas(pair.points, triangles), areas(here, triangles)])
    new, old = vertex_clusters(here / target.size, triangles).blur(onto_vertices(both, triangles, len(here)), 2).T
    room = new / (old * new.sum() / old.sum() + 1e-300)
    trust = np.minimum(
        pair.found.confidence * 3, 1.01 * TRUSTED * smoothstep(room[target.parts.welded_index], *_SQUASHED)
    )
    points = Inpainting(target, trust).keeping_shape(pair.points, frames)

    # An eye or a brow that the source lacks moves with the skin, whole.
    frames = parts.followed(frames.reshape(-1, 9)).reshape(-1, 3, 3)
    points = parts.followed(points) + matvec(frames, here - parts.followed(here))
    if len(rigid := np.flatnonzero(parts.mode == PartMode.RIGID)):
        points[rigid] = _similar(target.parts.of_vertex[rigid], here[rigid], points[rigid], frames[rigid])
    return points, frames


def _similar(part: np.ndarray, before: np.ndarray, after: np.ndarray, frames: np.ndarray) -> np.ndarray:
    count = part.max() + 1
    start, end, linear = (
        mean_by(part, values, np.ones(len(part)), count)[part] for values in (before, after, frames.reshape(-1, 9))
    )
    linear = linear.reshape(-1, 3, 3)
    scales = (
        np.linalg.norm(linear, axis=(1, 2), keepdims=True) / np.sqrt(3) * np.sign(np.linalg.det(linear))[:, None, None]
    )
    return end + matvec(scales * nearest_rotations(linear / scales), before - start)
