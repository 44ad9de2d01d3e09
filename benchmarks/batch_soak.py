"""A batch of 100 targets, some broken, that is killed half-way and run again. It checks every result, and memory.

Each good target is the demo's source with other triangles and proportions, so its true weights are known.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import igl
import numpy as np
import psutil
import trimesh
from meshkin import Mesh
from meshkin.addon.files.imports import open_scene
from meshkin.addon.scene.character import read_character
from meshkin.addon.scene.vertex_groups import read_groups
from meshkin.cli.blender import quiet_blender
from meshkin.cli.meshes import read_mesh
from meshkin.core.geometry.closest_points import closest_points
from meshkin.core.geometry.parts import Parts
from meshkin.core.runtime.shutdown import run_and_leave
from scipy.spatial import cKDTree

SOURCE = Path(__file__).parents[1] / "demo" / "source.glb"
FORMATS = ("obj", "ply", "glb", "stl", "off")
BROKEN_EVERY = 9  # shares no factor with the number of formats, so that each gets broken
WRONG_WEIGHT = 0.1  # the most of a target's weight that may be on other bones than in the source
GROWTH = 1.1  # from a run's first targets to its last


def stretch(number: int) -> np.ndarray:
    return np.random.default_rng(number).uniform(0.85, 1.15, 3)


def write_target(source: Mesh, number: int, folder: Path) -> Path:
    welded = Parts(source).welded_triangles
    arrays = igl.remove_unreferenced(source.vertices, welded)
    vertices, triangles = igl.qslim(
        np.asfortranarray(arrays[0]), np.asfortranarray(arrays[1], np.int32), 4000 + 40 * (number * 37 % 100)
    )[:2]
    kind, vertices = FORMATS[number % len(FORMATS)], vertices * stretch(number)
    vertices = vertices[:, [0, 2, 1]] * [1, 1, -1] if kind in ("obj", "glb") else vertices
    trimesh.Trimesh(vertices, triangles, process=False).export(path := folder / f"{number:03}.{kind}")
    if number % BROKEN_EVERY == 0:
        path.write_bytes(path.read_bytes()[: number % 2 * path.stat().st_size // 2])  # empty, or cut off
    return path


def run(targets: list[Path], out: Path, kill_after: int = 0) -> tuple[int, np.ndarray]:
    """The exit status, and the megabytes that the command and its worker held as each good target was finished."""
    command: list = [Path(sys.executable).with_name("meshkin"), "batch", SOURCE, *targets, "-o", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as batch:
        assert batch.stdout
        memory, process = [], psutil.Process(batch.pid)
        for number, line in enumerate((line for line in batch.stdout if line.startswith("[")), 1):
            if "failed" not in line and (workers := process.children()):
                memory.append([one.memory_info().rss / 1e6 for one in (process, workers[0])])
            if number == kill_after:
                time.sleep(1)  # into the next target
                batch.kill()
    return batch.returncode, np.array(memory[:-1])  # the last may have caught the worker leaving


def skin(path: Path) -> tuple[Mesh, dict[str, np.ndarray]]:
    with quiet_blender():
        character = read_character(open_scene(path))
    groups = read_groups(character, character.armature())
    return character.mesh, dict(zip(groups.names, groups.weights.toarray().T, strict=True))


def wrong_weight(output: Path, target: Path, source: Mesh, weights: dict[str, np.ndarray]) -> float:
    mesh, found = skin(output)
    if cKDTree(read_mesh(target).vertices).query(mesh.vertices)[0].max() > 1e-4:
        return 1  # it is not that target
    true_points = closest_points(mesh.vertices / stretch(int(target.stem)), source.vertices, source.triangles)
    blend = true_points.blend(len(source.vertices))
    return float(np.mean(sum(np.abs(blend @ true - found.get(name, 0)) for name, true in weights.items()))) / 2


def soak(count: int, folder: Path) -> list[str]:
    """What went wrong."""
    source, weights = skin(SOURCE)
    targets, out = [write_target(source, number, folder) for number in range(count)], folder / "out"
    start = time.perf_counter()
    runs = [run(targets, out, count // 2), run(targets, out)]
    print(f"Both runs: {time.perf_counter() - start:.0f} s, with statuses {[status for status, _ in runs]}")
    faults = [] if runs[1][0] == 1 else ["the exit status"]
    for _, memory in runs:
        early, late = np.median(memory[:10], axis=0), np.median(memory[-10:], axis=0)
        print(f"MB of the command and its worker, over {len(memory)} targets: {early.round()} to {late.round()}")
        faults += ["memory"] * bool((late > GROWTH * early).any())
    report, errors = json.loads((out / "report.json").read_bytes()), []
    for number, (target, entry) in enumerate(zip(targets, report["targets"], strict=True)):
        if number % BROKEN_EVERY == 0:
            is_right = entry["status"] == "failed" and target.name in entry["error"]
        elif is_right := entry["status"] == "good" and entry["skipped"] == (number < count // 2):
            errors.append(wrong_weight(out / entry["output"], target, source, weights))
            is_right = errors[-1] < WRONG_WEIGHT
        faults += [target.name] * (not is_right)
    print(f"{report['counts']}. Weight on the wrong bone: mean {np.mean(errors):.1%}, worst target {max(errors):.1%}")
    expected = {".meshkin", "logs", "report.json", "report.html", *(entry["output"] for entry in report["targets"])}
    return faults + [path.name for path in out.iterdir() if path.name not in expected]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="work in this empty folder, and leave the results there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        faults = soak(options.targets, options.keep or Path(scratch))
    print(f"Wrong: {', '.join(faults)}" if faults else "Every good target is right, and every bad one is named.")
    sys.exit(bool(faults))


if __name__ == "__main__":
    run_and_leave(main)
