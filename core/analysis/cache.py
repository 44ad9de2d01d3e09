"""The last few prepared shapes, so that matching again after one more landmark does not prepare them again."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from ..geometry.decimation import DENSE, Decimated, reduced
from ..geometry.mesh import Mesh
from ..io.digest import digest
from ..runtime.backend import Backend
from .network.model import Model
from .shape import Shape, prepare

_MOST = 2  # a source and a target


class ShapeCache:
    def __init__(self) -> None:
        self.reductions: dict[str, Decimated] = {}
        self.shapes: dict[tuple, Shape] = {}
        self.surveys: dict[str, np.ndarray] = {}
        self._lock = threading.Lock()

    def reduce(self, mesh: Mesh) -> Decimated:
        if len(mesh.vertices) <= DENSE:
            return reduced(mesh)
        return self.kept(self.reductions, digest(mesh.vertices, mesh.triangles), lambda: reduced(mesh))

    def prepare(self, mesh: Mesh, model: Model, backend: Backend, cut: np.ndarray | None = None) -> Shape:
        cut = np.zeros(len(mesh.vertices), bool) if cut is None else cut
        key = digest(mesh.vertices, mesh.triangles, cut), model, backend
        return self.kept(self.shapes, key, lambda: prepare(mesh, model, backend, cut))

    def clear(self) -> None:
        self.reductions.clear()
        self.shapes.clear()
        self.surveys.clear()

    def kept(self, things: dict, key: object, make: Callable[[], Any]) -> Any:
        if (thing := things.pop(key, None)) is None:
            thing = make()
        with self._lock:
            things[key] = thing
            if len(things) > _MOST:
                del things[next(iter(things))]
        return thing


SHARED_CACHE = ShapeCache()  # this process's, for the add-on and the commands
