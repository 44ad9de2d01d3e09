"""Fit the source's bones inside the target."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..correspondence import Correspondence
from ..geometry import applied, nearest_rotations, vertex_areas
from ..mesh import Mesh

_MOST_SAMPLES = 20_000
_HOLD = 0.02  # how firmly length and girth are held to one scale


@dataclass(frozen=True)
class Bones:
    heads: np.ndarray  # (bones, 3)
    tails: np.ndarray  # (bones, 3)
    z_axes: np.ndarray  # (bones, 3): these fix each bone's roll


def fit_bones(found: Correspondence, source: Mesh, target: Mesh, bones: Bones, weights: np.ndarray) -> Bones:
    """Move each joint as the ring of skin round it has moved. `weights` is (source vertices, bones)."""
    before, after, weights, mass = _skin_pairs(found, source, target, weights)
    thinnest, weighted = 0.01 * source.size(), np.count_nonzero(weights, axis=0) >= 4

    def moved(point: np.ndarray, bone: int) -> tuple[np.ndarray, np.ndarray]:
        """Where a point goes, and how it turns, with a bone's nearby skin; with any skin if the bone has none."""
        share = weights[:, bone] * mass if weighted[bone] else mass
        distance = np.linalg.norm(before - point, axis=1)
        order = distance.argsort()
        # The ring's radius: the distance within which a fifth of that skin lies.
        radius = distance[order][np.searchsorted(share[order].cumsum(), 0.2 * share.sum())] + thinnest
        share = share * np.exp(-((distance / radius) ** 2))
        share /= share.sum()
        old, new = before - share @ before, after - share @ after
        moments, spread = (new.T * share) @ old, (old.T * share) @ old
        turn, size = nearest_rotations(moments), np.trace(spread) + 1e-30
        # Length and girth scale apart. Only where the skin is too flat to say do they scale together.
        similar = turn * np.sqrt(share @ (new**2).sum(axis=1) / size)
        linear = (moments + _HOLD * size * similar) @ np.linalg.inv(spread + _HOLD * size * np.eye(3))
        return share @ after + linear @ (point - share @ before), turn

    def joint(point: np.ndarray, bone: int) -> np.ndarray:
        """Each bone that ends here has its own say, as the skin on the two sides of a bent joint turns differently."""
        ends = np.minimum(*(np.linalg.norm(end - point, axis=1) for end in (bones.heads, bones.tails)))
        meeting = np.flatnonzero((ends < 0.01 * thinnest) & weighted)
        return np.mean([moved(point, one)[0] for one in (meeting if len(meeting) else [bone])], axis=0)

    heads, tails = (
        np.array([joint(point, bone) for bone, point in enumerate(end)]) for end in (bones.heads, bones.tails)
    )
    turns = np.array([moved(middle, bone)[1] for bone, middle in enumerate((bones.heads + bones.tails) / 2)])
    return Bones(heads, tails, applied(turns, bones.z_axes))


def _skin_pairs(found: Correspondence, source: Mesh, target: Mesh, weights: np.ndarray) -> list[np.ndarray]:
    """Points on the source, the same points on the target, their bone weights, and how much each counts.

    Both meshes' vertices take part, so that a hoof that nothing was matched to still ends at the target's foot.
    """
    matched = found.carry(source.vertices)
    ours, theirs = (slice(None, None, -(-len(mesh.vertices) // _MOST_SAMPLES)) for mesh in (source, target))
    nearest = cKDTree(matched).query(source.vertices[ours])[1]
    source_mass, target_mass = (vertex_areas(m.vertices, m.triangles) / m.size() ** 2 for m in (source, target))
    forth = matched, target.vertices, found.carry(weights), target_mass * (found.confidence + 0.01)
    back = source.vertices[ours], target.vertices[nearest], weights[ours], 0.3 * source_mass[ours]
    return [np.concatenate([one[theirs], other]) for one, other in zip(forth, back, strict=True)]
