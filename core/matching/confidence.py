"""How far each part of a match can be trusted."""

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from ..analysis.shape import FAMILIAR, Shape
from ..geometry.landmarks import Landmarks
from ..geometry.primitives import matvec, smoothstep
from ..geometry.spectrum import heat_signatures
from .coarse import CellMatch
from .correspondence import Correspondence
from .registration.nonrigid_icp import Wrap

# How much of each sign of trouble costs a factor of e in confidence.
UNLIKE = 0.2  # squared distance between the descriptors of a node and of the place where it lands
STRAIN = 1.0  # bending energy, against the edges' squared lengths
DRIFT = 0.06  # distance, at unit area, from where the filter put the node's cell
STRANGENESS = 0.75  # how much better the network knows one shape than the other, from 0 to 1
UNUSED = 1.0  # the share of the source that nothing lands near, if the network cannot say that the target is a piece
VOUCHED = 0.03  # how far round a landmark the user's word holds
WEAK = 0.45  # a good match needs no landmark if its weakest place has this much confidence
_KNOWN = FAMILIAR - 0.04, FAMILIAR + 0.04


def node_confidence(source: Shape, target: Shape, cells: CellMatch, wrap: Wrap, landmarks: Landmarks) -> np.ndarray:
    """(skin nodes,) 0 to 1."""
    skin = target.surface.skin
    under = cKDTree(source.surface.skin.points).query(wrap.positions)[1]
    unlike = ((source.on_nodes(cells.source_features)[under] - target.on_nodes(cells.target_features)) ** 2).sum(axis=1)
    ours, theirs = smoothstep(np.array([one.readings[0].certainty for one in (source, target)]), *_KNOWN)
    unused = np.average(
        cKDTree(wrap.positions).query(source.surface.skin.points)[0] > 0.025, weights=source.surface.skin.areas
    )
    doubt = unlike / UNLIKE + strain(target, wrap) / STRAIN + (wrap.drift / DRIFT) ** 2
    doubt += ((ours - theirs) / STRANGENESS) ** 4 + (1 - min(ours, theirs)) * unused / UNUSED
    trust = wrap.presence * np.exp(-skin.blur(doubt, 6))
    return 1 - (1 - trust) * (1 - _near(target, landmarks, VOUCHED))


def weakest_vertex(target: Shape, trust: np.ndarray, presence: np.ndarray, landmarks: Landmarks) -> int:
    """The target vertex amid the most doubt. A tip is preferred, as it is easy to find on the other mesh."""
    proxy, surface = target.proxy, target.surface
    # A landmark is of less use on something that the source does not have.
    doubt = target.on_cells(((1 - trust) * (0.3 + presence))[:, None])[:, 0]
    tips = heat_signatures(proxy.eigenvalues, proxy.basis, [2e-3])[:, 0]
    worth = target.on_nodes(proxy.cells.blur(doubt, 6) * np.exp(0.3 * tips)) * (1 - _near(target, landmarks, 0.08))
    choices = np.unique(surface.faces)
    nodes = surface.node_of_mesh[choices]
    return int(choices[(worth[surface.host_of[nodes]] * surface.visible[nodes]).argmax()])


def next_landmark(found: Correspondence) -> int:
    """The weakest vertex, or -1 if no landmark is needed, or none would cure the fault."""
    is_needed = found.weakest >= 0 and not found.cause and (found.doubtful or found.confidence[found.weakest] < WEAK)
    return found.weakest if is_needed else -1


def _near(target: Shape, landmarks: Landmarks, reach: float) -> np.ndarray:
    """(skin nodes,) 1 at a landmark, and falling away from it."""
    if not len(landmarks):
        return np.zeros(len(target.surface.skin))
    distance = dijkstra(target.surface.skin.paths(), indices=target.nodes_at(landmarks.target), min_only=True)
    return np.exp(-0.5 * (distance / reach) ** 2)


def strain(target: Shape, wrap: Wrap) -> np.ndarray:
    skin = target.surface.skin
    first, second = skin.edges.T
    expected = matvec(wrap.linear[first], skin.points[first] - skin.points[second])
    found = wrap.positions[first] - wrap.positions[second]
    misfit, length = (
        np.bincount(skin.edges.ravel(), np.repeat((vectors**2).sum(axis=1), 2), len(skin))
        for vectors in (found - expected, np.hstack([found, expected]))
    )
    return misfit / (length + 1e-30)
