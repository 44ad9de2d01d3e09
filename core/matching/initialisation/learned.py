"""The network's guesses."""

from itertools import product

from ...analysis.descriptors import Descriptors
from ...analysis.shape import Shape
from .features import Initialisation

MOST = 3


def learned_guesses(source: Shape, target: Shape) -> list[Initialisation]:
    """Its descriptors, for the likeliest pairs of orientations."""
    pairs = sorted(product(source.readings, target.readings), key=lambda pair: -pair[0].support * pair[1].support)
    likeliest = pairs[0][0].support * pairs[0][1].support
    return [
        Initialisation(a.descriptors, b.descriptors, _bonus(a, b))
        for a, b in pairs[:MOST]
        if a.support * b.support > 0.15 * likeliest
    ]


def _bonus(source: Descriptors, target: Descriptors) -> float:
    """A shape that the network knows well is probably being matched with its own kind, even if that looks odd."""
    lesser, greater = sorted([source.certainty, target.certainty])
    return 0.05 * source.support * target.support + 0.5 * (greater - 0.85) + 0.2 * (lesser - 0.85)
