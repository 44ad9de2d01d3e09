"""`make test-windows`: the tests of all that differs there, in Windows' own Python and bpy, under Wine.

The libraries are the Windows zip's own wheels, and beside them the requirements that are given as arguments.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = ROOT / ".venv-windows"
PYTHON = HOME / "venv" / "Scripts" / "python.exe"
TESTS = ["worker", "supervisor", "batch", "commands", "installed_blender", "extension", "gpu_setup", "devices"]
# pip reads a requirement's conditions for the system that it runs on, and so would give torch Linux's CUDA, and leave
# out colorama. These stand in for what it would find.
NEEDED_BY_TORCH = ["fsspec", "jinja2", "networkx", "sympy", "typing-extensions"]
# Later releases of hypothesis are compiled, and need a library that Wine 8 lacks.
OTHERS = ["bpy==4.5.*", "colorama", "hypothesis==6.155.0", "psutil", "pytest"]
VARIABLES = {
    "WINEPREFIX": str(HOME / "prefix"),
    "WINEDEBUG": "-all",
    # No .NET, no browser, and no debugger to wait in. Microsoft's own C++ runtime, as torch's exceptions crash Wine's.
    "WINEDLLOVERRIDES": "mscoree=;mshtml=;winedbg.exe=d;vcruntime140,vcruntime140_1,msvcp140=n",
    "LANG": "C.UTF-8",  # for Wine to read file names. Python there still has Windows' code page.
    "KMP_AFFINITY": "disabled",  # torch's OpenMP would ask Wine for what it does not have
}
LONGEST = 3600  # seconds


def wine(*command: str | Path) -> None:
    """Through a pipe, as Python does not start under Wine if its output is a file."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "LC_"))}
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as relay:
        try:
            subprocess.run(
                ["wine", *command],
                cwd=ROOT,
                env=environment | VARIABLES,
                stdin=subprocess.DEVNULL,
                stdout=relay.stdin,
                stderr=subprocess.STDOUT,
                timeout=LONGEST,
                check=True,
            )
        except BaseException:
            stop_wine()
            raise


def stop_wine() -> None:
    subprocess.run(["wineserver", "--kill"], env=os.environ | VARIABLES)


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def set_up(built: Path, requirements: list[str], scratch: Path) -> None:
    shutil.rmtree(HOME, ignore_errors=True)
    base = HOME / "python"
    subprocess.run(
        ["micromamba", "create", "-qy", "-p", base, "--platform", "win-64", "-c", "conda-forge", "python=3.11"],
        check=True,
    )
    wine("winecfg", "-v", "win10")
    wine(base / "python.exe", "-m", "venv", HOME.relative_to(ROOT) / "venv")

    with zipfile.ZipFile(built) as archive:
        names = [name for name in archive.namelist() if name.endswith(("cp311-win_amd64.whl", "none-any.whl"))]
        wheels = [archive.extract(name, scratch) for name in names]
    bundled = tuple(Path(wheel).name.split("-")[0].replace("_", "-") for wheel in wheels)
    torch = [line for line in requirements if line.startswith("torch")]
    rest = [line for line in requirements if not line.startswith((*bundled, "torch"))]
    install = ["install", f"--target={PYTHON.parents[1] / 'Lib' / 'site-packages'}", "--platform=win_amd64"]
    install += ["--python-version=3.11", "--only-binary=:all:"]
    pip(*install, *wheels, *rest, *NEEDED_BY_TORCH, *OTHERS)
    pip(*install, "--no-deps", *torch)


def install_meshkin(scratch: Path) -> None:
    """As a user's pip would, with its `meshkin.exe`."""
    shutil.rmtree(ROOT / "build" / "lib", ignore_errors=True)  # where setuptools would find deleted modules
    pip("wheel", "--no-deps", "--wheel-dir", scratch, ROOT)
    [wheel] = scratch.glob("meshkin-*.whl")
    wine(PYTHON, "-m", "pip", "--isolated", "install", "-q", "--no-index", "--no-deps", "--force-reinstall", wheel)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("requirements", nargs="+")
    requirements = parser.parse_args().requirements
    if missing := [name for name in ("wine", "micromamba") if not shutil.which(name)]:
        sys.exit(f"This needs {' and '.join(missing)}. On Windows itself, run the target test.")
    with tempfile.TemporaryDirectory() as folder:
        scratch, builder = Path(folder), ROOT / "tools" / "build_extension.py"
        subprocess.run([sys.executable, builder, "--platform", "windows-x64", "--output", scratch], check=True)
        [built] = scratch.glob("*.zip")
        with zipfile.ZipFile(built) as archive:
            wanted = repr([requirements, OTHERS, sorted(name for name in archive.namelist() if name.endswith(".whl"))])
        if not (record := HOME / "installed").exists() or record.read_text("utf-8") != wanted:
            set_up(built, requirements, scratch)
            record.write_text(wanted, "utf-8")
        install_meshkin(scratch)
        os.environ["MESHKIN_TEST_ZIP"] = str(built)
        wine(PYTHON, "-P", "-m", "pytest", "-p", "no:cacheprovider", *(f"tests/test_{name}.py" for name in TESTS))
        stop_wine()


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
