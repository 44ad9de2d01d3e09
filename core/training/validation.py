"""Hold some of a library back, and judge a model by how it matches those with the rest."""

from dataclasses import replace

import numpy as np

from ..analysis.descriptors import describe_shape
from ..analysis.network.model import Model
from ..analysis.proxy import distortion
from ..analysis.shape import analyse
from ..matching.coarse import find_coarse_map
from ..matching.shape_pair import ShapePair
from ..runtime.backend import Backend
from .library import Library

MOST_HELD = 6
EACH = 2  # partners for each


class Validation:
    """Labelled meshes make the better judges, where enough would be left to learn from."""

    def __init__(self, library: Library) -> None:
        self.library, everyone = library, np.random.default_rng(0).permutation(len(library.entries)).tolist()
        self.held: list[int] = []
        self.others, most = everyone, min(-(-len(everyone) // 6), MOST_HELD)
        for one in everyone:
            if len(self.held) < most and len(library.kin(one, self.others)) > 2 * len(library.kin(one, self.held)) + 1:
                self.held, self.others = [*self.held, one], [other for other in self.others if other != one]
        self.measure = "geodesic error" if self.held else "distortion"
        partners = library.kin if self.held else library.likest
        if not self.held:
            self.held = [one for one in everyone if not library.kin(one, everyone)][:most] or everyone[:1]
            self.others = [one for one in everyone if one not in self.held]
        self.pairs = [(source, target) for target in self.held for source in partners(target, self.others)[:EACH]]
        needed = {one for pair in self.pairs for one in pair}
        self.shapes = {one: analyse(library.entries[one].mesh, library.model, Backend()) for one in needed}

    def figure(self, model: Model) -> float:
        """Of the coarse map, in hundredths of the square root of the area."""
        shapes = {
            index: replace(shape, model=model, orientations=describe_shape(shape.proxy, model, shape.backend))
            for index, shape in self.shapes.items()
        }
        figures = []
        for source, target in self.pairs:
            found = find_coarse_map(ShapePair(shapes[source], shapes[target])).plan.argmax(axis=1)
            source_proxy, target_proxy = shapes[source].proxy, shapes[target].proxy
            if self.measure == "distortion":
                figures.append(distortion(source_proxy, target_proxy, found))
            else:
                truth = self.library.truth(source, target)
                figures.append(source_proxy.distances[found[truth.clusters], truth.partners].mean())
        return 100 * float(np.mean(figures))
