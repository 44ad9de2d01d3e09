"""`make bench`: the time and peak memory of a match, and the time of a transfer, by the size of both meshes."""

import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import igl
import numpy as np
from meshkin import Mesh, match
from meshkin.cli.meshes import read_mesh
from meshkin.core.shelf import Shelf

DEMO = Path(__file__).parents[1] / "demo"
SIZES = [(5_000, 0), (5_000, 2), (5_000, 4)]  # vertices to decimate to, and times to subdivide after


def resized(vertices: int, subdivisions: int, stretch: float) -> Mesh:
    """The demo's target. Stretching it first gives another build, and decimation another topology."""
    mesh = read_mesh(DEMO / "target.ply")
    points, triangles = np.asfortranarray(mesh.vertices * [1, 1, stretch]), np.asfortranarray(mesh.triangles, np.int32)
    coarse = [np.ascontiguousarray(part) for part in igl.qslim(points, triangles, 2 * vertices)[:2]]
    return Mesh(*(igl.upsample(*coarse, subdivisions) if subdivisions else coarse))


def measure(size: tuple[int, int]) -> str:
    source, target = resized(size[0] + 20, size[1], 1), resized(*size, 0.8)
    shelf, seconds = Shelf(), []
    bellies = (mesh.vertices / mesh.vertices.max() - [0, -0.2, 0.5] for mesh in (source, target))
    navel = [int(np.linalg.norm(offsets, axis=1).argmin()) for offsets in bellies]
    for landmarks in ([], [navel]):
        start = time.perf_counter()
        match(source, target, landmarks, device="cpu", shelf=shelf)
        seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    first, again = seconds
    return f"meshkin.match, {len(target.vertices):>9,} vertices: {first:5.1f} s, {peak:.1f} GiB; again {again:.1f} s"


def time_command(*arguments: str | Path) -> None:
    start = time.perf_counter()
    subprocess.run([Path(sys.executable).with_name("meshkin"), *arguments], check=True, capture_output=True)
    print(f"meshkin {arguments[0]}: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # a process each, for its own peak
        for line in pool.map(measure, SIZES):
            print(line, flush=True)
    time_command("--help")
    with tempfile.TemporaryDirectory() as folder:
        for command, output in (("match", "map.npz"), ("transfer", "out.blend")):
            time_command(command, DEMO / "source.glb", DEMO / "target.ply", "-o", Path(folder) / output)
