"""Meshkin: find which point is which on two meshes, and carry data between them.

This file is both the library's front door and the Blender extension's. Names load on first use, so that enabling the
add-on or asking the command for help does not wait for scipy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .core.correspondence import Correspondence
    from .core.errors import MeshkinError
    from .core.learning.training import train
    from .core.mesh import Mesh
    from .core.pipeline import match
    from .core.places import SurfacePoint
    from .core.pmf.bijection import Bijection, filter_map
    from .core.rigged import Rigged

__all__ = [
    "Bijection",
    "Correspondence",
    "Mesh",
    "MeshkinError",
    "Rigged",
    "SurfacePoint",
    "filter_map",
    "match",
    "train",
]
_HOMES = {
    "Bijection": "pmf.bijection",
    "Correspondence": "correspondence",
    "Mesh": "mesh",
    "MeshkinError": "errors",
    "Rigged": "rigged",
    "SurfacePoint": "places",
    "filter_map": "pmf.bijection",
    "match": "pipeline",
    "train": "learning.training",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".core.{_HOMES[name]}", __name__), name)


def register() -> None:
    from .addon import registry

    registry.register()


def unregister() -> None:
    from .addon import registry

    registry.unregister()
