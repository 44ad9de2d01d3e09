"""The score by which coarse maps are compared."""

from array_api_compat import array_namespace

from ..geometry.spectrum import heat_signatures
from ..runtime.backend import Array, squared_distances
from .pmf.kernels import Round, cosine_kernel
from .shape_pair import ShapePair

CONTINUITY = Round(1e-3, weight=1)
# Each initialisation flatters itself with its own features. Between things that the network does not know, heat
# signatures are a judge that none has used. They change with scale, so they would misjudge a piece of a known body.
HEAT_WEIGHT, HEAT_TIMES = 1.5, (2e-3, 8e-3, 3e-2)


def score_map(pair: ShapePair, plan: Array, affinity: Array, prior: float) -> float:
    xp, spectra = array_namespace(plan), (pair.source.spectrum, pair.target.spectrum)
    score = float(xp.sum(plan * (affinity + cosine_kernel(*spectra, CONTINUITY).smooth(plan)))) + prior
    if not pair.familiar_count:
        columns, rows = (heat_signatures(one.eigenvalues, one.basis, HEAT_TIMES) for one in spectra)
        score -= HEAT_WEIGHT * float(xp.sum(plan * squared_distances(rows, columns)))
    return score
