"""Match one character with one character, and say what that has left out."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...analysis.characters import BASE
from ...geometry.primitives import vertex_areas
from ..correspondence import Correspondence
from ..exclusion import MaskedMesh

AGREED = 0.95  # the share of a base or a character that must land on its counterpart
_SEVERAL = (
    "the {0} seems to hold more than one character. Pick one: name only its objects (--{0}-object), "
    "or mark the others Exclude"
)
_ON_A_BASE = (
    "the target seems to stand on a base, which would move with its feet. Delete the base, "
    "or name only the character's objects (--target-object)"
)


@dataclass(frozen=True)
class Contents:
    """A mesh, and what is known of each of its vertices."""

    masked: MaskedMesh  # by the user
    labels: np.ndarray  # from `label_characters`
    clicked: np.ndarray  # the vertices that have landmarks

    def pieces(self) -> list[int]:
        """The base and the characters that the user has left in."""
        labels = np.unique(self.labels[self.labels >= BASE])
        return [int(label) for label in labels if self.masked.excluded[self.labels == label].mean() < 0.5]

    def characters(self) -> list[int]:
        return [label for label in self.pieces() if label != BASE]

    def one_character(self) -> MaskedMesh:
        """Only the character with the most vertices, or the pieces that have landmarks."""
        if not (characters := self.characters()):
            return self.masked
        kept = set(self.labels[self.clicked])
        if kept.isdisjoint(characters):
            kept.add(max(characters, key=lambda label: np.count_nonzero(self.labels == label)))
        return replace(self.masked, excluded=self.masked.excluded | ~np.isin(self.labels, list(kept)))


def match_one_character_each(
    source: Contents, target: Contents, match: Callable[[MaskedMesh, MaskedMesh], Correspondence]
) -> Correspondence:
    sides = {"target": target, "source": source}
    cause = next((_SEVERAL.format(name) for name, side in sides.items() if len(side.characters()) > 1), "")
    if len(source.pieces()) == len(target.pieces()) > 1:  # such as a statue and its retopology
        found = match(source.masked, target.masked)
        if found.exact:
            return found
        if not found.doubtful and _pairs_off(found, source, target):
            return found.doubted(cause)
    if not cause and BASE in target.pieces():
        cause = _ON_A_BASE
    return match(source.one_character(), target.one_character()).doubted(cause)


def _pairs_off(found: Correspondence, source: Contents, target: Contents) -> bool:
    """Whether the base lands on the base, and each character on one of its own."""
    landed, mesh = source.labels[found.nearest_vertices()], target.masked.mesh
    areas = vertex_areas(mesh.vertices, mesh.triangles)
    counterparts = set()
    for label in target.pieces():
        rows = (target.labels == label) & ~target.masked.excluded
        shares = {other: np.average(landed[rows] == other, weights=areas[rows] + 1e-30) for other in source.pieces()}
        counterparts |= {other for other in shares if shares[other] > AGREED and (other == BASE) == (label == BASE)}
    return len(counterparts) == len(target.pieces())
