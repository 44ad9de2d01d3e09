"""How far each part of a match can be trusted."""

import numpy as np
from scipy.spatial import cKDTree

from ..coarse import CellMatch
from ..geometry import applied
from ..shape import Shape
from .wrap import Wrap

# How much of each sign of trouble costs a factor of e in confidence.
UNLIKE = 0.2  # squared distance between the descriptors of a node and of the place where it lands
STRAIN = 1.0  # bending energy, against the edges' squared lengths
DRIFT = 0.06  # distance, at unit area, from where the filter put the node's cell
STRANGENESS = 0.17  # difference in the network's certainty about the two shapes: it knows one and not the other


def node_confidence(source: Shape, target: Shape, cells: CellMatch, wrap: Wrap) -> np.ndarray:
    """(skin nodes,) 0 to 1."""
    skin = target.surface.skin
    under = cKDTree(source.surface.skin.points).query(wrap.positions)[1]
    unlike = ((source.on_nodes(cells.source_features)[under] - target.on_nodes(cells.target_features)) ** 2).sum(axis=1)
    strangeness = source.readings[0].certainty - target.readings[0].certainty
    doubt = (
        unlike / UNLIKE + _strain(target, wrap) / STRAIN + (wrap.drift / DRIFT) ** 2 + (strangeness / STRANGENESS) ** 4
    )
    return wrap.presence * np.exp(-skin.blurred(doubt, 6))


def _strain(target: Shape, wrap: Wrap) -> np.ndarray:
    skin = target.surface.skin
    first, second = skin.edges.T
    expected = applied(wrap.linear[first], skin.points[first] - skin.points[second])
    found = wrap.positions[first] - wrap.positions[second]
    misfit, length = (
        np.bincount(skin.edges.ravel(), np.repeat((vectors**2).sum(axis=1), 2), len(skin))
        for vectors in (found - expected, np.hstack([found, expected]))
    )
    return misfit / (length + 1e-30)
