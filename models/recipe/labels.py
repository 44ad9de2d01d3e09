"""Label any figure with places on its template, by way of the skeleton that both have."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ...core.geometry.primitives import unit, vertex_normals
from ...core.training.skinned import Skinned, extents, warp_by_bones
from .figure import Figure, smoothed
from .skeleton import ROLES, bones

_ENDS = bones("head", "hand", "foot")  # rigs disagree on where these stop, so the mesh's own extent is used


def as_template(figure: Figure) -> Figure:
    """The figure labelled with itself, at unit area."""
    normals = vertex_normals(figure.vertices, figure.triangles)
    return replace(figure, labels=np.hstack([figure.vertices / figure.size(), normals]))


def labelled(figure: Figure, template: Figure) -> Figure:
    """Warp each bone's share of the figure onto the template's, then take the nearest like place there."""
    skin, model = _skinned(figure), _skinned(template)
    places, normals = warp_by_bones(skin, _extents(figure, skin), model, _extents(template, model))
    size = template.size()
    keys = np.hstack([places / size, 0.02 * unit(smoothed(normals, figure.triangles, 3)), 0.04 * skin.weights])
    known = np.hstack([template.vertices / size, 0.02 * template.labels[:, 3:], 0.04 * model.weights])
    labels = template.labels[cKDTree(known).query(keys, eps=0.2)[1]]
    return replace(figure, labels=smoothed(labels, figure.triangles, 2))


def _skinned(figure: Figure) -> Skinned:
    """Some rigs have no clavicles, so their skin counts as chest."""
    weights, skeleton = figure.weights.copy(), figure.skeleton
    weights[:, ROLES.index("chest")] += figure.on(bones("clavicle"))
    weights[:, bones("clavicle")] = 0
    normals = vertex_normals(figure.vertices, figure.triangles)
    return Skinned(figure.vertices, normals, figure.vertex_areas(), weights, skeleton.heads, skeleton.frames())


def _extents(figure: Figure, skin: Skinned) -> np.ndarray:
    lengths = figure.skeleton.lengths()
    found, jointed = extents(skin, lengths), ~np.isin(np.arange(len(lengths)), _ENDS)
    found[jointed, 0, 2], found[jointed, 1, 2] = 0, lengths[jointed]
    return found
