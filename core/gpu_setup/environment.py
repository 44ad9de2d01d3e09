"""A Python environment with torch, for the GPU. torch never enters Blender's own process."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MeshkinError
from ..io.files import move_over
from ..runtime.progress import Progress, silent, within
from ..runtime.worker.client import NO_WINDOW, Call, Worker
from .torch_build import TORCH, choose_build

if TYPE_CHECKING:
    from ..runtime.backend import Backend

PACKAGES = ["scipy>=1.15", "libigl>=2.6.3", "array-api-compat>=1.12", "threadpoolctl>=3.5"]
DOWNLOAD = "up to about 3 GB, and takes up to about 7 GB on disk"


def python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def install(folder: Path, progress: Progress = silent) -> str:
    """Make an environment for this machine, match in it, and say in words where that ran."""
    build, downloads = choose_build(), folder / "downloads"
    pip: list[str | Path] = [python_in(folder), "-m", "pip", "--no-cache-dir", "--quiet", "--disable-pip-version-check"]
    options = ["--only-binary=:all:", *(["--index-url", build.index_url] if build.index_url else [])]

    def run(done: float, doing: str, *command: str | Path) -> None:
        progress(done, doing)
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, creationflags=NO_WINDOW)
        if result.returncode:
            lines = result.stderr.decode(errors="replace").strip().splitlines() or ["no reason given"]
            raise MeshkinError(f"{doing} failed: {lines[-1]}")

    run(0, "Making the environment", sys.executable, "-m", "venv", "--clear", folder)
    run(0.05, "Downloading torch", *pip, "download", *options, "--no-deps", "--dest", downloads, TORCH)
    progress(0.6, "Unpacking torch")
    try:
        unpack(next(downloads.glob("*.whl")), next(folder.glob("**/site-packages")))
        shutil.rmtree(downloads)
    except OSError as error:
        raise MeshkinError(f"Cannot unpack torch in {folder}: {error.strerror}.") from error
    run(0.7, "Downloading what torch needs", *pip, "install", *options, TORCH)
    run(0.85, "Downloading Meshkin's libraries", *pip, "install", "--only-binary=:all:", *PACKAGES)
    return _test_in(python_in(folder), build.device, within(progress, 0.95, 1))


def unpack(wheel: Path, packages: Path) -> None:
    """Install torch's wheel as pip would, but within the 260 letters that Windows allows a path.

    The extension's folder takes about 130 of them. C++ headers are left out, and the tree of licences is one file.
    """
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            metadata, is_licence, _ = name.partition(".dist-info/licenses/")
            if is_licence:
                (folder := packages / f"{metadata}.dist-info").mkdir(exist_ok=True)
                with (folder / "LICENSES").open("ab") as licences:
                    licences.write(b"==> %b <==\n%b\n" % (name.encode(), archive.read(name)))
            elif not name.startswith("torch/include/"):
                archive.extract(name, packages)


def put_in_place(new: Path, folder: Path) -> None:
    """An environment's Python does not mind being moved. No worker may be running in either."""
    old = folder.with_name(f"{folder.name}-old")
    shutil.rmtree(old, ignore_errors=True)
    if folder.exists():
        move_over(folder, old)
    try:
        move_over(new, folder)
    except MeshkinError:
        if old.exists():
            move_over(old, folder)
        raise
    shutil.rmtree(old, ignore_errors=True)


def tested_device(device: str, progress: Progress = silent) -> str:
    """Run a small match, and say in words where it ran."""
    from ..runtime.backend import on_device

    return on_device(device, progress, _match_on)


def _match_on(backend: "Backend", progress: Progress) -> str:
    import igl

    from ..analysis.network.model import shipped_model
    from ..analysis.shape import analyse
    from ..geometry.mesh import Mesh
    from ..matching.pipeline import match
    from ..matching.shape_pair import ShapePair

    ball = igl.icosahedron()
    source, target = (analyse(Mesh(*mesh), shipped_model(), backend) for mesh in (ball, igl.upsample(*ball)))
    match(ShapePair(source, target), progress)
    return backend.name()


def _test_in(python: Path, device: str, progress: Progress) -> str:
    worker = Worker(str(python))
    try:
        worker.start(Call(tested_device, (device,)))
        name = worker.poll(progress, wait=True)[1]
        if worker.warnings:
            raise MeshkinError(worker.warnings[0])
    except MeshkinError as error:
        raise MeshkinError(f"The new torch failed its test, and was not kept. {error}") from error
    finally:
        worker.close()
    return "the CPU, as torch supports no GPU here" if device == "torch-cpu" else name
