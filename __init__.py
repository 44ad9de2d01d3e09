"""Meshkin: find which point is which on two meshes, and carry data between them.

This file is both the library's front door and the Blender extension's. Names load on first use, so that enabling the
add-on or asking the command for help does not wait for scipy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .core.errors import MeshkinError
    from .core.geometry.mesh import Mesh
    from .core.geometry.surface_points import SurfacePoint
    from .core.match import match
    from .core.matching.correspondence import Correspondence
    from .core.matching.pmf.bijection import Bijection, filter_map
    from .core.training.rigged import Rigged
    from .core.training.train import train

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
    "Bijection": "matching.pmf.bijection",
    "Correspondence": "matching.correspondence",
    "Mesh": "geometry.mesh",
    "MeshkinError": "errors",
    "Rigged": "training.rigged",
    "SurfacePoint": "geometry.surface_points",
    "filter_map": "matching.pmf.bijection",
    "match": "match",
    "train": "training.train",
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
