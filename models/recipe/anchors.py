"""Spread anchors over the templates, closer together where there is detail."""

from collections.abc import Iterable

import numpy as np
import torch
from scipy.spatial import cKDTree

from ...core.analysis.proxy import farthest_points
from ...core.analysis.surface import prepare_surface
from ...core.geometry.mesh import Mesh
from .atlas import TemplateAtlas
from .figure import Figure, smoothed
from .skeleton import Plan, bones

ANCHORS = 1536


def make_atlas(templates: Iterable[Figure]) -> TemplateAtlas:
    """Its close-ups are a biped's head and each of its hands."""
    return _stacked(map(_anchors, templates))


def closeup_atlas(templates: Iterable[Figure], face: np.ndarray, radius: float) -> TemplateAtlas:
    """Its one close-up is the face: all within a radius of a place on the first template."""
    return _stacked(_fine_anchors(one, face, radius * (index == 0)) for index, one in enumerate(templates))


def _stacked(rows: Iterable[tuple[np.ndarray, ...]]) -> TemplateAtlas:
    return TemplateAtlas(*(torch.tensor(np.stack(column)).float() for column in zip(*rows, strict=True)))


def _anchors(template: Figure) -> tuple[np.ndarray, ...]:
    surface = prepare_surface(Mesh(template.vertices, template.triangles))
    seen = np.flatnonzero(surface.visible[surface.fine_of_mesh])
    labels, biped = template.labels[seen], template.skeleton.plan == Plan.BIPED
    places = labels * [1, 1, 1, 0.004, 0.004, 0.004]
    zoom = 1 + (template.on(bones("head", "hand"))[seen, None] > 0.5) * (1.4 if biped else 0.4)
    chosen = farthest_points(np.hstack([places * zoom, zoom]), ANCHORS)
    closeups = [template.on(bones("head", "neck")) > 0.5]
    for hand in bones("hand"):
        wrist = np.linalg.norm(template.vertices - template.skeleton.heads[hand], axis=1) < 0.05 * template.size()
        closeups.append(wrist | (template.on([hand]) > 0.5))
    areas = _areas(places, chosen, template.vertex_areas()[seen])
    return labels[chosen], areas, template.weights[seen[chosen]], biped * np.column_stack(closeups)[seen[chosen]]


def _fine_anchors(template: Figure, face: np.ndarray, radius: float) -> tuple[np.ndarray, ...]:
    """Closer together where the template's own vertices are, which is where its modeller saw detail."""
    template = template.subdivided()
    labels, vertex_areas = template.labels, template.vertex_areas()
    places = labels * [1, 1, 1, 0.006, 0.006, 0.006]
    zoom = smoothed(vertex_areas, template.triangles, 6) ** -0.25
    chosen, distance = [], np.full(len(places), np.inf)
    for _ in range(ANCHORS):
        chosen.append(distance.argmax())
        distance = np.minimum(distance, zoom * np.linalg.norm(places - places[chosen[-1]], axis=1))
    inside = np.linalg.norm(labels[chosen, :3] - face, axis=1, keepdims=True) < radius
    return labels[chosen], _areas(places, np.array(chosen), vertex_areas), template.weights[chosen], inside


def _areas(places: np.ndarray, chosen: np.ndarray, vertex_areas: np.ndarray) -> np.ndarray:
    areas = np.bincount(cKDTree(places[chosen]).query(places)[1], vertex_areas, ANCHORS)
    return areas / areas.sum() + 1e-6
