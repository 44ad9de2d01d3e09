"""The latest match, kept while Blender is open."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ..core.correspondence import Correspondence
    from ..core.mesh import Mesh
    from ..core.progress import Progress


@dataclass(frozen=True)
class Match:
    source: "Mesh"
    target: "Mesh"
    found: "Correspondence"


latest: Match | None = None


def matched(source: "Mesh", target: "Mesh", progress: "Progress") -> "Correspondence":
    """The latest match if neither mesh has changed at all since, and otherwise a new one."""
    from ..core.pipeline import match

    global latest
    if latest and _same(latest.source, source) and _same(latest.target, target):
        found = latest.found
    else:
        found = match(source, target, device="cpu", progress=progress)
    latest = Match(source, target, found)  # again even if reused, as either may have been renamed
    return found


def _same(first: "Mesh", second: "Mesh") -> bool:
    return np.array_equal(first.vertices, second.vertices) and np.array_equal(first.triangles, second.triangles)
