"""`make gpu-check`: the backend tests on CUDA, then timings.

It also runs as a plain script from a checkout, with nothing installed but torch and the core's libraries.
"""

import argparse
import importlib.util
import statistics
import sys
import time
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


def timings(device: str | None) -> dict[str, float]:
    from meshkin.core.backend import Backend, to_numpy
    from meshkin.core.coarse import match_cells
    from meshkin.core.fmnet.model import shipped_model
    from meshkin.core.fmnet.readings import read_shape
    from meshkin.core.landmarks import checked_landmarks
    from meshkin.core.pipeline import match_shapes
    from meshkin.core.pmf.assignment import assign
    from meshkin.core.shape import prepare

    checks, backend, model = importlib.import_module("backend_checks"), Backend(device), shipped_model()
    (source, target), meshes = checks.shapes(backend), checks.meshes()
    none, scores = (
        checked_landmarks(None, *meshes)[0],
        target.readings[0].descriptors @ source.readings[0].descriptors.T,
    )
    work: dict[str, Callable[[], object]] = {
        "network, all views of one shape": lambda: read_shape(source.proxy, model, backend),
        "functional map and filter": lambda: match_cells(source, target, none),
        "one assignment, 1,024 cells": lambda: to_numpy(assign(scores)),
        "whole match": lambda: match_shapes(
            prepare(meshes[0], model, backend), prepare(meshes[1], model, backend), none
        ),
    }
    return {name: milliseconds(piece) for name, piece in work.items()}


def main() -> None:
    import torch

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"], help="cpu tries the script with no GPU")
    device = parser.parse_args().device
    if device == "cuda" and not torch.cuda.is_available():
        sys.exit("torch finds no CUDA GPU, so nothing was checked.")
    load_checkout()
    from meshkin.core.backend import Backend

    print(f"torch {torch.__version__} on {torch.cuda.get_device_name() if device == 'cuda' else 'the CPU'}")
    for check in importlib.import_module("backend_checks").CHECKS:
        check(Backend(device))
        print(f"passed: {check.__name__}", flush=True)
    ours, theirs = timings(None), timings(device)
    print(f"{'milliseconds':34}{'numpy':>8}{device:>8}")
    for name in ours:
        print(f"{name:34}{ours[name]:8.0f}{theirs[name]:8.0f}")


if __name__ == "__main__":
    main()
