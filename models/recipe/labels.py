"""Label any figure with places on its template, by way of the skeleton that both have."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ...core.geometry import unit, vertex_normals
from .figure import Figure, smoothed
from .skeleton import ROLES, bones

_ENDS = bones("head", "hand", "foot")  # rigs disagree on where these stop, so the mesh's own extent is used


def as_template(figure: Figure) -> Figure:
    """The figure labelled with itself, at unit area."""
    normals = vertex_normals(figure.vertices, figure.triangles)
    return replace(figure, labels=np.hstack([figure.vertices / figure.size(), normals]))


def labelled(figure: Figure, template: Figure) -> Figure:
    """Warp each bone's share of the figure onto the template's, then take the nearest like place there."""
    weights, template_weights = _without_clavicles(figure), _without_clavicles(template)
    normals = vertex_normals(figure.vertices, figure.triangles)
    frames, template_frames = figure.skeleton.frames(), template.skeleton.frames()
    extents = _extents(figure, weights, frames)
    template_extents = _extents(template, template_weights, template_frames)
    places, turned = np.zeros_like(figure.vertices), np.zeros_like(normals)
    for bone in np.flatnonzero(weights.any(axis=0)):
        (middle, spread), (template_middle, template_spread) = extents[bone], template_extents[bone]
        held = np.flatnonzero(weights[:, bone] > 1e-3)
        share, stretch = weights[held, bone, None], template_spread / spread
        local = ((figure.vertices[held] - figure.skeleton.heads[bone]) @ frames[bone] - middle) * stretch
        places[held] += share * ((local + template_middle) @ template_frames[bone].T + template.skeleton.heads[bone])
        turned[held] += share * unit(normals[held] @ frames[bone] / stretch) @ template_frames[bone].T
    size = template.size()
    keys = np.hstack([places / size, 0.02 * unit(smoothed(turned, figure.triangles, 3)), 0.04 * weights])
    known = np.hstack([template.vertices / size, 0.02 * template.labels[:, 3:], 0.04 * template_weights])
    labels = template.labels[cKDTree(known).query(keys, eps=0.2)[1]]
    return replace(figure, labels=smoothed(labels, figure.triangles, 2))


def _without_clavicles(figure: Figure) -> np.ndarray:
    """Some rigs have none, so their skin counts as chest."""
    weights = figure.weights.copy()
    weights[:, ROLES.index("chest")] += figure.on(bones("clavicle"))
    weights[:, bones("clavicle")] = 0
    return weights


def _extents(figure: Figure, weights: np.ndarray, frames: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each bone, the middle and the spread of its skin in its own frame."""
    area, extents = figure.vertex_areas(), []
    for bone, length in enumerate(figure.skeleton.lengths()):
        held = np.flatnonzero(weights[:, bone] > 0.05)
        if len(held) < 4:
            extents.append((np.zeros(3), np.full(3, length)))
            continue
        mass = area[held] * weights[held, bone] ** 2 + 1e-20
        local = (figure.vertices[held] - figure.skeleton.heads[bone]) @ frames[bone]
        middle = np.average(local, axis=0, weights=mass)
        spread = np.average(np.abs(local - middle), axis=0, weights=mass) + 1e-3 * length
        if bone not in _ENDS:
            middle[2], spread[2] = 0, length
        extents.append((middle, spread))
    return extents
