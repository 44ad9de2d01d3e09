"""What every kind of guess hands to the filter."""

from dataclasses import dataclass

from ...runtime.backend import Array


@dataclass(frozen=True)
class Initialisation:
    """Features for both shapes' cells, which should agree where cells correspond. Unrelated ones are about 1 apart."""

    source: Array  # (cells, d)
    target: Array  # (cells, d)
    bonus: float  # what is known for or against it beforehand, added to the pair's score
