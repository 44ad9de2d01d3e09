"""The kinds of training shape, each made from a seed."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.geometry.rotations import nearest_rotations
from . import damage
from .accessories import accessorised
from .anchors import make_atlas
from .assets import CATALOGUE, read_figures, verify
from .atlas import TemplateAtlas
from .bodies import Bodies
from .creatures import grow_beast, grow_biped, middle
from .figure import Figure
from .labels import as_template, labelled
from .posing import big_headed, posed, restyled
from .skeleton import ROLES, TORSO, Plan

MAIN_SHARDS, LAST_SHARDS = 150, 30
# Each kind's share of the main shards, and of the last ones, which dwell on what the main ones teach least well.
KINDS = {
    "person": (0.17, 0),
    "stylised person": (0.15, 0),
    "artist's biped": (0.12, 0),
    "grown biped": (0.1, 0),
    "artist's beast": (0.16, 0),
    "grown beast": (0.12, 0),
    "piece": (0.13, 0.15),
    "head": (0.04, 0.1),
    "hand": (0.01, 0),
    "fleshy person": (0, 0.6),
    "big-headed beast": (0, 0.15),
}
# Each bone's weight in which way a shape faces. Limbs matter only in a piece that has nothing else.
_FACING_WEIGHTS = np.array([1 if role in TORSO else 0.15 if role in ("head", "neck") else 0.02 for role in ROLES])


class Shapes:
    """With no `assets` folder there are no garments, and grown figures stand in for the artists'."""

    kinds = tuple(KINDS)
    steps = 28_000
    file = "meshkin.npz"

    def __init__(self, assets: Path | None) -> None:
        if assets:
            verify(assets)
        self.bodies = Bodies(assets and assets / "clothes")
        self.templates = {Plan.BIPED: self.bodies.template, Plan.BEAST: as_template(grow_beast(middle))}
        self.library: dict[tuple[Plan, bool], list[Figure]] = {}
        for name, entry in CATALOGUE.items():
            if assets and ("joints" in entry or "trunk" in entry):
                for figure in read_figures(assets, name):
                    figures = self.library.setdefault((figure.skeleton.plan, entry.get("held_out", False)), [])
                    figures.append(self._labelled(figure))

    def atlas(self) -> TemplateAtlas:
        return make_atlas(self.templates.values())

    def shares(self, shard: int) -> list[float]:
        return [shares[shard >= MAIN_SHARDS] for shares in KINDS.values()]

    def shards_in_use(self, step: int) -> int:
        """The set widens as training goes, so that a second process can grow it alongside."""
        return min(MAIN_SHARDS, 55 + step // 200) + min(LAST_SHARDS, max(0, step - 20_000) // 70)

    def template_of(self, kind: str, figure: Figure) -> int:
        return int(figure.skeleton.plan)

    def make(self, kind: str, rng: np.random.Generator, held_out: bool = False) -> Figure:
        """A finished shape, upright and facing -Y."""
        whole = kind
        if kind == "piece":
            whole = rng.choice(
                ["person", "stylised person", "artist's biped", "artist's beast"], p=[0.8, 0.08, 0.04, 0.08]
            )
        elif kind in ("head", "hand"):
            whole = "person" if rng.random() < 0.75 else "stylised person"
        resting = self._resting(whole, rng, held_out)
        if kind in ("head", "hand"):
            resting = (damage.head_of if kind == "head" else damage.hand_of)(resting, rng)
        figure, rotations = posed(resting, rng, shrug=kind == "fleshy person")
        if kind == "piece":
            figure = damage.cut(figure, rng)
        if rng.random() < 0.12:
            figure = damage.holed(figure, rng)
        realistic = whole in ("person", "fleshy person")
        coarsest = 0.018 if realistic else 0.04
        if rng.random() < (0.5 if realistic else 0.75):
            fuse = rng.random() < 0.15
            figure = damage.decimated(figure, 0.008 * (coarsest / 0.008) ** (rng.random() * (0.5 if fuse else 1)), fuse)
        weights = _FACING_WEIGHTS * (figure.vertex_areas() @ figure.weights)
        return replace(figure, vertices=figure.vertices @ nearest_rotations(np.tensordot(weights, rotations, 1)))

    def _resting(self, kind: str, rng: np.random.Generator, held_out: bool) -> Figure:
        if kind == "person":
            return damage.lumpy(restyled(self.bodies.draw(rng), rng, rng.uniform(0, 0.4)), rng, rng.uniform(0, 0.5))
        if kind == "fleshy person":
            body = self.bodies.draw(rng, fat=rng.uniform(0, 2.6))
            return damage.lumpy(restyled(body, rng, rng.uniform(0, 0.15)), rng, rng.uniform(0, 0.3))
        if kind == "big-headed beast":
            return big_headed(self._resting(rng.choice(["artist's beast", "grown beast"]), rng, held_out), rng)
        plan = Plan.BEAST if "beast" in kind else Plan.BIPED
        figures = self.library.get((plan, held_out))
        if kind == "stylised person":
            figure = restyled(self.bodies.draw(rng, dressed=True), rng, rng.uniform(0, 1.3))
        elif kind.startswith("artist") and figures:
            figure = restyled(figures[rng.integers(len(figures))], rng, rng.uniform(0.2, 1.1))
        else:
            figure = self._labelled((grow_beast if plan == Plan.BEAST else grow_biped)(rng.uniform))
        return damage.lumpy(accessorised(figure, rng, rng.uniform(0, 1.4)), rng, rng.uniform(0, 1))

    def _labelled(self, figure: Figure) -> Figure:
        return labelled(figure, self.templates[figure.skeleton.plan])
