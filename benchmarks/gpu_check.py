"""`make gpu-check`: the backend tests on the GPU, then timings.

It also runs as a plain script from a checkout, with nothing installed but torch and the core's libraries.
"""

import argparse
import importlib.util
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parents[1]


def load_checkout() -> None:
    """Import the checkout as `meshkin`, whatever its folder is called."""
    spec = importlib.util.spec_from_file_location(
        "meshkin", ROOT / "__init__.py", submodule_search_locations=[str(ROOT)]
    )
    assert spec and spec.loader
    sys.modules["meshkin"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    sys.path.insert(0, str(ROOT / "tests"))


def milliseconds(work: Callable[[], object]) -> float:
    """The median of five warm runs. Each piece of work ends by fetching its result, so the device has finished."""
    times = []
    for _ in range(6):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def timings(device: str) -> dict[str, float]:
    import igl
    import numpy as np
    from meshkin import Mesh, filter_map, match
    from meshkin.core.analysis.descriptors import describe_shape
    from meshkin.core.analysis.proxy import farthest_points
    from meshkin.core.matching.coarse import find_coarse_map
    from meshkin.core.matching.pmf.assignment import assign
    from meshkin.core.matching.shape_pair import ShapePair
    from meshkin.core.runtime.backend import choose_backend, to_numpy

    checks, backend = importlib.import_module("backend_checks"), choose_backend(device)
    source, target = checks.shapes(backend)
    scores = target.descriptors.values @ source.descriptors.values.T
    first, second = (
        Mesh(*igl.qslim(np.asfortranarray(one.vertices), np.asfortranarray(one.triangles, np.int32), faces)[:2])
        for one, faces in zip(checks.meshes(), (10_040, 10_000), strict=True)
    )
    points = np.column_stack([farthest_points(source.mesh.vertices, 20)] * 2)
    work: dict[str, Callable[[], object]] = {
        "FMNet and PMF on one pair": lambda: (
            [describe_shape(one.proxy, one.model, backend) for one in (source, target)],
            find_coarse_map(ShapePair(source, target)),
        ),
        "of which one assignment": lambda: to_numpy(assign(scores)),
        "whole match, 5,000 vertices": lambda: match(first, second, device=device),
        "bijection on 10,000 points": lambda: filter_map(
            source.mesh, target.mesh, points, samples=10_000, device=device
        ),
    }
    return {name: milliseconds(piece) for name, piece in work.items()}


def main() -> None:
    import torch

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="best", help="cuda or mps; torch-cpu tries the script with no GPU")
    device = parser.parse_args().device
    load_checkout()
    from meshkin.core.errors import DeviceWarning
    from meshkin.core.runtime.backend import choose_backend

    warnings.simplefilter("error", DeviceWarning)  # or the CPU would be timed in a failed GPU's place
    if not (backend := choose_backend(device)).torch_device:
        sys.exit("torch finds no GPU, so nothing was checked.")
    print(f"torch {torch.__version__} on {backend.name()}")
    for check in importlib.import_module("backend_checks").CHECKS:
        check(backend)
        print(f"passed: {check.__name__}", flush=True)
    on_cpu, on_gpu = timings("cpu"), timings(device)
    print(f"{'milliseconds':34}{'numpy':>8}{'torch':>8}")
    for name in on_cpu:
        print(f"{name:34}{on_cpu[name]:8.0f}{on_gpu[name]:8.0f}")


if __name__ == "__main__":
    main()
