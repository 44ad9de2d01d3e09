"""The project's chores, on any system: `python tools/make.py demo`. Each installs what it needs in the clone.

Blender's bpy exists for Python 3.11 and 3.13 only, so one of those is looked for. Set PYTHON to choose it yourself.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT = ROOT / "pyproject.toml"
PIP = "pip>=25.1"  # the one that comes with Python 3.11 takes many minutes to settle on releases that suit bpy's numpy
WITHOUT_TORCH = [f"--ignore=tests/test_{name}.py" for name in ("backends", "devices", "learning", "losses", "training")]
_PROBE = "import sys; sys.stdout.buffer.write('{1}.{2} {0}'.format(sys.executable, *sys.version_info).encode())"


def run(*command: str | Path, folder: Path = ROOT) -> None:
    print(*command, flush=True)
    if status := subprocess.run(command, cwd=folder).returncode:
        sys.exit(status)


def find_python(*series: str) -> str:
    for command in _pythons(series):
        try:
            answer = subprocess.run([*command, "-c", _PROBE], stdin=subprocess.DEVNULL, capture_output=True).stdout
        except OSError:
            continue
        version, _, path = answer.decode(errors="replace").partition(" ")
        if version in series:
            return path
    sys.exit(f"Python {' or '.join(series)} is needed. Install it, or set PYTHON to its path.")


def _pythons(series: tuple[str, ...]) -> Iterator[list[str]]:
    if chosen := os.environ.get("PYTHON"):
        yield [chosen]
    for one in series:
        yield from ([f"python{one}"], ["py", f"-{one}"])
        yield from ([str(path)] for path in Path.home().glob(f".pyenv/versions/{one}.*/bin/python"))
    yield [sys.executable]


def environment(name: str, series: tuple[str, ...], *requirements: str) -> Path:
    """The Python of a virtual environment that has these. pip runs only if they or the project have changed."""
    folder = ROOT / name
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        run(find_python(*series), "-m", "venv", folder)
    record, wanted = folder / "installed", f"{requirements} {PROJECT.stat().st_mtime_ns}\n"
    done = record.read_text("utf-8") if record.exists() else ""
    if wanted not in done:
        run(python, "-m", "pip", "install", "--quiet", PIP)
        run(python, "-m", "pip", "install", "--quiet", "--editable", *requirements)
        record.write_text(done + wanted, "utf-8")
    return python


def with_extra(extra: str) -> Path:
    return environment(".venv", ("3.11", "3.13"), f".[{extra}]")


def oldest(*extras: str) -> list[str]:
    """Each library at the least release that pyproject.toml allows."""
    import tomllib

    project = tomllib.loads(PROJECT.read_text("utf-8"))["project"]
    lines = project["dependencies"] + [line for extra in extras for line in project["optional-dependencies"][extra]]
    return [line.replace(">=", "==") for line in lines if re.fullmatch(r"[\w-]+>=[\d.]+", line)]


def test() -> None:
    python = with_extra("dev")
    run(python, "-m", "ruff", "check", ".")
    run(python, "-m", "ruff", "format", "--check", ".")
    # mypy needs the tree under its package's name, which the checkout's folder may not have.
    with tempfile.TemporaryDirectory() as folder:
        skipped = shutil.ignore_patterns(".*", "build", "dist", "tests", "*.npz", "*.png")
        shutil.copytree(ROOT, Path(folder) / "meshkin", ignore=skipped)
        for system in ("linux", "win32"):
            options = [f"--config-file={PROJECT}", f"--cache-dir={ROOT / '.mypy_cache' / system}"]
            run(python, "-m", "mypy", *options, "--platform", system, "-p", "meshkin", folder=Path(folder))
    run(python, "-m", "pytest")


def test_quick() -> None:
    """All but the slow tests, in a process for each core. Each has one thread, or they would crowd each other."""
    os.environ["OMP_NUM_THREADS"] = "1"
    in_parallel = ["--numprocesses=auto", "--maxprocesses=8", "--dist=worksteal"]
    run(with_extra("dev"), "-m", "pytest", "-m", "not slow", *in_parallel)


def test_oldest() -> None:
    """All that needs no torch, on the oldest Blender and the oldest libraries."""
    python = environment(".venv-4.5", ("3.11",), ".", "bpy==4.5.*", *oldest("dask"), "hypothesis", "psutil", "pytest")
    run(python, "-m", "pytest", *WITHOUT_TORCH)


def test_newest() -> None:
    python = environment(".venv-5.2", ("3.13",), ".", "bpy==5.2.*", "hypothesis", "psutil", "pytest")
    run(python, "-m", "pytest", "-m", "blender", *WITHOUT_TORCH)


def test_windows() -> None:
    run(with_extra("blender"), "tools/under_wine.py", *oldest("torch"))


def scripts(extra: str, *paths: str) -> Callable[[], None]:
    def work() -> None:
        for path in paths:
            run(with_extra(extra), path)

    return work


TARGETS: dict[str, list[Callable[[], None]]] = {
    "demo": [scripts("blender", "demo/run.py")],
    "extension": [scripts("blender", "tools/build_extension.py")],
    "test": [test],
    "test-quick": [test_quick],
    "test-blenders": [test_oldest, test_newest],
    "test-blender-4.5": [test_oldest],
    "test-blender-5.2": [test_newest],
    "test-windows": [test_windows],
    "bench": [scripts("bench", "benchmarks/speed.py", "benchmarks/awkward.py")],
    "papers": [scripts("recipe", "benchmarks/papers.py")],
    "gpu-check": [scripts("torch", "benchmarks/gpu_check.py")],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    for step in TARGETS[parser.parse_args().target]:
        step()
