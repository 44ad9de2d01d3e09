"""What every kind of initialisation hands to FMNet and the filter."""

from dataclasses import dataclass

from ...runtime.backend import Array, squared_distances


@dataclass(frozen=True)
class Initialisation:
    """Features on both shapes' coarse clusters, which agree where those correspond. Others are about 1 apart."""

    source: Array  # (clusters, d)
    target: Array  # (clusters, d)

    def affinity(self) -> Array:
        """(target clusters, source clusters), up to 1. For features of unit length it is their cosine."""
        return 1 - squared_distances(self.target, self.source) / 2
