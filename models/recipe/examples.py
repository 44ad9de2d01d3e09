"""Shapes as the network sees them, with a label for each cluster, stored in seeded shards."""

from pathlib import Path

import numpy as np

from ...core.analysis.proxy import COARSE_CLUSTERS, make_proxy
from ...core.analysis.surface import prepare_surface
from ...core.geometry.mesh import Mesh
from ...core.geometry.primitives import areas, mean_by
from ...core.io.files import replacing
from ...core.training.augmentation import as_example
from .closeups import CloseUps
from .figure import Figure
from .shapes import Shapes

SHARD = 100  # shapes in a file
_SEED = 2027


def read_shard(shapes: Shapes | CloseUps, folder: Path, number: int, held_out: bool) -> list[dict[str, np.ndarray]]:
    with np.load(grown_shard(shapes, folder, number, held_out)) as file:
        arrays = dict(file)
    return [{name: values[row] for name, values in arrays.items()} for row in range(SHARD)]


def grown_shard(shapes: Shapes | CloseUps, folder: Path, number: int, held_out: bool) -> Path:
    """The shard's file, made now if it is not there."""
    path = folder / f"{'validation' if held_out else 'training'}-{number:04}.npz"
    if path.exists():
        return path
    rows = []
    for row in range(SHARD):
        rng = np.random.default_rng([_SEED, held_out, number, row])
        index = rng.choice(len(shapes.kinds), p=shapes.shares(number))
        figure = shapes.make(shapes.kinds[index], rng, held_out)
        rows.append(example(figure, shapes.template_of(shapes.kinds[index], figure)) | {"kind": np.array(index)})
    with replacing(path) as scratch:
        np.savez(scratch, **{name: np.stack([row[name] for row in rows]) for name in rows[0]})
    return path


def example(figure: Figure, template: int) -> dict[str, np.ndarray]:
    surface = prepare_surface(Mesh(figure.vertices, figure.triangles))
    proxy = make_proxy(surface.outer)
    labels = figure.on_surface(surface).labels[surface.triangles].reshape(-1, 6)
    weights = np.repeat(areas(surface.vertices, surface.triangles), 3)
    labels = mean_by(surface.fine_of[surface.triangles].ravel(), labels, weights, len(surface.fine))
    inputs = as_example(proxy, np.eye(3))
    halves = {name: inputs[name].astype(np.float16) for name in ("points", "normals", "basis", "gradients")}
    labels = mean_by(proxy.coarse_of, labels[surface.visible], surface.outer.areas, COARSE_CLUSTERS)
    return (
        inputs
        | halves
        | {
            "coarsest_of": proxy.coarsest_of.astype(np.uint8),
            "labels": labels.astype(np.float32),
            "spacing": np.median(np.linalg.norm(np.subtract(*labels[proxy.coarse.edges.T, :3]), axis=1)).astype(
                np.float32
            ),
            "plan": np.array(template),
        }
    )
