"""What happens to meshes: decimation, fused limbs, holes, lumps, and being cut to pieces."""

from dataclasses import replace

import igl
import numpy as np
from scipy import sparse

from ...core.geometry.closest_points import closest_points
from ...core.geometry.clusters import grid_boxes, grid_clustering
from ...core.geometry.primitives import components, half_edges, unit
from .figure import Figure
from .skeleton import ARM, LEG, TORSO, bones


def decimated(figure: Figure, spacing: float, fuse: bool) -> Figure:
    """Merge the vertices in each box of a grid, `spacing` at unit area. With `fuse`, across sheets that touch too."""
    points = figure.vertices / figure.size()
    if fuse:
        group = np.unique(np.floor(points / spacing) @ [1, 2**12, 2**24], return_inverse=True)[1]
    else:
        group = grid_clustering(figure.triangles, grid_boxes(points, spacing))
    blend = sparse.csr_array((1 / np.bincount(group)[group], (group, np.arange(len(group)))))
    triangles = group[figure.triangles]
    return figure.blended(blend, triangles).only((triangles != np.roll(triangles, 1, axis=1)).all(axis=1))


def simplified(figure: Figure, share: float) -> Figure:
    """Collapse edges down to a share of the faces, as an artist's decimation does. It needs a manifold."""
    vertices, triangles = igl.qslim(
        np.asfortranarray(figure.vertices),
        np.asfortranarray(figure.triangles, np.int32),
        int(share * len(figure.triangles)),
    )[:2]
    if not len(triangles):
        return figure
    blend = closest_points(vertices, figure.vertices, figure.triangles).blend(len(figure.vertices))
    return replace(figure.blended(blend, triangles.astype(np.int64)), vertices=vertices)


def lumpy(figure: Figure, rng: np.random.Generator, strength: float) -> Figure:
    """A smooth warp, the same on both sides, so that no exact outline can be learned."""
    size = figure.size()
    folded = np.column_stack([np.abs(figure.vertices[:, 0]), figure.vertices[:, 1:]]) / size
    waves = rng.normal(size=(3, 12)) * np.geomspace(3, 22, 12)
    heights = rng.normal(size=(12, 3)) / np.linalg.norm(waves, axis=0).clip(5)[:, None]
    shift = np.sin(folded @ waves + rng.uniform(0, 2 * np.pi, 12)) @ heights
    shift[:, 0] *= np.tanh(figure.vertices[:, 0] / (0.08 * size))
    return replace(figure, vertices=figure.vertices + 0.06 * strength * size * shift)


def holed(figure: Figure, rng: np.random.Generator) -> Figure:
    centres = figure.vertices[figure.triangles].mean(axis=1)
    kept = np.ones(len(centres), bool)
    for centre in rng.choice(centres, rng.integers(1, 7)):
        kept &= np.linalg.norm(centres - centre, axis=1) > figure.size() * rng.uniform(0.015, 0.07)
    return figure.only(kept)


def cut(figure: Figure, rng: np.random.Generator) -> Figure:
    """Between a tenth and nine tenths of the figure: one side of a plane, or all but some limbs."""
    area = figure.vertex_areas()
    if rng.random() < 0.15:
        limbs = [bones(*limb[rng.integers(3) :], side=side) for limb in (ARM[1:], LEG) for side in (1, -1)]
        lost = [bone for limb in [*limbs, bones("head")] if rng.random() < 0.45 for bone in limb]
        return where(figure, figure.on(lost) < 0.5)
    axis = np.eye(3)[rng.choice(3, p=[0.3, 0.1, 0.6])] * rng.choice([1, -1], p=[0.65, 0.35])
    height = figure.vertices @ unit(axis + rng.normal(0, rng.choice([0.08, 0.5]), 3))
    order = height.argsort()
    level = height[order][np.searchsorted(area[order].cumsum(), rng.uniform(0.1, 0.9) * area.sum())]
    piece = where(figure, height > level)
    return largest_part(piece) if rng.random() < 0.7 else piece


def head_of(figure: Figure, rng: np.random.Generator) -> Figure:
    """A head, with some of the neck and shoulders or none; now and then the face alone."""
    skeleton, (neck, head) = figure.skeleton, bones("neck", "head")
    local = (figure.vertices - skeleton.heads[head]) @ skeleton.rotations()[head]
    reach = np.linalg.norm(skeleton.heads[head] - skeleton.heads[neck])
    kept = (local[:, 2] - rng.uniform(0, 0.5) * local[:, 1] > -reach * rng.uniform(0.6, 1.9)) | (
        figure.on([head]) > 0.5
    )
    kept &= figure.on(bones("head", "neck", "clavicle", *TORSO)) > 0.5
    kept &= (np.abs(local[:, 0]) < reach * rng.uniform(0.9, 1.8)) | (figure.on([head]) > 0.5)
    if rng.random() < 0.15:
        kept &= local[:, 1] < reach * rng.uniform(-0.2, 0.3)
    return where(figure, kept)


def hand_of(figure: Figure, rng: np.random.Generator) -> Figure:
    forearm, hand = bones("forearm", "hand", side=rng.choice([1, -1]))
    near = np.linalg.norm(figure.vertices - figure.skeleton.heads[hand], axis=1)
    wrist = (figure.on([forearm, hand]) > 0.5) & (near < figure.skeleton.lengths()[forearm] * rng.uniform(0.1, 0.7))
    return largest_part(where(figure, wrist | (figure.on([hand]) > 0.5)))


def largest_part(figure: Figure) -> Figure:
    part = components(half_edges(figure.triangles), len(figure.vertices))
    return where(figure, part == np.bincount(part, figure.vertex_areas()).argmax())


def where(figure: Figure, vertices: np.ndarray) -> Figure:
    return figure.only(vertices[figure.triangles].all(axis=1))
