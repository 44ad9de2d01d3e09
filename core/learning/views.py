"""Show a stored proxy to the network anew each time: mirrored, stretched and turned."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial.transform import Rotation

from ..fmnet.turns import HALF_TURNS, RIGHT_ANGLES, principal_axes
from ..geometry import unit

# Most views are upright, since the final descriptors come from one. The rest teach the network to find upright:
# from the principal axes, from any heading, and from square to the wrong axes, as a file may hold a shape.
_VIEWS = {"upright": 0.6, "principal": 0.2, "heading": 0.15, "square": 0.05}


def view(example: Mapping[str, np.ndarray], rng: np.random.Generator) -> dict[str, np.ndarray]:
    """An upright example from a random side, with `axes`: where its back and its up now point."""
    points, normals, labels = (example[name].astype(np.float32) for name in ("points", "normals", "labels"))
    gradients = example["gradients"]
    if rng.random() < 0.5:
        for values in (points, normals, labels[:, :3], labels[:, 3:]):
            values[:, 0] *= -1
        gradients = gradients[::-1]  # swapping the tangents keeps them right-handed
    stretch = np.exp(rng.normal(0, 0.05, 3))
    stretch /= stretch.prod() ** (1 / 3)
    points = points * stretch
    normals = unit(normals / stretch) * np.linalg.norm(normals, axis=1, keepdims=True)

    match rng.choice(list(_VIEWS), p=list(_VIEWS.values())):
        case "principal":
            turn = HALF_TURNS[rng.integers(4)] @ principal_axes(points, example["areas"])
        case "heading":
            turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix()
        case "square":
            turn = rng.choice(RIGHT_ANGLES)
        case _:
            turn = np.eye(3)
    turn = Rotation.from_rotvec(rng.normal(0, rng.choice([3, 7, 16]), 3), degrees=True).as_matrix() @ turn
    turned = {"points": points @ turn.T, "normals": normals @ turn.T, "axes": turn.T[1:]}
    return {**example, **turned, "labels": labels, "gradients": gradients}
