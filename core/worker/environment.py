"""A Python environment with torch, for the GPU. torch never enters Blender's own process."""

import shutil
import subprocess
import sys
from pathlib import Path

from ..errors import MeshkinError
from ..progress import Progress, silent

PACKAGES = ["scipy>=1.15", "libigl>=2.6.3", "array-api-compat>=1.12", "threadpoolctl>=3.5", "torch>=2.9"]
DOWNLOAD = "about 3 GB, and takes about 7 GB on disk"
_WINDOWS_CUDA = "https://download.pytorch.org/whl/cu128"  # PyPI's torch for Windows has no CUDA


def python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def install(folder: Path, progress: Progress = silent) -> Path:
    """Make the environment afresh, and return its Python. If that fails, the folder is removed."""
    pip = [python_in(folder), "-m", "pip", "install", "--only-binary=:all:", "--no-cache-dir", "--quiet"]
    steps: list[tuple[str, list]] = [("Making the environment", [sys.executable, "-m", "venv", "--clear", folder])]
    if sys.platform == "win32":
        steps.append(("Downloading torch", [*pip, "--index-url", _WINDOWS_CUDA, PACKAGES[-1]]))
    steps.append(("Downloading the packages", [*pip, *PACKAGES]))
    for index, (doing, command) in enumerate(steps):
        progress(index / len(steps), doing)
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        if done.returncode:
            shutil.rmtree(folder, ignore_errors=True)
            raise MeshkinError(f"{doing} failed: {(done.stderr.strip().splitlines() or ['no reason given'])[-1]}")
    return python_in(folder)


def tested_device(device: str, progress: Progress = silent) -> str:
    """Run a small match, and say in words where it ran."""
    import igl

    from ..backend import choose_backend
    from ..mesh import Mesh
    from ..pipeline import match

    ball = igl.icosahedron()
    match(Mesh(*ball), Mesh(*igl.upsample(*ball)), device=device, progress=progress)
    return choose_backend(device).name()
