"""Fit the source's bones inside the target."""

from dataclasses import dataclass

import numpy as np

from ..correspondence import Correspondence
from ..geometry import areas, nearest_rotations, onto_vertices
from ..mesh import Mesh

_MOST_SAMPLES = 20_000


@dataclass(frozen=True)
class Bones:
    heads: np.ndarray  # (bones, 3)
    tails: np.ndarray  # (bones, 3)
    z_axes: np.ndarray  # (bones, 3): these fix each bone's roll


def fit_bones(found: Correspondence, source: Mesh, target: Mesh, bones: Bones, weights: np.ndarray) -> Bones:
    """Move each joint as the ring of skin round it has moved. `weights` is (target vertices, bones)."""
    every = slice(None, None, -(-len(target.vertices) // _MOST_SAMPLES))
    before, after, weights = found.carry(source.vertices)[every], target.vertices[every], weights[every]
    area = onto_vertices(areas(target.vertices, target.triangles), target.triangles, len(target.vertices))
    mass = (area * (found.confidence + 0.01))[every]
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
        turn = nearest_rotations((new.T * share) @ old)
        scale = np.sqrt(share @ (new**2).sum(axis=1) / (share @ (old**2).sum(axis=1) + 1e-30))
        return share @ after + scale * turn @ (point - share @ before), turn

    def joint(point: np.ndarray, bone: int) -> np.ndarray:
        """Each bone that ends here has its own say, as the skin on the two sides of a bent joint turns differently."""
        ends = np.minimum(*(np.linalg.norm(end - point, axis=1) for end in (bones.heads, bones.tails)))
        meeting = np.flatnonzero((ends < 0.01 * thinnest) & weighted)
        return np.mean([moved(point, one)[0] for one in (meeting if len(meeting) else [bone])], axis=0)

    heads, tails = (
        np.array([joint(point, bone) for bone, point in enumerate(end)]) for end in (bones.heads, bones.tails)
    )
    turns = np.array([moved(middle, bone)[1] for bone, middle in enumerate((bones.heads + bones.tails) / 2)])
    return Bones(heads, tails, np.einsum("bij,bj->bi", turns, bones.z_axes))
