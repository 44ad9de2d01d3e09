"""A studio's meshes made ready for training: which are akin, and what is known of how they correspond."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..analysis.descriptors import closeup_shares
from ..analysis.network.model import Model
from ..analysis.proxy import COARSE_CLUSTERS
from ..analysis.shape import Shape, analyse, is_familiar
from ..analysis.shot_baseline import shot
from ..errors import MeshkinError
from ..geometry.isomorphism import have_same_order
from ..geometry.mesh import Mesh
from ..geometry.primitives import blend_matrix, unit, vertex_normals
from ..io.digest import digest
from ..runtime.backend import Backend
from .augmentation import as_example
from .pairwise import Specimen, Truth
from .rigged import Rigged
from .skinned import Skinned, extents, warp_by_bones

SHARED = 0.9  # of each mesh's weight must be on bones of the same names, for two rigs to be one
NEIGHBOURS = 8  # an unlabelled mesh is paired with so many of the likest, as distances only agree between like things
_FAR = 0.05  # at unit area: a cluster with nothing this near on the other shape has no true partner


class Rig(NamedTuple):
    names: list[str]
    skin: Skinned  # on the coarse clusters, as the fine ones would be too much to keep


@dataclass(frozen=True, eq=False)
class LibraryEntry:
    mesh: Mesh
    specimen: Specimen
    closeups: np.ndarray  # (clusters, close-ups)
    topology: int  # the first entry that has the same triangles
    keys: np.ndarray  # (clusters, 6): position and normal on that entry's mesh
    rig: Rig | None


class Library:
    """`labels` is "auto" to use shared topologies and rigs, "topology" or "rigs" for one of them, or "none"."""

    def __init__(self, model: Model, labels: str = "auto", baseline: bool = False) -> None:
        self.model, self.labels, self.baseline = model, labels, baseline
        self.entries: list[LibraryEntry] = []
        self.digests: list[str] = []
        self._topologies: dict[str, tuple[int, Mesh]] = {}

    def add(self, given: Mesh | Rigged) -> None:
        mesh = given.mesh if isinstance(given, Rigged) else given
        if not isinstance(mesh, Mesh):
            raise MeshkinError(f"Each mesh to train on must be a meshkin.Mesh or a meshkin.Rigged, not {given!r:.40}.")
        shape = analyse(mesh, self.model, Backend())
        # What the network does not know is taken to stand as the studio has placed it.
        example = as_example(shape.proxy, shape.descriptors.rotation if is_familiar(shape) else np.eye(3))
        example |= {"shot": shot(shape.proxy).astype(np.float16)} if self.baseline else {}
        index, first = self._topologies.setdefault(digest(mesh.triangles), (len(self.entries), mesh))
        if first is not mesh and not have_same_order(first, mesh):
            index, first = len(self.entries), mesh
        clusters = cluster_means(shape)
        keys = clusters @ np.hstack([first.vertices / first.size(), vertex_normals(first.vertices, first.triangles)])
        specimen = Specimen(example, shape.proxy.distances.astype(np.float16))
        rig = _rig(given, shape, clusters) if isinstance(given, Rigged) else None
        self.entries.append(
            LibraryEntry(mesh, specimen, closeup_shares(shape.descriptors, self.model), index, keys, rig)
        )
        self.digests.append(digest(mesh.vertices, mesh.triangles, *(rig.skin if rig else [])))

    def kin(self, index: int, among: Iterable[int]) -> list[int]:
        """The others whose true map to this one is known."""
        return [other for other in among if other != index and self._link(self.entries[other], self.entries[index])]

    def likest(self, index: int, among: Iterable[int]) -> list[int]:
        """By their spectra, which pose does not change."""
        others = [other for other in among if other != index]
        spectra = np.log([self.entries[one].specimen.example["eigenvalues"][1:20] + 1 for one in (index, *others)])
        return [others[rank] for rank in np.abs(spectra[1:] - spectra[0]).sum(axis=1).argsort()[:NEIGHBOURS]]

    def truth(self, source: int, target: int) -> Truth:
        """For two that are kin."""
        a, b = self.entries[source], self.entries[target]
        on_source, on_target = (
            _overlaid(a.rig, b.rig) if self._link(a, b) == "rigs" and a.rig and b.rig else (a.keys, b.keys)
        )
        scale = np.repeat([1, 0.02], 3)  # normals tell apart the two faces of something thin
        gaps, partners = cKDTree(on_source * scale).query(on_target * scale)
        clusters = np.flatnonzero(gaps <= max(_FAR, np.median(gaps)))
        return Truth(clusters, partners[clusters])

    def pair(self, source: int, target: int) -> tuple[Specimen, Specimen]:
        return self.entries[source].specimen, self.entries[target].specimen

    def _link(self, a: LibraryEntry, b: LibraryEntry) -> str | None:
        if self.labels in ("auto", "topology") and a.topology == b.topology:
            return "topology"
        if self.labels in ("auto", "rigs") and a.rig and b.rig:
            names = set(a.rig.names) & set(b.rig.names)
            held = (rig.skin.areas @ rig.skin.weights @ [name in names for name in rig.names] for rig in (a.rig, b.rig))
            return "rigs" if len(names) > 2 and min(held) > SHARED else None
        return None


def cluster_means(shape: Shape) -> sparse.csr_array:
    """(clusters, vertices): a cluster's mean of values on the mesh's vertices, however few of those it holds."""
    outer, coarse_of = shape.surface.outer, shape.proxy.coarse_of
    points = shape.surface.at_fine(np.arange(len(outer)), shape.mesh)
    shares = outer.areas / np.bincount(coarse_of, outer.areas)[coarse_of]
    from_vertices = points.blend(len(shape.mesh.vertices))
    return (blend_matrix(coarse_of[:, None], shares[:, None], COARSE_CLUSTERS).T @ from_vertices).tocsr()


def _rig(given: Rigged, shape: Shape, clusters: sparse.csr_array) -> Rig:
    weights = (clusters @ given.weights).toarray()
    used = np.flatnonzero(weights.any(axis=0))
    weights = weights[:, used] / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
    matrices, own = given.matrices[used], shape.proxy.coarse
    frames = unit(matrices[:, :3, :3].swapaxes(1, 2)).swapaxes(1, 2)
    skin = Skinned(
        clusters @ shape.points, own.normals, own.areas, weights, shape.surface.normalised(matrices[:, :3, 3]), frames
    )
    return Rig([given.bones[bone] for bone in used], skin)


def _overlaid(source: Rig, target: Rig) -> tuple[np.ndarray, np.ndarray]:
    """(clusters, 6) each: position and normal, with the target laid over the source."""
    names = sorted(set(source.names) & set(target.names))
    on_source, on_target = (_with_bones(rig, names) for rig in (source, target))
    lengths = np.full(len(names), 0.02)
    keys, normals = warp_by_bones(on_target, extents(on_target, lengths), on_source, extents(on_source, lengths))
    return np.hstack([on_source.points, unit(on_source.normals)]), np.hstack([keys, unit(normals)])


def _with_bones(rig: Rig, names: Sequence[str]) -> Skinned:
    bones, skin = [rig.names.index(name) for name in names], rig.skin
    weights = skin.weights[:, bones] / np.maximum(skin.weights[:, bones].sum(axis=1, keepdims=True), 1e-30)
    return skin._replace(weights=weights, heads=skin.heads[bones], frames=skin.frames[bones])
