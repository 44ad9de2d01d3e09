"""A dense mesh is matched through a decimated copy, and the match is carried to its own vertices and triangles."""

from dataclasses import replace

from ...geometry.decimation import Decimated
from ..correspondence import Correspondence


def to_full_meshes(found: Correspondence, source: Decimated, target: Decimated) -> Correspondence:
    """A match between the light meshes, as one between the full ones."""
    if source.mesh is source.full and target.mesh is target.full:
        return found
    points, confidence, weakest = found.carry(source.mesh.vertices), found.confidence, found.weakest
    clusters = found.nearest_vertices()
    if target.mesh is not target.full:
        at, weakest = target.vertices, int(target.members[weakest]) if weakest >= 0 else -1
        points, confidence = at.interpolate(points), at.interpolate(confidence[:, None])[:, 0].clip(0, 1)
        clusters = clusters[at.nearest_vertices()]
    return replace(
        found.moved_to(source.on_full(points, clusters), source.full), confidence=confidence, weakest=weakest
    )
