"""A flat figure against a solid one. It is blown up into a pillow, which has a front, a back and round limbs."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ...analysis.descriptors import describe_shape
from ...analysis.shape import Shape
from ...analysis.surface import SPACING
from ...geometry.boundaries import boundary_vertices
from ...geometry.cholesky import Cholesky
from ...geometry.closest_points import closest_points
from ...geometry.clusters import vertex_clusters
from ...geometry.edge_splitting import affordable_length, split_long_edges
from ...geometry.landmarks import Landmarks
from ...geometry.mesh import Mesh
from ...geometry.primitives import adjacency, area_vectors, areas, laplacian
from ...geometry.rotations import principal_axes
from ...geometry.surface_points import SurfacePoints
from ...geometry.welding import sound_faces, weld
from ...runtime.progress import Progress
from .. import pipeline
from ..config import MatchConfig
from ..correspondence import Correspondence
from ..shape_pair import ShapePair

FLAT = 2e-3  # at unit area: how far a flat figure may stray from its plane
OPEN = 0.3  # a sheet, whose normals agree this well, is matched with a flat figure as it is
PLUMP = 1.2  # at 1.41, a strip is blown up into a round tube


@dataclass(frozen=True)
class Pillow:
    """The figure is its first `len(mesh.triangles) / 2` faces."""

    figure: Mesh
    mesh: Mesh
    flat: np.ndarray  # (vertices, 3) where each of the pillow's was in the figure
    vertex_of: np.ndarray  # (figure's vertices,)
    normal: np.ndarray

    def on_front(self, points: SurfacePoints) -> SurfacePoints:
        """The figure's points, on the pillow."""
        front = self.mesh.triangles[: len(self.mesh.triangles) // 2]
        return closest_points(points.interpolate(self.figure.vertices), self.flat, front)


def is_flat_against_solid(first: Mesh, second: Mesh) -> bool:
    """Whether one is a flat figure, and the other is a solid."""
    if (is_first := _is_flat(first)) == _is_flat(second):
        return False
    other = second if is_first else first
    vectors = area_vectors(other.vertices, other.triangles)
    return bool(np.linalg.norm(vectors.sum(axis=0)) < OPEN * np.linalg.norm(vectors, axis=1).sum())


def match_flat(
    source: Mesh,
    target: Mesh,
    landmarks: Landmarks,
    config: MatchConfig,
    analyse: Callable[[Mesh], Shape],
    progress: Progress,
) -> Correspondence:
    """One of the two is flat. It shows the side that its normals point to: its front, unless landmarks differ."""
    is_target_flat = _is_flat(target)
    pillow = inflate(target if is_target_flat else source)
    shape = _face_forward(analyse(pillow.mesh), pillow.normal, either_way=len(landmarks) > 0)
    if is_target_flat:
        landmarks = replace(landmarks, target=pillow.on_front(landmarks.target))
        found = pipeline.match(ShapePair(analyse(source), shape, landmarks, config), progress)
        weakest = np.linalg.norm(target.vertices - pillow.flat[found.weakest], axis=1).argmin()
        return replace(found.of_vertices(pillow.vertex_of), weakest=int(weakest))
    landmarks = replace(landmarks, source=pillow.on_front(landmarks.source))
    found = pipeline.match(ShapePair(shape, analyse(target), landmarks, config), progress)
    return found.moved_to(closest_points(found.carry(pillow.flat), source.vertices, source.triangles), source)


def inflate(figure: Mesh) -> Pillow:
    """Its height is the square root of a soap film's under pressure, which gives each limb a round section."""
    size, normal = figure.size(), _plane(figure)[1]
    points = figure.vertices / size
    welded_index = weld(points, figure.triangles)
    triangles = welded_index[figure.triangles][sound_faces(points, welded_index[figure.triangles])]
    facing = area_vectors(points, triangles) @ normal
    normal = normal * np.sign(facing.sum() + 1e-30)
    triangles = np.where((area_vectors(points, triangles) @ normal < 0)[:, None], triangles[:, ::-1], triangles)
    points, triangles, _ = split_long_edges(points, triangles, max(SPACING, affordable_length(points, triangles)))

    count, clusters = len(points), vertex_clusters(points, triangles)
    inner = np.isin(np.arange(count), triangles)
    inner[boundary_vertices(triangles)] = False
    stiffness = laplacian(adjacency(clusters.edges, count, clusters.conductances())) + 1e-6 * sparse.eye_array(count)
    heights = np.zeros(count)
    heights[inner] = PLUMP * np.sqrt(Cholesky(stiffness.tocsr()[inner][:, inner]).solve(clusters.areas[inner]).clip(0))
    lift, behind = heights[:, None] * normal, np.where(inner, count + np.arange(count), np.arange(count))
    mesh = Mesh(
        size * np.vstack([points + lift, points - lift]),
        np.vstack([triangles, behind[triangles[:, ::-1]]]),
        figure.name,
    )
    return Pillow(figure, mesh, size * np.vstack([points, points]), welded_index, normal)


def _face_forward(pillow: Shape, normal: np.ndarray, either_way: bool) -> Shape:
    """A pillow is the same from behind, so the network cannot tell which of its sides is the front."""
    rotation = pillow.descriptors.rotation
    if abs(towards := rotation[1] @ normal) < 0.7:  # a side view, as of an animal
        return pillow
    rotations = [rotation, np.diag([-1.0, -1, 1]) @ rotation][:: -1 if towards > 0 else 1][: 1 + either_way]
    return replace(
        pillow, orientations=describe_shape(pillow.proxy, pillow.model, pillow.backend, rotations), closeups={}
    )


def _is_flat(mesh: Mesh) -> bool:
    return _plane(mesh)[0] < FLAT


def _plane(mesh: Mesh) -> tuple[float, np.ndarray]:
    """How far the surface strays from its plane, at unit area, and that plane's normal. A sample of it is enough."""
    triangles = mesh.triangles[:: -(-len(mesh.triangles) // 5000)]
    points = mesh.vertices[triangles].reshape(-1, 3)
    points = points - points.mean(axis=0)
    normal = principal_axes(points, np.ones(len(points)))[2]
    area = areas(mesh.vertices, triangles).mean() * len(mesh.triangles)
    return float(np.abs(points @ normal).max() / np.sqrt(area + 1e-300)), normal
