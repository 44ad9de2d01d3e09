"""What each stage of the pipeline is given."""

from dataclasses import dataclass, field

from ..analysis.shape import Shape, is_familiar
from ..geometry.landmarks import NO_LANDMARKS, Landmarks
from .config import MatchConfig


@dataclass(frozen=True)
class ShapePair:
    source: Shape
    target: Shape
    landmarks: Landmarks = NO_LANDMARKS
    config: MatchConfig = field(default_factory=MatchConfig)

    @property
    def shapes(self) -> tuple[Shape, Shape]:
        return self.source, self.target

    @property
    def familiar_count(self) -> int:
        """How many of the two are of a kind that the network has learned."""
        return sum(map(is_familiar, self.shapes)) if self.config.learned_initialisation else 0
