"""Match one character with one character, and say what that has left out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...analysis.characters import BASE
from ...geometry.mesh import Mesh
from ...geometry.primitives import vertex_areas
from ..correspondence import Correspondence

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

    mesh: Mesh
    labels: np.ndarray  # from `survey`
    excluded: np.ndarray  # by the user
    clicked: np.ndarray  # the vertices that have landmarks

    def pieces(self) -> list[int]:
        """The base and the characters that the user has left in."""
        labels = np.unique(self.labels[self.labels >= BASE])
        return [int(label) for label in labels if self.excluded[self.labels == label].mean() < 0.5]

    def characters(self) -> list[int]:
        return [label for label in self.pieces() if label != BASE]

    def left_out(self) -> np.ndarray:
        """(vertices,) all but the character with the most vertices, or but the pieces that have landmarks."""
        if not (characters := self.characters()):
            return self.excluded
        kept = set(self.labels[self.clicked])
        if kept.isdisjoint(characters):
            kept.add(max(characters, key=lambda label: np.count_nonzero(self.labels == label)))
        return self.excluded | ~np.isin(self.labels, list(kept))


def focused(
    source: Contents, target: Contents, match_without: Callable[[np.ndarray, np.ndarray], Correspondence]
) -> Correspondence:
    """`match_without` takes the vertices to leave out of the source and of the target."""
    sides = {"target": target, "source": source}
    cause = next((_SEVERAL.format(name) for name, side in sides.items() if len(side.characters()) > 1), "")
    if len(source.pieces()) == len(target.pieces()) > 1:  # such as a statue and its retopology
        found = match_without(source.excluded, target.excluded)
        if found.exact:
            return found
        if not found.doubtful and _pairs_off(found, source, target):
            return found.doubted(cause)
    return match_without(source.left_out(), target.left_out()).doubted(cause or _ON_A_BASE * (BASE in target.pieces()))


def _pairs_off(found: Correspondence, source: Contents, target: Contents) -> bool:
    """Whether the base lands on the base, and each character on one of its own."""
    landed, areas = source.labels[found.nearest_vertices()], vertex_areas(target.mesh.vertices, target.mesh.triangles)
    counterparts = set()
    for label in target.pieces():
        rows = (target.labels == label) & ~target.excluded
        shares = {other: np.average(landed[rows] == other, weights=areas[rows] + 1e-30) for other in source.pieces()}
        counterparts |= {other for other in shares if shares[other] > AGREED and (other == BASE) == (label == BASE)}
    return len(counterparts) == len(target.pieces())
