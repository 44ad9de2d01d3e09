"""Score the match on pairs that training never saw: fresh figures, held-out assets, and things of other kinds.

The error is in hundredths of the square root of the area. Needs the `recipe` extra.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import igl
import meshkin
import numpy as np
import typer
from ablations import WITHOUT
from meshkin.core.analysis.surface import prepare_surface
from meshkin.core.runtime.shutdown import run_and_leave
from meshkin.models.recipe.shapes import Shapes
from scipy.spatial.transform import Rotation
from things import THINGS, thing

FIGURES = {  # the kinds of source and target
    "people": ("person", "fleshy person"),
    "clothed": ("person", "stylised person"),
    "toys": ("grown biped", "artist's biped"),
    "beasts": ("grown beast", "artist's beast"),
    "pieces": ("person", "piece"),
    "heads": ("head", "head"),
}
SEED = 1914  # neither training nor the choice of any constant used this one


class Pair(NamedTuple):
    source: meshkin.Mesh
    target: meshkin.Mesh
    source_labels: np.ndarray  # where each vertex is on a shape that both have in common
    target_labels: np.ndarray


def figure_pairs(shapes: Shapes, kinds: tuple[str, str], count: int, held_out: bool = True) -> Iterator[Pair]:
    rng = np.random.default_rng(SEED if held_out else 0)
    while count:
        source, target = (shapes.make(kind, rng, held_out) for kind in kinds)
        if source.skeleton.plan == target.skeleton.plan:
            count -= 1
            first, second = (meshkin.Mesh(figure.vertices, figure.triangles) for figure in (source, target))
            yield Pair(first, second, source.labels[:, :3], target.labels[:, :3])


def thing_pairs(count: int) -> Iterator[Pair]:
    rng = np.random.default_rng(SEED)
    for index in range(count):
        source, target = (thing(THINGS[index % len(THINGS)], rng) for _ in range(2))
        mesh = meshkin.Mesh(*source)
        truth = igl.upsample(*source)[0] / mesh.size()
        yield Pair(mesh, meshkin.Mesh(*igl.upsample(*target)), mesh.vertices / mesh.size(), truth)


def rotate(pair: Pair, seed: int) -> Pair:
    rotation = Rotation.random(random_state=seed)
    return pair._replace(target=meshkin.Mesh(rotation.apply(pair.target.vertices), pair.target.triangles))


def label_error(pair: Pair, **options: Any) -> float:
    """The mean over the target's visible area."""
    found = meshkin.match(pair.source, pair.target, **options)
    surface = prepare_surface(pair.target)
    cluster = surface.fine_of_mesh
    weights = surface.fine.areas[cluster] * surface.visible[cluster] / np.bincount(cluster)[cluster]
    errors = np.linalg.norm(found.carry(pair.source_labels) - pair.target_labels, axis=1)
    return 100 * float(np.average(errors, weights=weights))


def main(
    assets: Annotated[Path | None, typer.Option(help="The recipe's assets, for garments and held-out figures.")] = None,
    pairs: int = 10,
    without: Annotated[list[str] | None, typer.Option(help=f"Any of: {', '.join(WITHOUT)}.")] = None,
) -> None:
    shapes = Shapes(assets)
    sets = {name: list(figure_pairs(shapes, kinds, pairs)) for name, kinds in FIGURES.items()}
    sets["things"] = list(thing_pairs(pairs))
    for stage in without or ["nothing"]:
        for name, members in sets.items():
            errors = [label_error(rotate(pair, seed), config=WITHOUT[stage]) for seed, pair in enumerate(members)]
            print(f"without {stage}: {name:8} mean {np.mean(errors):5.2f}  worst {max(errors):5.2f}", flush=True)


if __name__ == "__main__":
    run_and_leave(lambda: typer.run(main))
