"""The latest match, kept while Blender is open."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..core.correspondence import Correspondence
    from ..core.progress import Progress
    from ..core.request import Request

latest: "dict[str, Correspondence]" = {}


def matched(request: "Request", progress: "Progress") -> "Correspondence":
    """The latest match if nothing that decides it has changed since, and otherwise a new one."""
    if (digest := request.digest()) not in latest:
        found = request.matched("cpu", progress)
        latest.clear()
        latest[digest] = found
    return latest[digest]
