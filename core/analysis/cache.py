"""The last few analysed shapes, so that matching again after one more landmark does not analyse them again."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from ..geometry.decimation import DENSE, Decimated, decimate
from ..geometry.mesh import Mesh
from ..io.digest import digest
from ..runtime.backend import Backend
from .network.model import Model
from .shape import Shape, analyse

_MOST = 2  # a source and a target


class ShapeCache:
    def __init__(self) -> None:
        self.decimated: dict[str, Decimated] = {}
        self.shapes: dict[tuple, Shape] = {}
        self.characters: dict[str, np.ndarray] = {}
        self._lock = threading.Lock()

    def decimate(self, mesh: Mesh) -> Decimated:
        if len(mesh.vertices) <= DENSE:
            return decimate(mesh)
        return self.remember(self.decimated, digest(mesh.vertices, mesh.triangles), lambda: decimate(mesh))

    def analyse(self, mesh: Mesh, model: Model, backend: Backend, cut: np.ndarray | None = None) -> Shape:
        cut = np.zeros(len(mesh.vertices), bool) if cut is None else cut
        key = digest(mesh.vertices, mesh.triangles, cut), model, backend
        return self.remember(self.shapes, key, lambda: analyse(mesh, model, backend, cut))

    def clear(self) -> None:
        self.decimated.clear()
        self.shapes.clear()
        self.characters.clear()

    def remember(self, things: dict, key: object, make: Callable[[], Any]) -> Any:
        if (thing := things.pop(key, None)) is None:
            thing = make()
        with self._lock:
            things[key] = thing
            if len(things) > _MOST:
                del things[next(iter(things))]
        return thing


SHARED_CACHE = ShapeCache()  # this process's, for the add-on and the commands
