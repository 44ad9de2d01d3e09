"""Show a stored proxy to the network anew each time: mirrored, stretched and rotated."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from ..analysis.network.layers import Inputs
from ..analysis.proxy import Proxy
from ..geometry.primitives import unit
from ..geometry.rotations import AXIS_FLIPS, CUBE_ROTATIONS, principal_axes

Example = Mapping[str, np.ndarray]

# Most views are upright, since the final descriptors come from one. The rest teach the network to find upright:
# from the principal axes, from any heading, and from square to the wrong axes, as a file may hold a shape.
_VIEWS = {"upright": 0.6, "principal": 0.2, "heading": 0.15, "square": 0.05}


def as_example(proxy: Proxy, rotation: np.ndarray) -> dict[str, np.ndarray]:
    """The network's inputs by name, rotated upright."""
    coarse = proxy.coarse
    parts = (
        coarse.points @ rotation.T,
        coarse.normals @ rotation.T,
        coarse.areas,
        proxy.eigenvalues,
        proxy.basis,
        proxy.gradients,
    )
    return dict(zip(Inputs._fields, [*(part.astype(np.float32) for part in parts), proxy.coarsest_of], strict=True))


def batched(examples: Sequence[Example], device: str) -> dict[str, torch.Tensor]:
    batch = {name: torch.from_numpy(np.stack([one[name] for one in examples])) for name in examples[0]}
    return {name: v.to(device, torch.float32 if v.is_floating_point() else torch.int64) for name, v in batch.items()}


def inputs_of(batch: Mapping[str, torch.Tensor]) -> Inputs:
    return Inputs(*(batch[name] for name in Inputs._fields))


def mirrored(example: Example) -> dict[str, np.ndarray]:
    signs = {"points": [-1, 1, 1], "normals": [-1, 1, 1], "labels": [-1, 1, 1] * 2}
    flipped = {name: example[name] * np.array(signs[name], np.float32) for name in signs.keys() & example.keys()}
    return {**example, **flipped, "gradients": example["gradients"][::-1]}  # swapped tangents stay right-handed


def view(example: Example, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """An upright example, or its mirror image, from a random side."""
    return perturb(mirrored(example) if rng.random() < 0.5 else example, rng, upright=False)


def perturb(example: Example, rng: np.random.Generator, upright: bool) -> dict[str, np.ndarray]:
    """With `axes`: where its back and its up now point. If it is to stay `upright`, it is only tilted."""
    points, normals = (example[name].astype(np.float32) for name in ("points", "normals"))
    stretch = np.exp(rng.normal(0, 0.05, 3))
    stretch /= stretch.prod() ** (1 / 3)
    points = points * stretch
    normals = unit(normals / stretch) * np.linalg.norm(normals, axis=1, keepdims=True)

    match "upright" if upright else rng.choice(list(_VIEWS), p=list(_VIEWS.values())):
        case "principal":
            rotation = AXIS_FLIPS[rng.integers(4)] @ principal_axes(points, example["areas"])
        case "heading":
            rotation = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix()
        case "square":
            rotation = rng.choice(CUBE_ROTATIONS)
        case _:
            rotation = np.eye(3)
    rotation = Rotation.from_rotvec(rng.normal(0, rng.choice([3, 7, 16]), 3), degrees=True).as_matrix() @ rotation
    return {**example, "points": points @ rotation.T, "normals": normals @ rotation.T, "axes": rotation.T[1:]}
