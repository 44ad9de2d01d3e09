"""Find the characters in a mesh. Geometry proposes pieces, and the network says which are whole characters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import MeshkinError
from ..geometry.mesh import Mesh
from ..geometry.parts import Parts
from ..io.digest import digest
from ..runtime.backend import Backend
from .cache import ShapeCache
from .network.model import shipped_model
from .pieces import Half, possible_base, possible_half
from .shape import Shape, is_familiar

BASE, NO_CHARACTER = 0, -1  # the labels of what is no character's
ALIKE = 0.9  # the cosine between two descriptors of one place on a body
WHOLE = 0.75  # of a template's places. Whole characters have over 0.85, half of one about 0.6, and things under 0.3.
LOSS = 0.1  # of those places: a character that loses more without its base was standing on its own legs
MOST_LOOKS = 12  # by the network, at half a second each. That is enough to find several characters in a crowd.


def label_characters(mesh: Mesh, other: Mesh, cache: ShapeCache) -> np.ndarray:
    """(vertices,) the number of each one's character, from 1, or else `BASE` or `NO_CHARACTER`.

    A character is a whole biped or beast, or the same part of one as the `other` mesh, such as a head. Where there
    are not several, all but the base is the one character, whatever it is.
    """

    def find_labels() -> np.ndarray:
        light = cache.decimate(mesh)
        search, labels = _Search(light.mesh, other, cache), np.ones(len(light.mesh.vertices), np.int8)
        if found := search.within(np.arange(len(light.mesh.triangles)), must_be_whole=False):
            labels[:] = NO_CHARACTER
            for label, faces in enumerate([found.base, *found.characters], BASE):
                labels[light.mesh.triangles[faces]] = label
        return labels[light.cluster_of]

    return cache.remember(cache.characters, digest(mesh.vertices, mesh.triangles, other.vertices), find_labels)


@dataclass(frozen=True)
class _Contents:
    """Each is a list of the mesh's triangles."""

    characters: list[np.ndarray]
    base: np.ndarray


@dataclass(frozen=True)
class _Look:
    """What the network makes of a piece on its own."""

    coverage: float  # of a body
    is_character: bool


class _Search:
    def __init__(self, mesh: Mesh, other: Mesh, cache: ShapeCache) -> None:
        self.mesh, self.other, self.cache, self.parts = mesh, other, cache, Parts(mesh).of_triangle
        self.looks: dict[bytes, _Look] = {}

    def within(self, faces: np.ndarray, must_be_whole: bool = True, divides: bool = True) -> _Contents | None:
        """What these triangles hold. It is None for no character, and for just one unless that `must_be_whole`."""
        if len(self.looks) >= MOST_LOOKS:
            return None
        piece, parts = self._piece(faces), self.parts[faces]
        base = possible_base(piece, parts)
        if base is not None and (found := self.within(faces[~base], divides=divides)):
            is_several = len(found.characters) > 1
            if is_several or self._look(found.characters[0]).coverage > self._look(faces).coverage - LOSS:
                return _Contents(found.characters, np.append(found.base, faces[base]))
        if divides and (half := possible_half(piece, parts)) and (found := self._divide(faces, half)):
            return found
        return _Contents([faces], faces[:0]) if must_be_whole and self._look(faces).is_character else None

    def _divide(self, faces: np.ndarray, half: Half) -> _Contents | None:
        """Halves that touch are not divided again, or every character of many parts would be taken to bits."""
        small = self.within(faces[half.faces], divides=half.is_clear)
        if not (small or half.is_clear):
            return None
        large = self.within(faces[~half.faces], must_be_whole=small is not None, divides=half.is_clear)
        if small and large:
            return _Contents(small.characters + large.characters, np.append(small.base, large.base))
        if (found := small or large) and len(found.characters) > 1:
            return found
        # The other half is a prop of the one character.
        return _Contents([np.setdiff1d(faces, found.base)], found.base) if found and len(found.base) else None

    def _piece(self, faces: np.ndarray) -> Mesh:
        used, corners = np.unique(self.mesh.triangles[faces], return_inverse=True)
        return Mesh(self.mesh.vertices[used], corners.reshape(-1, 3))

    def _look(self, faces: np.ndarray) -> _Look:
        if (key := faces.tobytes()) not in self.looks:
            self.looks[key] = _Look(0, False)
            if shape := _try_analysing(self._piece(faces), ShapeCache()):
                coverage = _body_coverage(shape)
                self.looks[key] = _Look(coverage, coverage > WHOLE or self._is_like_the_other(shape))
        return self.looks[key]

    def _is_like_the_other(self, shape: Shape) -> bool:
        other = self._other_part
        return other is not None and bool(_covered(other.descriptors.values, shape).mean() > WHOLE)

    @cached_property
    def _other_part(self) -> Shape | None:
        """The other mesh, if it is one part of a body and this is no body.

        A pair of gloves is no template for one glove, and a body's own head is no second character.
        """
        other = self.cache.decimate(self.other).mesh
        shape = None if possible_half(other, Parts(other).of_triangle) else _try_analysing(other, self.cache)
        if not shape or not is_familiar(shape) or _body_coverage(shape) > WHOLE:
            return None
        own = _try_analysing(self.mesh, self.cache)
        return None if own and _body_coverage(own) > WHOLE else shape


def _body_coverage(shape: Shape) -> float:
    """The share of the biped's area, or of the beast's, that it has a place for."""
    covered, areas = _covered(shape.model.weights["anchors"], shape), np.exp(shape.model.weights["anchors.log_area"])
    return float(np.average(covered.reshape(2, -1), axis=1, weights=areas.reshape(2, -1)).max())


def _covered(places: np.ndarray, shape: Shape) -> np.ndarray:
    """(places,) whether the shape has a cluster like each of these descriptors."""
    return (places @ shape.descriptors.values.T).max(axis=1) > ALIKE


def _try_analysing(mesh: Mesh, cache: ShapeCache) -> Shape | None:
    """None if it shows too little surface to be analysed."""
    try:
        return cache.analyse(mesh, shipped_model(), Backend())
    except MeshkinError:
        return None
