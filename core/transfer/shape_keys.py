"""Shape keys: offsets that turn and scale with the surface."""

import numpy as np

from ..correspondence import Correspondence
from ..geometry import applied, area_vectors, mean_by, nearest_rotations, onto_vertices, unit
from ..mesh import Mesh
from ..surface.patches import grid_labels, vertex_patches
from ..surface.weld import twins

# At unit area. Frames are measured over patches this wide and then blurred: wider than the match's own wobble,
# and narrower than a limb.
_PATCH = 0.015
_MOST_RESCALING = 3.0  # against the median, so that a collapsed patch cannot blow an offset up


def surface_frames(found: Correspondence, source: Mesh, target: Mesh) -> np.ndarray:
    """(target vertices, 3, 3): how the surface near each vertex is turned and scaled on its way from the source."""
    size = target.size()
    twin = twins(target.vertices / size, target.triangles)
    here, there, triangles = target.vertices / size, found.carry(source.vertices) / size, twin[target.triangles]
    sides_here, sides_there = (points[triangles] - points[np.roll(triangles, 1, axis=1)] for points in (here, there))
    normals_here, normals_there = area_vectors(here, triangles), area_vectors(there, triangles)
    moments = np.einsum("tki,tkj->tij", sides_here, sides_there)
    # On a flat patch the sides alone leave the turn about them open.
    moments += (
        1e-3
        * np.linalg.norm(moments, axis=(1, 2))[:, None, None]
        * np.einsum("ti,tj->tij", unit(normals_here), unit(normals_there))
    )
    squares = [(sides**2).sum(axis=(1, 2)) for sides in (sides_here, sides_there)]
    sums = onto_vertices(np.column_stack([moments.reshape(-1, 9), *squares]), triangles, len(here))

    cells = vertex_patches(here, triangles)
    patch = grid_labels(here, cells.edges, _PATCH)
    patches = cells.merged(patch)
    sums = patches.blurred(mean_by(patch, sums, np.ones(len(here)), len(patches)), 3)
    scales = np.sqrt((sums[:, 9] + 1e-30) / (sums[:, 10] + 1e-30))
    typical = np.median(scales[sums[:, 9] > 0])
    scales = np.clip(scales, typical / _MOST_RESCALING, typical * _MOST_RESCALING)
    frames = nearest_rotations(sums[:, :9].reshape(-1, 3, 3)) * scales[:, None, None]
    frames[sums[:, 9] == 0] = typical * np.eye(3)  # vertices in no face
    return cells.blurred(frames[patch], 4)[twin]


def carry_offsets(found: Correspondence, frames: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(target vertices, 3) from a key's (source vertices, 3) offsets."""
    return applied(frames, found.carry(offsets))
