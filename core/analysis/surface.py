"""Turn a mesh as it was delivered into one connected surface of unit area, with its hidden layers marked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..errors import MeshkinError
from ..geometry.boundaries import Boundaries, boundary_edges, sample_boundaries
from ..geometry.closest_points import Finder
from ..geometry.clusters import Clusters, grid_boxes, grid_clustering, vertex_clusters
from ..geometry.edge_splitting import affordable_length, split_long_edges
from ..geometry.mesh import Mesh
from ..geometry.parts import Parts
from ..geometry.primitives import (
    area_vectors,
    areas,
    barycentric,
    best_by,
    clamp_barycentric,
    unit,
)
from ..geometry.surface_points import SurfacePoints
from ..geometry.visibility import open_sides
from ..geometry.welding import orient_sheets, sound_faces
from .bridges import bridge_parts, covering_clusters

# At unit area. The grid gives about 4,500 fine clusters: the registration's detail against its time.
SPACING = 0.015
# Long enough to leave an even 5,000-vertex mesh nearly as it is, short enough to put a vertex in most grid boxes.
LONGEST_EDGE = 1.4 * SPACING
FEWEST_CLUSTERS = 2500  # visible ones: enough for every coarse cluster to have a few
_USUAL_CLUSTERS = 4000
MOST_REFINEMENTS = 7  # each doubles the clusters, so a hundredth of the area must be visible


@dataclass(frozen=True)
class Surface:
    """Everything is moved by `-centre` and divided by `size`, which gives the whole mesh unit area."""

    centre: np.ndarray
    size: float
    vertices: np.ndarray  # (v, 3) welded, with long edges split
    triangles: np.ndarray  # (t, 3) wound outwards
    parents: np.ndarray  # (t,) the mesh's triangle that each lies in
    fine: Clusters  # the surface reduced to a few thousand clusters
    fine_of: np.ndarray  # (v,)
    visible: np.ndarray  # (fine,) whether it can be seen from outside
    outer: Clusters  # the outer surface: the visible ones, with loose parts joined
    outer_of: np.ndarray  # (fine,) the outer cluster that each is, or that it follows if it is hidden
    fine_of_mesh: np.ndarray  # (mesh vertices,) for one in no face, the nearest cluster
    parts: Parts  # the mesh's
    kept: np.ndarray  # (f,) the mesh's sound triangles
    faces: np.ndarray  # (f, 3) those, welded and wound outwards, on the mesh's own vertices
    sheet: np.ndarray  # (f,) faces that are joined by ordinary edges, and so wound one way
    cut: np.ndarray  # (mesh vertices,) where the mesh was cut from a larger one
    boundaries: Boundaries  # the visible open borders, but for that cut
    part: np.ndarray  # (fine,) the loose part that each is in
    smallness: np.ndarray  # (fine,) that part's: 1 on an eye, and 0 on the body
    finder: Finder

    @property
    def welded_index(self) -> np.ndarray:
        return self.parts.welded_index

    @property
    def outer_of_mesh(self) -> np.ndarray:
        """(mesh vertices,) the outer cluster that each is in, or follows."""
        return self.outer_of[self.fine_of_mesh]

    @property
    def part_of_mesh(self) -> np.ndarray:
        return self.part[self.fine_of_mesh]

    @cached_property
    def face_normals(self) -> np.ndarray:
        return unit(area_vectors(self.vertices, self.triangles))

    def normalised(self, points: np.ndarray) -> np.ndarray:
        return (points - self.centre) / self.size

    def on_mesh(self, triangles: np.ndarray, points: np.ndarray, mesh: Mesh) -> SurfacePoints:
        """Positions in the surface's triangles, as points of the mesh that it was made from."""
        parents = self.parents[triangles]
        weights = barycentric(points, self.normalised(mesh.vertices[mesh.triangles[parents]]))
        return SurfacePoints(mesh.triangles, parents, clamp_barycentric(weights))

    def fine_at(self, points: SurfacePoints, positions: np.ndarray) -> np.ndarray:
        """The outer cluster that each point is on, or follows. `positions` are the mesh's vertices, normalised."""
        vertices = points.nearest_vertices()
        fine, here = self.fine_of_mesh[vertices], points.interpolate(positions)
        if (far := np.linalg.norm(here - positions[vertices], axis=1) > SPACING / 2).any():  # within a large face
            fine[far] = self.fine_of[self.finder.locate(here[far]).nearest_vertices()]
        return self.outer_of[fine]

    def at_fine(self, fine: np.ndarray, mesh: Mesh) -> SurfacePoints:
        """A point of the mesh in the middle of each of these outer clusters."""
        offsets = np.linalg.norm(self.vertices - self.fine.points[self.fine_of], axis=1)
        vertices = best_by(self.fine_of, -offsets)[self.visible][fine]
        triangle_of = np.zeros(len(self.vertices), np.int64)
        triangle_of[self.triangles] = np.arange(len(self.triangles))[:, None]
        return self.on_mesh(triangle_of[vertices], self.vertices[vertices], mesh)


def prepare_surface(mesh: Mesh, cut: np.ndarray | None = None, fewest: int = FEWEST_CLUSTERS) -> Surface:
    weights = areas(mesh.vertices, mesh.triangles)
    centre, size = weights @ mesh.vertices[mesh.triangles].mean(axis=1) / weights.sum(), mesh.size()
    points = (mesh.vertices - centre) / size
    parts = Parts(mesh)
    welded_index = parts.welded_index
    kept = sound_faces(points, welded_index[mesh.triangles])
    used, corners = np.unique(welded_index[mesh.triangles[kept]], return_inverse=True)
    vertex_of = np.full(len(points), -1)
    vertex_of[used] = np.arange(len(used))
    welded, sheet = orient_sheets(corners.reshape(-1, 3))

    fineness, affordable = min(1, (_USUAL_CLUSTERS / fewest) ** 0.5), affordable_length(points[used], welded)
    for _ in range(MOST_REFINEMENTS):  # once, unless most of the area is hidden or doubled
        vertices, triangles, parents = split_long_edges(points[used], welded, max(LONGEST_EDGE * fineness, affordable))
        fine_of = grid_clustering(triangles, grid_boxes(vertices, SPACING * fineness))
        inside_out, visible = _outsides(finder := Finder(vertices, triangles), sheet[parents], fine_of)
        if visible.sum() >= fewest:
            break
        fineness *= 0.7
    else:
        raise MeshkinError(
            f"{mesh.name} shows too little surface: nearly all of it is hidden, or as thin as wire. Delete such parts."
        )
    welded = np.where(inside_out[sheet, None], welded[:, ::-1], welded)
    triangles = np.where(inside_out[sheet[parents], None], triangles[:, ::-1], triangles)
    fine = vertex_clusters(vertices, triangles).merge(fine_of)
    visible &= ~_outliers(fine)
    outer = bridge_parts(fine.subset(visible), SPACING * fineness)
    fine_of_mesh = fine_of[vertex_of[welded_index]]
    if (loose := vertex_of[welded_index] < 0).any():
        fine_of_mesh[loose] = cKDTree(fine.points).query(points[loose])[1]
    outer_of = covering_clusters(fine, visible)
    cut = np.zeros(len(points), bool) if cut is None else cut
    border = boundary_edges(triangles)
    natural = cut[used[welded[parents[border // 3]]]].sum(axis=1) < 2
    border = border[natural & visible[fine_of[triangles[border // 3, border % 3]]]]
    part = np.zeros(len(fine), np.int64)
    part[fine_of[triangles]] = parts.of_triangle[kept[parents], None]
    return Surface(
        centre=centre,
        size=size,
        vertices=vertices,
        triangles=triangles,
        parents=kept[parents],
        fine=fine,
        fine_of=fine_of,
        visible=visible,
        outer=outer,
        outer_of=outer_of,
        fine_of_mesh=fine_of_mesh,
        parts=parts,
        kept=kept,
        faces=used[welded],
        sheet=sheet,
        cut=cut,
        boundaries=sample_boundaries(vertices, triangles, border, outer_of[fine_of]),
        part=np.unique(part, return_inverse=True)[1],
        smallness=parts.smallness[part],
        finder=finder.rewound(triangles),
    )


def _outliers(fine: Clusters) -> np.ndarray:
    """Specks far from everything else. They would distort the shape's box and axes, so they count as hidden."""
    distance = np.linalg.norm(fine.points - np.median(fine.points, axis=0), axis=1)
    return distance > 3 * np.quantile(distance, 0.97)


def _outsides(finder: Finder, sheet: np.ndarray, fine_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which sheets are mostly seen from behind, and which clusters are seen at all."""
    corner_areas = np.repeat(areas(finder.vertices, finder.triangles), 3)
    probes = best_by(fine_of[finder.triangles].ravel(), corner_areas) // 3
    seen = open_sides(finder, probes)
    front, back = (np.bincount(sheet[probes], side, sheet.max() + 1) for side in seen.T)
    inside_out = back > 1.2 * front  # an open sheet, seen about equally from both sides, keeps the artist's winding
    return inside_out, seen.any(axis=1)
