"""The target in the source's shape."""

import numpy as np

from ..geometry.clusters import vertex_clusters
from ..geometry.primitives import areas, matvec, mean_by, onto_vertices, smoothstep
from ..geometry.rotations import nearest_rotations
from ..options.transfer import PartMode
from .inpainting import TRUSTED, Inpainting
from .loose_parts import LooseParts
from .pair import MatchedPair

_SQUASHED = 0.05, 0.2  # of the usual area: a region that the source has no room for, such as the inside of a mouth
_CONFIDENCE_GAIN = 3  # less is inpainted than for other data, as inpainted positions leave the source's surface
_JUST_TRUSTED = 1.01 * TRUSTED


def wrap_target(pair: MatchedPair, parts: LooseParts) -> tuple[np.ndarray, np.ndarray]:
    """Each target vertex on the source, and its frame (3, 3) on the way. What the source lacks keeps its own shape."""
    target, frames = pair.target, np.linalg.pinv(pair.frames)
    if pair.exact:
        return pair.points, frames
    has_room = smoothstep(_area_ratios(pair), *_SQUASHED)
    confidence = np.minimum(pair.match.confidence * _CONFIDENCE_GAIN, _JUST_TRUSTED * has_room)
    points = Inpainting(target, confidence).inpaint_positions(pair.points, frames)

    # An eye or a brow that the source lacks moves with the body, whole.
    rest = target.mesh.vertices
    frames = parts.follow_body(frames.reshape(-1, 9)).reshape(-1, 3, 3)
    points = parts.follow_body(points) + matvec(frames, rest - parts.follow_body(rest))
    rigid = np.flatnonzero(parts.mode == PartMode.RIGID)
    if len(rigid):
        points[rigid] = _move_by_similarity(target.parts.of_vertex[rigid], rest[rigid], points[rigid], frames[rigid])
    return points, frames


def _area_ratios(pair: MatchedPair) -> np.ndarray:
    """(target vertices,) the area round each on the source against that on the target; 1 for the mesh as a whole."""
    target = pair.target
    rest, triangles = target.mesh.vertices, target.parts.welded_triangles
    both = onto_vertices(np.column_stack([areas(pair.points, triangles), areas(rest, triangles)]), triangles, len(rest))
    on_source, on_target = vertex_clusters(rest / target.size, triangles).blur(both, 2).T
    ratios = on_source / (on_target * on_source.sum() / on_target.sum() + 1e-300)
    return ratios[target.parts.welded_index]


def _move_by_similarity(part: np.ndarray, before: np.ndarray, after: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """(n, 3): each part moved to its middle `after`, by the scaled rotation that is nearest to its mean frame."""

    def mean(values: np.ndarray) -> np.ndarray:
        return mean_by(part, values, np.ones(len(part)), part.max() + 1)[part]

    linear = mean(frames.reshape(-1, 9)).reshape(-1, 3, 3)
    handedness = np.sign(np.linalg.det(linear))[:, None, None]
    scales = np.linalg.norm(linear, axis=(1, 2), keepdims=True) / np.sqrt(3) * handedness
    return mean(after) + matvec(scales * nearest_rotations(linear / scales), before - mean(before))
