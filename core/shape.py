"""A mesh made ready for matching. Preparing one does not depend on what it will be matched with."""

from dataclasses import dataclass

import numpy as np

from .backend import Backend
from .fmnet.functional_map import Spectrum
from .fmnet.model import Model
from .fmnet.readings import Reading, read_shape
from .geometry import mean_by
from .mesh import Mesh
from .surface.prepare import Surface, prepare_surface
from .surface.proxy import CELLS, Proxy, make_proxy


@dataclass(frozen=True)
class Shape:
    mesh: Mesh
    surface: Surface
    proxy: Proxy
    spectrum: Spectrum  # the proxy's, on the backend
    readings: list[Reading]

    def on_cells(self, values: np.ndarray) -> np.ndarray:
        """Each cell's mean of values on the skin's nodes."""
        return mean_by(self.proxy.cell_of, values, self.surface.skin.areas, CELLS)

    def on_nodes(self, values: np.ndarray) -> np.ndarray:
        """Values on cells, spread smoothly over the skin's nodes."""
        return self.surface.skin.blurred(values[self.proxy.cell_of], 2)


def prepare(mesh: Mesh, model: Model, backend: Backend) -> Shape:
    surface = prepare_surface(mesh)
    proxy = make_proxy(surface.skin)
    spectrum = Spectrum(*map(backend.put, (proxy.cells.areas, proxy.eigenvalues, proxy.basis)))
    return Shape(mesh, surface, proxy, spectrum, read_shape(proxy, model, backend))
