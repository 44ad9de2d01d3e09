"""The source and the target side by side, for landmarks and previews. It is drawn from copies, so no object moves."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import bpy
import numpy as np
from scipy.spatial import cKDTree

from ...core.checks.trial_pose import trial_pose
from ...core.errors import MeshkinError
from ...core.geometry.surface_points import SurfacePoint
from ...core.matching.correspondence import Correspondence
from ...core.runtime.worker.client import Call
from ..operators import view as view_operators
from ..operators.steps import Pairing, matched
from ..scene.armature import read_bones
from ..scene.landmarks import place, read_landmarks, remove
from ..scene.names import free_name
from ..scene.stored import steering, topologies
from ..scene.subjects import read_subjects
from ..scene.vertex_groups import read_groups
from . import drawing
from .figure import Figure


@dataclass(eq=False)
class View:
    pairing: Pairing
    style: str
    figures: tuple[Figure, Figure]
    topologies: str
    found: Correspondence | None
    active: str = ""  # a landmark
    probe: tuple[np.ndarray, np.ndarray] | None = None  # on the source and on the target
    steering: str = ""

    def refresh(self) -> None:
        """Take in what an undo or a script has done to the landmarks."""
        sources, targets = self.pairing.objects()
        if topologies(sources + targets) != self.topologies:
            raise self.pairing.changed()
        if (now := steering(sources + targets, {})) != self.steering:
            with read_subjects(sources, targets) as subjects:
                for figure, character in zip(self.figures, (subjects.source, subjects.seen), strict=True):
                    figure.markers = read_landmarks(character)
            self.steering = now

    def waiting(self, side: int) -> str | None:
        """The landmark that the next click on this side is for: one that only the other side has."""
        names = [name for name in self.figures[1 - side].markers if name not in self.figures[side].markers]
        return self.active if self.active in names else next(iter(names), None)

    def marker_at(self, side: int, pixel: np.ndarray) -> str | None:
        figure = self.figures[side]
        gaps = {
            name: np.linalg.norm(figure.pixel(figure.position(one)) - pixel) for name, one in figure.markers.items()
        }
        near = [name for name, gap in gaps.items() if gap < 1.2 * drawing.RADIUS * drawing.unit_size()]
        return min(
            (name for name in near if not figure.is_hidden(figure.position(figure.markers[name]))),
            key=gaps.__getitem__,
            default=None,
        )

    def next_name(self, side: int) -> str:
        sources, targets = self.pairing.objects()
        return self.waiting(side) or free_name(sources + targets)

    def keep(self, side: int, name: str, mirrored: bool) -> None:
        """Store a marker that has been put down."""
        with read_subjects(*self.pairing.objects()) as subjects:
            place((subjects.source, subjects.seen)[side], name, self.figures[side].markers[name], mirrored)
        self.refresh()

    def delete(self, name: str) -> None:
        sources, targets = self.pairing.objects()
        remove(sources + targets, name)
        self.refresh()

    def point_at(self, side: int | None, point: SurfacePoint | None) -> None:
        """Show where a point lands on the other mesh."""
        (source, target), self.probe = self.figures, None
        if self.found and point and side == 1:
            self.probe = (
                np.array(point.barycentric) @ self._landed[target.triangles[point.triangle]],
                target.position(point),
            )
        elif self.found and point:
            self.probe = source.position(point), target.vertices[self._nearest.query(source.position(point))[1]]

    def lay_out(self, area: Any, region: Any) -> None:
        """In the part of the region that the toolbar and the sidebar leave free."""
        left, right = 0, region.width
        for other in (other for other in area.regions if other.type in ("TOOLS", "UI") and other.width > 1):
            start = other.x - region.x
            left, right = (
                (max(left, start + other.width), right) if start < region.width / 2 else (left, min(right, start))
            )
        bottom, top = 32 * drawing.unit_size(), region.height - 90 * drawing.unit_size()
        for side, figure in enumerate(self.figures):
            figure.box = np.array([left + side * (right - left) / 2, bottom, (right - left) / 2, top - bottom]).clip(1)
            figure.turn = np.array(region.data.view_rotation.to_matrix()).T

    def draw(self, area: Any, region: Any) -> None:
        self.lay_out(area, region)
        drawing.clear()
        for side, figure in enumerate(self.figures):
            drawing.draw_figure(
                figure, "PLAIN" if (self.style, side) == ("CONFIDENCE", 0) else self.style, region.width, region.height
            )
            for name, point in figure.markers.items():
                if figure.holds(pixel := figure.pixel(position := figure.position(point))):
                    drawing.draw_marker(pixel, name, name == self.active, figure.is_hidden(position))
            if self.probe and figure.holds(pixel := figure.pixel(self.probe[side])):
                drawing.draw_disc(pixel, 6, (0, 0, 0, 1))
                drawing.draw_disc(pixel, 4, (1, 1, 1, 0.4 if figure.is_hidden(self.probe[side]) else 1))
            title = f"{('Source', 'Target')[side]}: {figure.name}"
            title = f"Click landmark {name} on {figure.name}" if (name := self.waiting(side) or "") else title
            middle = figure.box[:2] + figure.box[2:] * [0.5, 1] + [0, 12 * drawing.unit_size()]
            drawing.draw_text(middle, title, 14, drawing.marker_colour(name) if name else (0.9, 0.9, 0.9, 1))
        hint = "Click: place    Drag: move    X: delete    Wheel: zoom    Home: frame    Esc: close"
        drawing.draw_text(np.array([self.figures[1].box[0], 16 * drawing.unit_size()]), hint, 11, (0.65, 0.65, 0.65, 1))

    @cached_property
    def _landed(self) -> np.ndarray:
        assert self.found
        return self.found.carry(self.figures[0].vertices)

    @cached_property
    def _nearest(self) -> cKDTree:
        return cKDTree(self._landed, balanced_tree=False)


def show(pairing: Pairing, style: str, active: str = "") -> Generator[Call | None, Any, View]:
    """Make the view, and open it if there is a window."""
    found = None
    if style == "PLAIN":
        with read_subjects(*pairing.objects()) as subjects:
            request = pairing.request(subjects)
    else:
        request, found = yield from matched(pairing)
    meshes = request.source, request.target
    points, places = [mesh.vertices for mesh in meshes], request.source.vertices - request.source.vertices.mean(axis=0)
    values = [places / request.source.size(), np.zeros_like(points[1])]
    if found:
        values[1] = np.tile(found.confidence[:, None], 3) if style == "CONFIDENCE" else found.carry(values[0])
    if style == "POSE":
        with pairing.unchanged(request) as subjects:
            if not (armature := subjects.source.armature()):
                raise MeshkinError(f"{request.source.name} has no armature to pose.")
            weights = read_groups(subjects.source, armature).columns(armature.data.bones.keys())
            call = Call(trial_pose, (found, subjects.source.mesh, request.target, read_bones(armature), weights))
        points = yield call
    names = (name.removesuffix("/") for name in (pairing.source, pairing.target))
    first, second = (
        Figure(name, own, mesh.triangles, shown)
        for name, own, mesh, shown in zip(names, points, meshes, values, strict=True)
    )
    sources, targets = pairing.objects()
    view = View(pairing, style, (first, second), topologies(sources + targets), found, active)
    view.refresh()
    if not bpy.app.background:
        view_operators.open_view(view)
    return view
