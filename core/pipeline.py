"""The whole match, from two meshes to a point on the source for each target vertex."""

import numpy as np
from numpy.typing import ArrayLike

from .backend import Backend, choose_backend
from .coarse import match_cells
from .correspondence import Correspondence
from .errors import MeshkinError
from .exact import made_exact, same_order_copy
from .fit.confidence import node_confidence
from .fit.projection import project, vertex_blend, wrapped_vertices
from .fit.wrap import wrap
from .fmnet.model import shipped_model
from .landmarks import Landmarks, checked_landmarks
from .mesh import Mesh
from .progress import Progress, silent
from .shape import Shape, prepare


def match(
    source: Mesh, target: Mesh, landmarks: ArrayLike | None = None, device: str = "auto", progress: Progress = silent
) -> Correspondence:
    """Find, for each target vertex, its point on the source.

    `landmarks` is an (n, 2) array of [source vertex, target vertex]. `device` is "auto", "cpu" or "cuda".
    """
    if not (isinstance(source, Mesh) and isinstance(target, Mesh)):
        raise MeshkinError("The source and the target must each be a meshkin.Mesh(vertices, triangles).")
    known, backend, model = checked_landmarks(landmarks, source, target), choose_backend(device), shipped_model()
    if copy := same_order_copy(source, target, known):
        return copy
    progress(0, "Reading the source")
    source_shape = prepare(source, model, backend)
    progress(0.25, "Reading the target")
    found = match_shapes(source_shape, prepare(target, model, backend), known, backend, progress)
    return made_exact(found, source, target, known)


def match_shapes(
    source: Shape, target: Shape, landmarks: Landmarks, backend: Backend, progress: Progress = silent
) -> Correspondence:
    progress(0.5, "Matching")
    cells = match_cells(source, target, landmarks, backend)
    progress(0.65, "Fitting")
    wrapped = wrap(source, target, cells, landmarks)
    surface, blend = target.surface, vertex_blend(target)
    points = wrapped_vertices(target, wrapped, blend)
    faces, weights = project(source, points, surface.visible[surface.node_of_mesh])
    trust = node_confidence(source, target, cells, wrapped)
    confidence = np.clip(blend @ trust[surface.host_of], 0, 1)
    progress(1, "Matched")
    quality = float(np.average(trust, weights=surface.skin.areas))
    return Correspondence(faces, weights, confidence, source.mesh.triangles[faces], len(source.mesh.vertices), quality)
