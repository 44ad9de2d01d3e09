"""How the skin of each bone has moved from the source to the target."""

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

_HOLD = 0.02  # how firmly length and girth are held to one scale
_BACK = 0.3  # the say of the source's own vertices


def characters_only(
    found: Correspondence, source: Mesh, target: Mesh, weights: sparse.csr_array
) -> tuple[Correspondence, Mesh, Mesh, sparse.csr_array]:
    """Without the bases, which are not where the floor is, and the characters that the match has left out."""
    source_labels, target_labels = (
        label_characters(source, target, SHARED_CACHE),
        label_characters(target, source, SHARED_CACHE),
    )
    if (source_labels == 1).all() and (target_labels == 1).all():
        return found, source, target, weights
    is_matched = (found.confidence > 0) & (target_labels > BASE)
    on_source = (source_labels > BASE) & np.isin(source_labels, source_labels[found.corners[is_matched]])
    on_target = np.isin(target_labels, target_labels[is_matched]) & on_source[found.corners].all(axis=1)
    if not on_target[target.triangles].all(axis=1).any():  # all has landed on the base, in a map made with it
        return found, source, target, weights
    found = found.of_vertices(np.flatnonzero(on_target))
    found = replace(found, corners=(on_source.cumsum() - 1)[found.corners], source_vertex_count=on_source.sum())
    return found, _only(source, on_source), _only(target, on_target), weights[np.flatnonzero(on_source)]


def _only(mesh: Mesh, kept: np.ndarray) -> Mesh:
    triangles = mesh.triangles[kept[mesh.triangles].all(axis=1)]
    return Mesh(mesh.vertices[kept], (kept.cumsum() - 1)[triangles], mesh.name)


class Skin:
    """Points on the source, the same points on the target, and each bone's share in them.

    Both meshes' vertices take part, so that a hoof that nothing was matched to still ends at the target's foot.
    """

    def __init__(self, found: Correspondence, source: Mesh, target: Mesh, weights: sparse.csr_array) -> None:
        matched = found.carry(source.vertices)
        nearest = cKDTree(matched, balanced_tree=False).query(source.vertices)[1]
        ours, theirs = (vertex_areas(mesh.vertices, mesh.triangles) / mesh.size() ** 2 for mesh in (source, target))
        self.before = np.vstack([matched, source.vertices])
        self.after = np.vstack([target.vertices, target.vertices[nearest]])
        self.weights = found.blend() @ weights
        mass = np.append(theirs * (found.confidence + 0.01), _BACK * ours) + 1e-30
        self.shares = sparse.csc_array(sparse.diags_array(mass) @ sparse.vstack([self.weights, weights]))
        # Automatic weights leave traces on roots and poles, which say nothing of where those are.
        self.weighted = np.bincount(weights.indices[weights.data > 0.3], minlength=weights.shape[1]) >= 3
        self.sizes = source.size(), target.size()
        self.thinnest = 0.01 * self.sizes[0]

    def of(self, bone: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A bone's points before and after, and their shares."""
        span = slice(*self.shares.indptr[bone : bone + 2])
        rows = self.shares.indices[span]
        return self.before[rows], self.after[rows], self.shares.data[span] / self.shares.data[span].sum()

    def radius(self, bone: int) -> float:
        before, _, share = self.of(bone)
        return float(np.sqrt(share @ ((before - share @ before) ** 2).sum(axis=1)))

    def turn(self, bone: int, usual: np.ndarray, hold: float) -> np.ndarray:
        """The rotation of a bone's skin, drawn towards a usual one where the skin says little."""
        before, after, share = self.of(bone)
        old, new = before - share @ before, after - share @ after
        held = hold * self.radius(bone) * self.thinnest * self._scale(old, new, share) + 1e-30
        return nearest_rotations((new.T * share) @ old + held * usual)

    def misfit(self, bone: int) -> float:
        """How far a bone's skin is from a turned and scaled copy of the source's, against its radius."""
        before, after, share = self.of(bone)
        old, new = before - share @ before, after - share @ after
        copy = self._scale(old, new, share) * old @ nearest_rotations((new.T * share) @ old).T
        return self._scale(new, new - copy, share)

    def moved(self, point: np.ndarray, bone: int) -> np.ndarray:
        """Where a point goes with the ring of a bone's skin that is round it."""
        before, after, share = self.of(bone)
        distance = np.linalg.norm(before - point, axis=1)
        order = distance.argsort()
        # The ring's radius: the distance within which a fifth of that skin lies.
        radius = distance[order][np.searchsorted(share[order].cumsum(), 0.2)] + self.thinnest
        share = share * np.exp(-((distance / radius) ** 2))
        share /= share.sum()
        old, new = before - share @ before, after - share @ after
        moments, spread = (new.T * share) @ old, (old.T * share) @ old
        # Length and girth scale apart. Only where the skin is too flat to say do they scale together.
        similar, hold = nearest_rotations(moments) * self._scale(old, new, share), _HOLD * np.trace(spread) + 1e-30
        linear = (moments + hold * similar) @ np.linalg.inv(spread + hold * np.eye(3))
        return share @ after + linear @ (point - share @ before)

    @staticmethod
    def _scale(old: np.ndarray, new: np.ndarray, share: np.ndarray) -> float:
        return float(np.sqrt((share @ (new**2).sum(axis=1) + 1e-30) / (share @ (old**2).sum(axis=1) + 1e-30)))
