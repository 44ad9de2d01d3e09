"""Spread anchors over the templates, closer together on the head and hands."""

from collections.abc import Iterable

import numpy as np
import torch
from scipy.spatial import cKDTree

from ...core.learning.atlas import Atlas
from ...core.mesh import Mesh
from ...core.surface.prepare import prepare_surface
from ...core.surface.proxy import farthest_points
from .figure import Figure
from .skeleton import Plan, bones

ANCHORS = 1536


def make_atlas(templates: Iterable[Figure]) -> Atlas:
    labels, areas, parts = (
        torch.tensor(np.stack(rows)).float() for rows in zip(*map(_anchors, templates), strict=True)
    )
    return Atlas(labels, areas, parts)


def _anchors(template: Figure) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    surface = prepare_surface(Mesh(template.vertices, template.triangles))
    seen = np.flatnonzero(surface.visible[surface.node_of_mesh])
    labels = template.labels[seen]
    places = labels * [1, 1, 1, 0.004, 0.004, 0.004]
    zoom = 1 + (template.on(bones("head", "hand"))[seen, None] > 0.5) * (
        1.4 if template.skeleton.plan == Plan.BIPED else 0.4
    )
    chosen = farthest_points(np.hstack([places * zoom, zoom]), ANCHORS)
    areas = np.bincount(cKDTree(places[chosen]).query(places)[1], template.vertex_areas()[seen], ANCHORS)
    return labels[chosen], areas / areas.sum() + 1e-6, template.weights[seen[chosen]]
