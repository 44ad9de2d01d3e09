"""Find the characters in a mesh. Geometry proposes pieces, and the network says which are whole characters."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..backend import Backend
from ..errors import MeshkinError
from ..fmnet.model import shipped_model
from ..mesh import Mesh
from ..shelf import Shelf, digest
from .pieces import face_parts, possible_base, possible_half

BASE, STRAY = 0, -1  # the labels of what is no character's
ALIKE = 0.9  # the cosine between two descriptors of one place on a body
WHOLE = 0.75  # of a template's places. Whole characters have over 0.85, half of one about 0.6, and things under 0.3.
LOSS = 0.1  # of those places: a character that loses more with its base was standing on its own legs
MOST_LOOKS = 12  # by the network, at half a second each. That is enough to find several characters in a crowd.


def survey(mesh: Mesh, other: Mesh, shelf: Shelf) -> np.ndarray:
    """(vertices,) the number of each one's character, from 1, or else `BASE` or `STRAY`.

    A character is a whole biped or beast, or is like all of the `other` mesh, as one head is like another. Where there
    are not several, all but the base is the one character, whatever it is.
    """

    def labelled() -> np.ndarray:
        light = shelf.reduce(mesh)
        search, labels = _Search(light.mesh, other, shelf), np.ones(len(light.mesh.vertices), np.int8)
        if found := search.within(np.arange(len(light.mesh.triangles)), must_be_whole=False):
            labels[:] = STRAY
            for label, faces in enumerate([found.base, *found.characters], BASE):
                labels[light.mesh.triangles[faces]] = label
        return labels[light.cluster_of]

    return shelf.kept(shelf.surveys, digest(mesh.vertices, mesh.triangles, other.vertices), labelled)


@dataclass(frozen=True)
class _Contents:
    """Each is a list of the mesh's triangles."""

    characters: list[np.ndarray]
    base: np.ndarray


class _Search:
    def __init__(self, mesh: Mesh, other: Mesh, shelf: Shelf) -> None:
        self.mesh, self.other, self.shelf, self.parts = mesh, other, shelf, face_parts(mesh)
        self.coverages: dict[bytes, float] = {}

    def within(self, faces: np.ndarray, must_be_whole: bool = True) -> _Contents | None:
        """What these triangles hold. It is None for no character, and for just one unless that `must_be_whole`."""
        if len(self.coverages) >= MOST_LOOKS:
            return None
        piece, parts = self._piece(faces), self.parts[faces]
        if (base := possible_base(piece, parts)) is not None and (found := self.within(faces[~base])):
            is_several = len(found.characters) > 1
            if is_several or self._coverage(found.characters[0]) > self._coverage(faces) - LOSS:
                return _Contents(found.characters, np.append(found.base, faces[base]))
        if (half := possible_half(piece, parts)) is not None:
            small = self.within(faces[half])
            large = self.within(faces[~half], must_be_whole=small is not None)
            if small and large:
                return _Contents(small.characters + large.characters, np.append(small.base, large.base))
            if (found := small or large) and len(found.characters) > 1:
                return found
            if found and len(found.base):  # and the other half is its prop
                return _Contents([np.setdiff1d(faces, found.base)], found.base)
        return _Contents([faces], faces[:0]) if must_be_whole and self._coverage(faces) > WHOLE else None

    def _piece(self, faces: np.ndarray) -> Mesh:
        used, corners = np.unique(self.mesh.triangles[faces], return_inverse=True)
        return Mesh(self.mesh.vertices[used], corners.reshape(-1, 3))

    def _coverage(self, faces: np.ndarray) -> float:
        """The largest share of any template's area that the piece has a place for."""
        if (key := faces.tobytes()) not in self.coverages:
            descriptors = _described(self._piece(faces), Shelf())
            self.coverages[key] = max(
                float(np.average((places @ descriptors.T).max(axis=1) > ALIKE, weights=areas))
                for places, areas in self._templates()
            )
        return self.coverages[key]

    def _templates(self) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        """The descriptors of each one's places, and their areas."""
        weights = shipped_model().weights
        yield from zip(np.split(weights["anchors"], 2), np.split(np.exp(weights["anchors.log_area"]), 2), strict=True)
        if self._other_descriptors is not None:
            yield self._other_descriptors, None

    @cached_property
    def _other_descriptors(self) -> np.ndarray | None:
        """None if it may be in pieces too: a pair of gloves is no template for one glove."""
        other = self.shelf.reduce(self.other).mesh
        return _described(other, self.shelf) if possible_half(other, face_parts(other)) is None else None


def _described(mesh: Mesh, shelf: Shelf) -> np.ndarray:
    """(cells, d) descriptors. They are like nothing if the mesh shows too little surface to be read."""
    try:
        return shelf.prepare(mesh, shipped_model(), Backend()).readings[0].descriptors
    except MeshkinError:
        return np.zeros_like(shipped_model().weights["anchors"][:1])
