"""The pipeline, from two analysed shapes to a point on the source for each target vertex."""

from dataclasses import replace

from ..geometry.surface_points import SurfacePoints
from ..runtime.progress import Progress, silent, within
from .closeups import refine_details
from .confidence import estimate_confidence
from .correspondence import Correspondence
from .hypotheses import Hypothesis, choose_handedness, try_adapting, try_tearing
from .projection.placement import Placement, place_vertices
from .projection.vertex_map import project
from .registration.nonrigid_icp import register
from .registration.piecewise_rigid_icp import piecewise_rigid_icp
from .shape_pair import ShapePair


def match(pair: ShapePair, progress: Progress = silent) -> Correspondence:
    """Lay the target over the source, project its vertices onto it, and say how far each can be trusted."""
    best, placement = align(pair, progress)
    progress(0.9, "Finishing")
    points = project(best.pair, placement)
    confidence = estimate_confidence(best.pair, best.coarse_map, best.registration)
    progress(1, "Matched")
    return Correspondence.at(
        SurfacePoints(pair.source.mesh.triangles, best.source_faces[points.faces], points.barycentric),
        pair.source.mesh,
        confidence.of_vertices,
        quality=confidence.mean,
        weakest=confidence.weakest_vertex,
        mirrored=best.mirrored,
        adapted=best.adapted,
    )


def align(pair: ShapePair, progress: Progress = silent) -> tuple[Hypothesis, Placement]:
    """Find a coarse map, register the target along it, and do the same again on close-ups of heads and hands."""
    progress(0.3, "Matching")
    pair, coarse_map, mirrored = choose_handedness(pair)
    best = Hypothesis.of_whole_source(pair, coarse_map, register(pair, coarse_map), mirrored)
    best = try_tearing(best)
    best = try_adapting(best, within(progress, 0.35, 0.5))
    best = replace(best, registration=piecewise_rigid_icp(best.pair, best.registration))
    progress(0.5, "Looking closer")
    placement = place_vertices(best.pair, best.registration)
    return best, refine_details(best.pair, placement, lambda closeups: align(closeups)[1])
