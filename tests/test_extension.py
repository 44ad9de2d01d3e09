"""The zips, as an artist gets them. MESHKIN_TEST_ZIP may name this system's, if it has been built already."""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import pytest
from conftest import DEMO
from processes import shared_packages

SYSTEM = {"linux": "linux", "win32": "windows", "darwin": "macos"}[sys.platform]
HERE = f"{SYSTEM}-{'arm64' if platform.machine() == 'arm64' else 'x64'}"
PACKAGES = Path(sysconfig.get_path("purelib"))
pytestmark = [pytest.mark.blender, pytest.mark.slow]


def build(name, folder):
    builder = DEMO.parent / "tools" / "build_extension.py"
    subprocess.run([sys.executable, builder, "--platform", name, "--output", folder], check=True)
    return next(folder.glob("*.zip"))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return Path(os.environ.get("MESHKIN_TEST_ZIP") or build(HERE, tmp_path_factory.mktemp("zip"))).resolve()


def manifest_of(built):
    return tomllib.loads(zipfile.ZipFile(built).read("blender_manifest.toml").decode())


def test_the_zip_has_the_core_but_for_its_mesh_readers_and_credits_what_it_bundles(built):
    archive, root = zipfile.ZipFile(built), DEMO.parent
    modules = {path.relative_to(root).as_posix() for name in ("core", "addon") for path in (root / name).rglob("*.py")}
    readers = {name for name in modules if name.startswith("core/io/formats/")}  # Blender has its own
    assert modules - set(archive.namelist()) == readers and built.stat().st_size < 200e6
    notices, holders = archive.read("THIRD-PARTY.md").decode(), " ".join(manifest_of(built)["copyright"])
    for holder in ("SciPy Developers", "libigl", "threadpoolctl contributors", "Python Data API Standards"):
        assert holder in notices and holder in holders
    assert "Mozilla Public License" in notices


@pytest.mark.skipif("MESHKIN_TEST_ZIP" in os.environ, reason="only the given zip is tested")
@pytest.mark.parametrize(("name", "scipys", "last"), [("macos-arm64", 2, None), ("macos-x64", 1, "5.0.0")])
def test_the_zips_for_macos_serve_macos_12(name, scipys, last, tmp_path):
    built = build(name, tmp_path)
    tags = [one.rpartition("-")[2].split("_") for one in zipfile.ZipFile(built).namelist() if "macosx" in one]
    assert len(tags) == 2 * scipys and max(int(tag[1]) for tag in tags) <= 12
    assert manifest_of(built).get("blender_version_max") == last


def torch_wheel(folder, module=None):
    """Stands in for torch's download. It lends this environment's libraries, with its torch or else this `module`."""
    folder.mkdir()
    with zipfile.ZipFile(folder / "torch-2.13.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("shared.pth", shared_packages())
        wheel.writestr("torch-2.13.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: torch\nVersion: 2.13.0\n")
        wheel.writestr("torch-2.13.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        if module:
            wheel.writestr("torch/__init__.py", module)
    return folder.as_uri()


def test_every_operator_works_from_the_zip_where_there_is_no_scipy(built, tmp_path):
    for entry in (PACKAGES / "numpy", PACKAGES / "numpy.libs"):
        if entry.exists():
            shutil.copytree(entry, tmp_path / "packages" / entry.name)
    working = torch_wheel(tmp_path / "working") if importlib.util.find_spec("torch") else ""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")} | {
        "PYTHONPATH": str(tmp_path / "packages"),
        "PYTHONUTF8": "1",  # as in Blender
        "BLENDER_USER_RESOURCES": str(tmp_path / "用户"),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": torch_wheel(tmp_path / "broken", "raise OSError('Error loading c10.dll')"),
    }
    program = Path(__file__).with_name("every_operator.py")
    command = [sys._base_executable, "-S", "-P", program, built, DEMO, PACKAGES, working]
    done = subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=1200)
    # The view's own operator handles a window's events, and tools/window.sh drives it.
    expected = "side_by_side" if working else "adapt remove_gpu set_up_gpu side_by_side"
    assert f"Not pressed: {expected}" in done.stdout.splitlines(), done.stderr
