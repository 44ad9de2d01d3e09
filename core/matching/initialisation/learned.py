"""Start from the network's descriptors."""

from itertools import product

from ...analysis.descriptors import Descriptors
from ...analysis.shape import Shape
from .features import Initialisation

MOST = 3
LEAST_SUPPORT = 0.15  # of the likeliest pair of orientations'


def learned_initialisations(source: Shape, target: Shape) -> list[Initialisation]:
    """One for each of the likeliest pairs of orientations."""
    pairs = sorted(product(source.orientations, target.orientations), key=_support, reverse=True)
    return [
        Initialisation(pair[0].values, pair[1].values)
        for pair in pairs[:MOST]
        if _support(pair) > LEAST_SUPPORT * _support(pairs[0])
    ]


def _support(pair: tuple[Descriptors, Descriptors]) -> float:
    return pair[0].support * pair[1].support
