"""The network's guesses."""

from itertools import product

from ..fmnet.readings import Reading
from ..shape import Shape
from .guess import Guess

MOST = 3
# The network's certainty is usually over this on the kinds of shape that it learned, and under 0.85 on others.
FAMILIAR = 0.9


def is_familiar(shape: Shape) -> bool:
    return shape.readings[0].certainty >= FAMILIAR


def learned_guesses(source: Shape, target: Shape) -> list[Guess]:
    """Its descriptors, for the likeliest pairs of orientations."""
    pairs = sorted(product(source.readings, target.readings), key=lambda pair: -pair[0].support * pair[1].support)
    likeliest = pairs[0][0].support * pairs[0][1].support
    return [
        Guess(a.descriptors, b.descriptors, _bonus(a, b))
        for a, b in pairs[:MOST]
        if a.support * b.support > 0.15 * likeliest
    ]


def _bonus(source: Reading, target: Reading) -> float:
    """A shape that the network knows well is probably being matched with its own kind, even if that looks odd."""
    lesser, greater = sorted([source.certainty, target.certainty])
    return 0.05 * source.support * target.support + 0.5 * (greater - 0.85) + 0.2 * (lesser - 0.85)
