"""How far each part of a match can be trusted."""

import numpy as np
from scipy.spatial import cKDTree

from ..coarse import CellMatch
from ..shape import Shape
from .wrap import Wrap


def signs(source: Shape, target: Shape, cells: CellMatch, wrap: Wrap) -> dict[str, np.ndarray]:
    skin = target.surface.skin
    gap, under = cKDTree(source.surface.skin.points).query(wrap.positions)
    unlike = ((source.on_nodes(cells.source_features)[under] - target.on_nodes(cells.target_features)) ** 2).sum(axis=1)
    first, second = skin.edges.T
    spans = skin.points[first] - skin.points[second]
    expected = np.einsum("eij,ej->ei", wrap.linear[first], spans)
    found = wrap.positions[first] - wrap.positions[second]
    misfit, length = (
        np.bincount(skin.edges.ravel(), np.repeat((vectors**2).sum(axis=1), 2), len(skin))
        for vectors in (found - expected, np.hstack([found, expected]))
    )
    return {"unlike": unlike, "strain": misfit / (length + 1e-30), "gap": gap}


def node_confidence(source: Shape, target: Shape, cells: CellMatch, wrap: Wrap) -> np.ndarray:
    """(skin nodes,) 0 to 1."""
    s = signs(source, target, cells, wrap)
    doubt = s["unlike"] + 2 * s["strain"] + (s["gap"] / 0.05) ** 2
    return wrap.presence * np.exp(-target.surface.skin.blurred(doubt, 6))
