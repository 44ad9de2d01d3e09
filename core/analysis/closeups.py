"""A shape's head, face or hand, cut out and analysed on its own by the close-up network."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ..errors import MeshkinError
from ..geometry.mesh import Mesh
from ..geometry.primitives import smoothstep
from .descriptors import describe_shape
from .network.model import HAND, HEAD, Model, closeup_model
from .shape import Shape, analyse

WHOLE = 0.5  # a region that is this much of a shape is not cut out: the shape is its own close-up
CERTAIN = 0.9  # the close-up network is under this on mittens, helmets and muzzles
FADE = 0.12  # at the close-up's unit area: the width over which it takes over from its cut


@dataclass(frozen=True)
class Region:
    number: int  # 0 for a head or a face, and then the hands
    vertices: np.ndarray  # a mask
    fineness: float  # vertices for each fine cluster
    is_whole: bool


@dataclass(frozen=True)
class CloseUp:
    shape: Shape
    index_of: np.ndarray  # (vertices of the mesh that it was cut from,) the same vertex here, or -1
    triangles: np.ndarray  # those of that mesh that it has
    weights: np.ndarray  # (vertices,) 0 at the cut, and 1 well inside
    latest: dict = field(default_factory=dict)  # its last alignment

    @property
    def vertices(self) -> np.ndarray:
        """Those of the mesh that it was cut from."""
        return np.flatnonzero(self.index_of >= 0)


def find_regions(shape: Shape) -> Iterator[Region]:
    for number, share in enumerate(shape.closeup_shares.T):
        vertices = shape.on_vertices(share) > 0.5
        fineness = len(np.unique(shape.surface.welded_index[vertices])) / max((share > 0.5).sum(), 1)
        yield Region(number, vertices, fineness, np.average(share, weights=shape.surface.outer.areas) > WHOLE)


def close_up(shape: Shape, region: Region) -> CloseUp | None:
    """None if the close-up network does not know what it is looking at. It is kept with the shape."""
    if region.number not in shape.closeups:
        model = replace(closeup_model(HAND if region.number else HEAD), anchoring=shape.model.anchoring)
        close = _describe_again(shape, model) if region.is_whole else _cut_out(shape, region.vertices, model)
        shape.closeups[region.number] = close if close and close.shape.descriptors.certainty > CERTAIN else None
    return shape.closeups[region.number]


def _describe_again(shape: Shape, model: Model) -> CloseUp:
    orientations, mesh = describe_shape(shape.proxy, model, shape.backend), shape.mesh
    shape = replace(shape, orientations=orientations, model=model, closeups={})
    return CloseUp(shape, np.arange(len(mesh.vertices)), np.arange(len(mesh.triangles)), np.ones(len(mesh.vertices)))


def _cut_out(shape: Shape, region: np.ndarray, model: Model) -> CloseUp | None:
    surface = shape.surface
    inside = region[surface.faces].sum(axis=1) >= 2
    vertices = np.unique(surface.faces[inside])
    index_of = np.full(len(region), -1)
    index_of[vertices] = np.arange(len(vertices))
    cut = np.isin(vertices, surface.faces[~inside]) | surface.cut[vertices]
    try:
        piece = analyse(Mesh(shape.mesh.vertices[vertices], index_of[surface.faces[inside]]), model, shape.backend, cut)
    except MeshkinError:  # only wires or specks
        return None
    outer, at_cut = piece.surface.outer, piece.surface.outer_of_mesh[cut]
    depth = dijkstra(outer.paths(), indices=at_cut, min_only=True) if cut.any() else np.ones(len(outer))
    return CloseUp(piece, index_of, surface.kept[inside], piece.on_vertices(smoothstep(depth, 0, FADE)) * ~cut)
