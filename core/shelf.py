"""The last few prepared shapes, so that matching again after one more landmark does not prepare them again."""

import hashlib

import numpy as np

from .backend import Backend
from .fmnet.model import Model
from .mesh import Mesh
from .shape import Shape, prepare

_MOST = 2  # a source and a target


def digest(*arrays: np.ndarray) -> str:
    total = hashlib.blake2b(digest_size=16)
    for values in arrays:
        total.update(repr(values.shape).encode())
        total.update(np.ascontiguousarray(values).data)
    return total.hexdigest()


class Shelf:
    def __init__(self) -> None:
        self.shapes: dict[tuple, Shape] = {}

    def prepare(self, mesh: Mesh, model: Model, backend: Backend, cut: np.ndarray | None = None) -> Shape:
        cut = np.zeros(len(mesh.vertices), bool) if cut is None else cut
        key = digest(mesh.vertices, mesh.triangles, cut), model, backend
        self.shapes[key] = self.shapes.pop(key) if key in self.shapes else prepare(mesh, model, backend, cut)
        if len(self.shapes) > _MOST:
            del self.shapes[next(iter(self.shapes))]
        return self.shapes[key]
