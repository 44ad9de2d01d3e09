"""The source and the target of a job, read for matching."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from scipy.spatial import cKDTree

from ...core.errors import MeshkinError
from ...core.geometry.isomorphism import have_same_order
from ...core.geometry.mesh import Mesh
from ...core.request import Request
from .character import Character, props_of, read_character
from .marks import EXCLUDED, read_marks
from .modifiers import is_modified, posed_positions


@dataclass(frozen=True)
class Subjects:
    source: Character  # as it is seen
    target: Character  # its own meshes, which are written to
    seen: Character  # the target as it is seen
    name: str  # the target's, for what is made for it
    clips: Mapping[Any, str]  # the actions that may be the source's, each with the name that its maker gave it

    def objects(self) -> list[Any]:
        return [part.object for character in (self.source, self.target) for part in character]

    def request(self, posed: bool = False, **options: Any) -> Request:
        """With `posed`, the source is matched as its armature and shape keys show it now."""
        source = self.source.mesh
        if posed:
            points = np.vstack([posed_positions(part.object, bool(part.modified)) for part in self.source])
            if points.shape != source.vertices.shape:
                raise MeshkinError(f"Posing {source.name} changes what its Mirror modifier merges. Apply the modifier.")
            source = Mesh(points, source.triangles, source.name)
        return Request(
            source,
            self.seen.mesh,
            exclude_source=_read_excluded(self.source),
            exclude_target=_read_excluded(self.seen),
            props=(props_of(self.source), props_of(self.seen)),
            **options,
        )


def _read_excluded(character: Character) -> np.ndarray:
    return np.concatenate([read_marks(part.data, EXCLUDED) for part in character])


def own_vertices(character: Character, seen: Character) -> np.ndarray:
    """For each of a character's own vertices, the one that it is seen as."""
    rows = []
    for own, shown in zip(character, seen, strict=True):
        if shown.modified and any(one.type == "MIRROR" and any(one.use_bisect_axis) for one in own.object.modifiers):
            tree = cKDTree(seen.mesh.vertices[shown.vertices])
            rows.append(shown.vertices.start + tree.query(character.mesh.vertices[own.vertices])[1])
        else:
            rows.append(shown.vertices.start + np.arange(len(own.data.vertices)))
    return np.concatenate(rows)


@contextmanager
def read_subjects(
    sources: list[Any], targets: list[Any], name: str = "", clips: Mapping[Any, str] | None = None
) -> Iterator[Subjects]:
    """`name` is that of a target of several objects. By default, any action of the file may be the source's."""
    if shared := set(sources) & set(targets):
        raise MeshkinError(f"{shared.pop().name} is both the source and the target. Pick two different objects.")
    source, target = read_character(sources), read_character(targets, built=True)
    with ExitStack() as stack:
        seen = target
        if not have_same_order(source.mesh, target.mesh):  # a copy is exact, whatever modifiers each has
            source = read_character(sources, stack) if any(map(is_modified, sources)) else source
            seen = read_character(targets, stack, built=True) if any(map(is_modified, targets)) else target
        clips = {action: action.name for action in bpy.data.actions} if clips is None else clips
        yield Subjects(source, target, seen, name if name and len(targets) > 1 else target.body().object.name, clips)
