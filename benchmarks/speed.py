"""`make bench`: the time and peak memory of a match by the size of both meshes, beside pyFM's, and of the commands."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated, NamedTuple

import igl
import numpy as np
import typer
from matplotlib.figure import Figure
from meshkin import Mesh, filter_map, match
from meshkin.cli.meshes import read_mesh
from meshkin.core.analysis.cache import ShapeCache
from meshkin.core.analysis.proxy import farthest_points
from meshkin.core.geometry.primitives import components, half_edges

ROOT = Path(__file__).parents[1]
DEMO = ROOT / "demo"
SUBDIVISIONS = range(5)  # of 5,000 vertices, each of which multiplies them by four
PEER_SUBDIVISIONS = range(3)


class Row(NamedTuple):
    vertices: int
    seconds: float
    gibibytes: float
    again: float = 0  # seconds, after one more landmark


def resized(vertices: int, subdivisions: int, stretch: float) -> Mesh:
    """The demo's target in one piece, for pyFM. Stretching gives another build, and decimating another topology."""
    mesh = read_mesh(DEMO / "target.ply")
    part = components(half_edges(mesh.triangles), len(mesh.vertices))
    body = mesh.triangles[part[mesh.triangles[:, 0]] == np.bincount(part).argmax()]
    points, triangles = np.asfortranarray(mesh.vertices * [1, 1, stretch]), np.asfortranarray(body, np.int32)
    coarse = [np.ascontiguousarray(part) for part in igl.qslim(points, triangles, 2 * vertices)[:2]]
    return Mesh(*(igl.loop(coarse[0], coarse[1].astype(np.int64), subdivisions) if subdivisions else coarse))


def pair(subdivisions: int) -> tuple[Mesh, Mesh]:
    return resized(5020, subdivisions, 1), resized(5000, subdivisions, 0.8)


def seconds(work: Callable[[], object], runs: int = 1) -> float:
    """The median."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak() -> float:
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset / 2**30
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)


def with_meshkin(source: Mesh, target: Mesh, runs: int) -> Row:
    first, memory, cache = seconds(lambda: match(source, target), runs), peak(), ShapeCache()
    bellies = (mesh.vertices / mesh.vertices.max() - [0, -0.2, 0.5] for mesh in (source, target))
    navel = [int(np.linalg.norm(offsets, axis=1).argmin()) for offsets in bellies]
    match(source, target, cache=cache)
    return Row(len(target.vertices), first, memory, seconds(lambda: match(source, target, [navel], cache=cache), runs))


def with_pyfm(source: Mesh, target: Mesh, runs: int) -> Row:
    """Wave kernel descriptors, a map of 20 modes, and ZoomOut to 100 on 1,000 samples."""
    from pyFM.functional import FunctionalMapping
    from pyFM.mesh import TriMesh
    from pyFM.refine import mesh_zoomout_refine

    def work() -> None:
        model = FunctionalMapping(*(TriMesh(one.vertices / one.size(), one.triangles) for one in (source, target)))
        model.preprocess(n_descr=100, descr_type="WKS", subsample_step=5, k_process=120)
        model.fit(K=(20, 20), w_descr=1, w_lap=1e-2, w_dcomm=1e-1, w_orient=1)
        model.get_p2p(mesh_zoomout_refine(model.FM_12, model.mesh1, model.mesh2, nit=16, step=5, subsample=1000))

    return Row(len(target.vertices), seconds(work, runs), peak())


def alone(measure: Callable[[Mesh, Mesh, int], Row], subdivisions: int) -> Row:
    """In a process of its own, for its own peak."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        meshes = pool.submit(pair, subdivisions).result()
        return pool.submit(measure, *meshes, 5 if subdivisions == 0 else 1).result()


def plot(rows: dict[str, list[Row]], path: Path) -> None:
    figure = Figure((9, 3.4), layout="constrained")
    for axes, column, title in zip(figure.subplots(1, 2), (1, 2), ("Seconds", "Peak memory, GiB"), strict=True):
        for name, own in rows.items():
            axes.loglog([row.vertices for row in own], [row[column] for row in own], marker="o", label=name)
        axes.set(title=title, xlabel="Vertices of each mesh")
        axes.grid(which="both", color="0.92")
        axes.legend()
    figure.savefig(path, dpi=100)


def command(*arguments: str | Path, runs: int = 1) -> float:
    def run() -> None:
        done = subprocess.run([Path(sys.executable).with_name("meshkin"), *arguments], capture_output=True, text=True)
        assert done.returncode in (0, 3), done.stderr

    return seconds(run, runs)


def main(picture: Annotated[Path, typer.Option()] = ROOT / "docs" / "speed.png") -> None:
    rows: dict[str, list[Row]] = {"Meshkin": [], "pyFM": []}
    for subdivisions in SUBDIVISIONS:
        rows["Meshkin"].append(own := alone(with_meshkin, subdivisions))
        print(f"{own.vertices:>9,} vertices: {own.seconds:.2f} s, {own.gibibytes:.1f} GiB; again {own.again:.2f} s")
        if subdivisions in PEER_SUBDIVISIONS:
            rows["pyFM"].append(peer := alone(with_pyfm, subdivisions))
            ratio = peer.seconds / own.seconds
            print(
                f"{'pyFM':>18}: {peer.seconds:.2f} s, {peer.gibibytes:.1f} GiB, {ratio:.1f} times as long", flush=True
            )
    plot(rows, picture)
    source = pair(0)[0]
    target, points = Mesh(source.vertices * [1, 1, 0.8], source.triangles), farthest_points(source.vertices, 20)
    for count in (1000, 10_000, 50_000):
        taken = seconds(partial(filter_map, source, target, np.column_stack([points, points]), samples=count))
        print(f"meshkin.filter_map, {count:,} samples: {taken:.1f} s", flush=True)
    print(f"meshkin --help: {command('--help', runs=5):.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        for name, output in (("match", "map.npz"), ("transfer", "out.blend")):
            taken = command(name, DEMO / "source.glb", DEMO / "target.ply", "-o", Path(folder) / output)
            print(f"meshkin {name} on the demo's bodies: {taken:.1f} s")


if __name__ == "__main__":
    typer.run(main)
