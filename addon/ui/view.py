"""The source and the target side by side, for landmarks and previews. It is drawn from copies, so no object moves."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ...core.geometry.surface_points import SurfacePoint
from ...core.matching.correspondence import Correspondence
from ..scene.landmarks import place, read_landmarks, remove
from ..scene.names import free_name
from ..scene.stored import steering_digest, topology_digests
from ..scene.subjects import read_subjects
from . import drawing
from .pairing import Pairing
from .pane import Pane


@dataclass(eq=False)
class View:
    pairing: Pairing
    style: str
    panes: tuple[Pane, Pane]
    topologies: str
    found: Correspondence | None
    active: str = ""  # a landmark
    probe: tuple[np.ndarray, np.ndarray] | None = None  # on the source and on the target
    steering: str = ""

    def refresh(self) -> None:
        """Take in what an undo or a script has done to the landmarks."""
        sources, targets = self.pairing.objects()
        if topology_digests(sources + targets) != self.topologies:
            raise self.pairing.changed()
        if (now := steering_digest(sources + targets, {})) != self.steering:
            with read_subjects(sources, targets) as subjects:
                for pane, character in zip(self.panes, (subjects.source, subjects.seen), strict=True):
                    pane.markers = read_landmarks(character)
            self.steering = now

    def copy_zoom(self, other: "View") -> None:
        for old, new in zip(other.panes, self.panes, strict=True):
            if old.zoom != 1:
                new.centre, new.zoom, new.extent = old.centre, old.zoom, old.extent

    def waiting(self, side: int) -> str | None:
        """The landmark that the next click on this side is for: one that only the other side has."""
        names = [name for name in self.panes[1 - side].markers if name not in self.panes[side].markers]
        return self.active if self.active in names else next(iter(names), None)

    def marker_at(self, side: int, pixel: np.ndarray) -> str | None:
        pane = self.panes[side]
        gaps = {name: np.linalg.norm(pane.pixel(pane.position(one)) - pixel) for name, one in pane.markers.items()}
        near = [name for name, gap in gaps.items() if gap < 1.2 * drawing.RADIUS * drawing.unit_size()]
        return min(
            (name for name in near if not pane.is_hidden(pane.position(pane.markers[name]))),
            key=gaps.__getitem__,
            default=None,
        )

    def next_name(self, side: int) -> str:
        sources, targets = self.pairing.objects()
        return self.waiting(side) or free_name(sources + targets)

    def keep(self, side: int, name: str, mirrored: bool) -> None:
        """Store a marker that has been put down."""
        with read_subjects(*self.pairing.objects()) as subjects:
            place((subjects.source, subjects.seen)[side], name, self.panes[side].markers[name], mirrored)
        self.refresh()

    def delete(self, name: str) -> None:
        sources, targets = self.pairing.objects()
        remove(sources + targets, name)
        self.refresh()

    def point_at(self, side: int | None, point: SurfacePoint | None) -> None:
        """Show where a point is matched on the other mesh."""
        source, target = self.panes
        self.probe = None
        if self.found and point and side == 1:
            self.probe = (
                np.array(point.barycentric) @ self._mapped[target.triangles[point.triangle]],
                target.position(point),
            )
        elif self.found and point:
            self.probe = source.position(point), target.vertices[self._nearest.query(source.position(point))[1]]

    def lay_out(self, area: Any, region: Any) -> None:
        """In the part of the region that the toolbar and the sidebar leave free."""
        left, right = 0, region.width
        for other in area.regions:
            if other.type not in ("TOOLS", "UI") or other.width <= 1:
                continue
            start = other.x - region.x
            if start < region.width / 2:
                left = max(left, start + other.width)
            else:
                right = min(right, start)
        bottom, top = 32 * drawing.unit_size(), region.height - 90 * drawing.unit_size()
        for side, pane in enumerate(self.panes):
            pane.box = np.array([left + side * (right - left) / 2, bottom, (right - left) / 2, top - bottom]).clip(1)
            pane.rotation = np.array(region.data.view_rotation.to_matrix()).T

    def draw(self, area: Any, region: Any) -> None:
        self.lay_out(area, region)
        drawing.clear()
        for side, pane in enumerate(self.panes):
            style = "PLAIN" if self.style == "CONFIDENCE" and side == 0 else self.style
            drawing.draw_pane(pane, style, region.width, region.height)
            self._draw_points(side)
            self._draw_title(side)
        hint = "Click: place    Drag: move    X: delete    Wheel: zoom    Home: frame    Esc: close"
        drawing.draw_text(np.array([self.panes[1].box[0], 16 * drawing.unit_size()]), hint, 11, (0.65, 0.65, 0.65, 1))

    def _draw_points(self, side: int) -> None:
        pane = self.panes[side]
        for name, point in pane.markers.items():
            position = pane.position(point)
            pixel = pane.pixel(position)
            if pane.holds(pixel):
                drawing.draw_marker(pixel, name, name == self.active, pane.is_hidden(position))
        if self.probe and pane.holds(pixel := pane.pixel(self.probe[side])):
            drawing.draw_disc(pixel, 6, (0, 0, 0, 1))
            drawing.draw_disc(pixel, 4, (1, 1, 1, 0.4 if pane.is_hidden(self.probe[side]) else 1))

    def _draw_title(self, side: int) -> None:
        pane = self.panes[side]
        middle = pane.box[:2] + pane.box[2:] * [0.5, 1] + [0, 12 * drawing.unit_size()]
        if name := self.waiting(side):
            drawing.draw_text(middle, f"Click landmark {name} on {pane.name}", 14, drawing.marker_colour(name))
        else:
            drawing.draw_text(middle, f"{('Source', 'Target')[side]}: {pane.name}", 14)

    @cached_property
    def _mapped(self) -> np.ndarray:
        assert self.found
        return self.found.carry(self.panes[0].vertices)

    @cached_property
    def _nearest(self) -> cKDTree:
        return cKDTree(self._mapped, balanced_tree=False)
