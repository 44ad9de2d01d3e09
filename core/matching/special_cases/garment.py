"""A target that sits over the source, as a coat does on a body, belongs to the body under it."""

import numpy as np
from scipy.spatial import cKDTree

from ...analysis.descriptors import closeup_shares
from ...analysis.network.model import HEAD, closeup_model, shipped_model
from ...analysis.shape import analyse
from ...analysis.surface import Surface, prepare_surface
from ...geometry.closest_points import Finder
from ...geometry.clusters import vertex_clusters
from ...geometry.mesh import Mesh
from ...geometry.primitives import area_vectors, half_edges, smoothstep, unit, vertex_normals
from ...geometry.sampling import even_samples
from ...runtime.backend import Backend
from ..correspondence import Correspondence

# Lengths are at the source's unit area.
SNUG = 0.03  # half of a garment is this near to the body
LOOSE = 0.15  # and nearly all of it, a skirt's hem too, this near
SUNK = 0.004  # cloth may be this far inside the body by mistake
OUTSIDE = 0.85  # the share of a garment that is not inside the body
COVERS = 0.88  # the most of a body that a garment lies on: more is another body
SPANS = 0.8  # of the source's width, depth and height: what is smaller is no body, however it is stretched
BODY_SHARES = (0.05, 0.02, 0.02)  # of its area, a body has more head and hands; a suit has only a collar and cuffs
_SAMPLES = 6000


def is_within_reach(source: Mesh, target: Mesh) -> bool:
    reach, (low, high) = LOOSE * source.size(), (source.vertices.min(axis=0), source.vertices.max(axis=0))
    return bool(((target.vertices > low - reach) & (target.vertices < high + reach)).all(axis=1).mean() >= 0.9)


def is_garment(source: Mesh, target: Mesh) -> bool:
    if not is_within_reach(source, target):
        return False
    size = source.size()
    (on_body, _), (cloth, normals) = oriented_samples(source), oriented_samples(target)
    gaps = (cloth - Finder(source.vertices, source.triangles).project(cloth)) / size
    distance = np.linalg.norm(gaps, axis=1)
    if (distance < SNUG).mean() < 0.4 or (distance < LOOSE).mean() < 0.95 or (distance > SUNK / 4).mean() < 0.6:
        return False  # it is elsewhere, or it is the body itself
    # A hat's brim and a hair style's cards stand off the body, but keep close to it.
    if (np.abs((unit(gaps) * normals).sum(axis=1)) > 0.7).mean() < (0.45 if (distance < SNUG).mean() > 0.9 else 0.65):
        return False  # it only stands beside the source
    if _covers(on_body, cloth, max(SNUG, 2 * np.median(distance)) * size):
        return False
    if (np.ptp(cloth, axis=0) > SPANS * np.ptp(on_body, axis=0)).all() and _covers(
        on_body, _fit_box(cloth, on_body), SNUG * size
    ):
        return False  # it is a like body in other proportions
    body = prepare_surface(source)
    is_outside = (signed_distances(body, body.normalised(cloth))[3] > -SUNK).mean() > OUTSIDE
    return bool(is_outside) and not _has_a_face(target) and not _has_head_and_hands(target)


def _covers(on_body: np.ndarray, cloth: np.ndarray, reach: float) -> bool:
    return bool((cKDTree(cloth).query(on_body)[0] < reach).mean() > COVERS)


def _fit_box(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Stretched to fill the others' bounding box."""
    shares = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-30)
    return others.min(axis=0) + shares * np.ptp(others, axis=0)


def oriented_samples(mesh: Mesh, count: int = _SAMPLES) -> tuple[np.ndarray, np.ndarray]:
    """Points spread evenly over the area, and the normals there."""
    samples = even_samples(mesh, count)
    return samples.interpolate(mesh.vertices), unit(area_vectors(mesh.vertices, samples.corners))


def match_garment(source: Mesh, body: Surface, target: Mesh) -> Correspondence:
    """The nearest points of the body. Confidence is 0 where those are no guide, as between the legs."""
    cloth, points = prepare_surface(target), body.normalised(target.vertices)
    faces, closest, distance, _ = signed_distances(body, points)
    normals, body_normals = vertex_normals(points, cloth.faces), _normals(body, faces)
    facing = (normals * body_normals).sum(axis=1)
    visible = cloth.visible[cloth.fine_of_mesh]
    trust = smoothstep(np.abs(facing), 0.5, 0.8) * (1 - smoothstep(distance, SNUG, 2 * SNUG))
    # Neighbours that land far apart lie between two limbs.
    edges = half_edges(cloth.faces)
    gaps, lengths = (np.linalg.norm(np.subtract(*one[edges.T]), axis=1) for one in (closest, points))
    torn = np.zeros(len(points))
    torn[edges[gaps > 2.5 * lengths + SUNK]] = 1
    trust *= vertex_clusters(points, cloth.faces).blur(torn, 3) < 0.02
    welded_index = cloth.welded_index
    quality = float(np.average((distance < LOOSE)[visible])) * 0.95
    on_body = body.on_mesh(faces, closest, source)[welded_index]
    return Correspondence.at(on_body, source, trust[welded_index], quality=quality, garment=True)


def signed_distances(body: Surface, points: np.ndarray) -> tuple[np.ndarray, ...]:
    """The nearest triangle of the body's surface, the point there, the distance, and that with a sign: + outside."""
    faces, closest = body.finder.search(points)
    distance = np.linalg.norm(points - closest, axis=1)
    return faces, closest, distance, distance * np.sign(((points - closest) * _normals(body, faces)).sum(axis=1))


def _normals(body: Surface, faces: np.ndarray) -> np.ndarray:
    return unit(vertex_normals(body.vertices, body.triangles)[body.triangles[faces]].sum(axis=1))


def _has_a_face(mesh: Mesh) -> bool:
    """A head that happens to enclose the source's is not its hood."""
    shape = analyse(mesh, closeup_model(HEAD), Backend())
    face_share = shape.proxy.coarse.areas @ closeup_shares(shape.descriptors, shape.model)[:, 0]
    return shape.descriptors.certainty > 0.95 and face_share > 0.15


def _has_head_and_hands(mesh: Mesh) -> bool:
    """A larger character that stands where the source does is not its suit."""
    shape = analyse(mesh, shipped_model(), Backend())
    return bool((shape.proxy.coarse.areas @ closeup_shares(shape.descriptors, shape.model) > BODY_SHARES).all())
