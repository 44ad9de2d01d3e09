"""The source and the target that the user has picked, and the options of their match."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ...core.errors import MeshkinError
from ...core.options.match import SceneMatchOptions
from ...core.request import Request
from ..scene.landmarks import paired_landmarks
from ..scene.names import PICKED, named_objects
from ..scene.records import strip_number
from ..scene.subjects import Subjects, read_subjects
from .properties import parse_values

_NO_NAMES = ("Collection", PICKED)  # of collections, which say nothing of the character


@dataclass(frozen=True)
class Pairing:
    """A source and a target by name, which holds through an undo, and how they are to be matched."""

    source: str
    target: str
    choices: dict[str, Any]

    def objects(self) -> tuple[list[Any], list[Any]]:
        return named_objects(self.source, "source"), named_objects(self.target, "target")

    def request(self, subjects: Subjects) -> Request:
        options = parse_values(self.choices, SceneMatchOptions)
        landmarks = paired_landmarks(subjects.source, subjects.seen)
        return subjects.request(options.posed, landmarks=landmarks, garment=options.garment, **options.request_fields())

    @contextmanager
    def unchanged(self, request: Request) -> Iterator[Subjects]:
        name = self.target.removesuffix("/")
        with read_subjects(*self.objects(), "" if strip_number(name) in _NO_NAMES else name) as subjects:
            if self.request(subjects).digest() != request.digest():
                raise self.changed()
            yield subjects

    def changed(self) -> MeshkinError:
        return MeshkinError(f"{self.source} or {self.target} changed while Meshkin was at work. Try again.")
