"""The steps that fill the side-by-side view, for operators to run."""

from collections.abc import Generator
from typing import Any

import bpy
import numpy as np

from ...core.checks.trial_pose import trial_pose
from ...core.errors import MeshkinError
from ...core.matching.correspondence import Correspondence
from ...core.request import Request
from ...core.runtime.worker.client import Call
from ..scene.armature import read_bones
from ..scene.landmarks import nearest_point, place
from ..scene.names import free_name
from ..scene.stored import topology_digests
from ..scene.subjects import read_subjects
from ..scene.vertex_groups import read_groups
from ..ui import viewport
from ..ui.pairing import Pairing
from ..ui.pane import Pane
from ..ui.view import View
from .steps import run_match


def show(pairing: Pairing, style: str, active: str = "") -> Generator[Call | None, Any, View]:
    """Make the view, and open it if there is a window."""
    found = None
    if style == "PLAIN":
        with read_subjects(*pairing.objects()) as subjects:
            request = pairing.request(subjects)
    else:
        request, found = yield from run_match(pairing)
    source_values, target_values = _shader_values(request, found, style)
    source_points, target_points = request.source.vertices, request.target.vertices
    if style == "POSE":
        source_points, target_points = yield _pose_call(pairing, request, found)
    source = Pane(pairing.source.removesuffix("/"), source_points, request.source.triangles, source_values)
    target = Pane(pairing.target.removesuffix("/"), target_points, request.target.triangles, target_values)
    sources, targets = pairing.objects()
    view = View(pairing, style, (source, target), topology_digests(sources + targets), found, active)
    view.refresh()
    if not bpy.app.background:
        viewport.open_view(view)
    return view


def match_and_show(pairing: Pairing) -> Generator[Call | None, Any, Correspondence]:
    """Match, and show the result in the view if that is open."""
    _, found = yield from run_match(pairing)
    yield from _show_again(pairing)
    return found


def toggle_option(pairing: Pairing, name: str) -> Generator[Call | None, Any, Correspondence]:
    """Match with an option the other way. The panel follows only once that has worked."""
    pairing.choices[name] = not pairing.choices[name]
    _, found = yield from run_match(pairing)
    setattr(bpy.context.scene.meshkin, name, pairing.choices[name])  # type: ignore[union-attr]
    yield from _show_again(pairing)
    return found


def _show_again(pairing: Pairing) -> Generator[Call | None, Any, None]:
    if view := viewport.current:
        yield from show(pairing, "CHECKER" if view.style == "PLAIN" else view.style, view.active)


def suggest_landmark(pairing: Pairing) -> Generator[Call | None, Any, str]:
    """Place one on the target where the match is weakest, and show it. Returns its name, or nothing."""
    request, found = yield from run_match(pairing)
    vertex = max(found.weakest, found.next_landmark)  # an older map has only the second
    if vertex < 0:
        return ""
    with pairing.unchanged(request) as subjects:
        name = free_name(subjects.objects())
        place(subjects.seen, name, nearest_point(subjects.seen, request.target.vertices[vertex]))
    yield from show(pairing, "CONFIDENCE", active=name)
    return name


def _shader_values(request: Request, found: Correspondence | None, style: str) -> tuple[np.ndarray, np.ndarray]:
    """(vertices, 3) for each mesh: a position on the source, at unit size, or else the target's confidence."""
    source = request.source
    positions = (source.vertices - source.vertices.mean(axis=0)) / source.size()
    if not found:
        return positions, np.zeros_like(request.target.vertices)
    if style == "CONFIDENCE":
        return positions, np.tile(found.confidence[:, None], 3)
    return positions, found.carry(positions)


def _pose_call(pairing: Pairing, request: Request, found: Correspondence | None) -> Call:
    with pairing.unchanged(request) as subjects:
        armature = subjects.source.armature()
        if not armature:
            raise MeshkinError(f"{request.source.name} has no armature to pose.")
        weights = read_groups(subjects.source, armature).columns(armature.data.bones.keys())
        return Call(trial_pose, (found, subjects.source.mesh, request.target, read_bones(armature), weights))
