"""`make extension`: a zip for each platform in dist/, with the wheels that Blender lacks inside."""

import argparse
import importlib.util
import json
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
CONTENTS = ["__init__.py", "LICENSE", "README.md", "addon", "core", "models"]
LEFT_OUT = ["formats", "recipe"]  # Blender reads meshes itself, and the weights are made already
# Never numpy, which Blender has. This scipy serves the numpy of every supported Blender.
REQUIREMENTS = ["scipy==1.17.1", "libigl==2.6.3", "array-api-compat==1.16.0", "threadpoolctl==3.8.0"]
PYTHONS = ("3.11", "3.13")  # Blender 4.5 to 5.0, and 5.1 on


class Platform(NamedTuple):
    tag: str  # of the oldest system that the wheels must run on
    pythons: tuple[str, ...] = PYTHONS
    manifest: str = ""


PLATFORMS = {
    "linux-x64": Platform("manylinux_2_28_x86_64"),
    "windows-x64": Platform("win_amd64"),
    "macos-arm64": Platform("macosx_12_0_arm64"),
    "macos-x64": Platform("macosx_11_0_x86_64", ("3.11",), 'blender_version_max = "5.0.0"\n'),  # 4.5 is Intel's last
}
# Parts of libigl's wheel that Meshkin does not use. The licences of the first two do not let it pass them on.
UNUSED = tuple(f"igl/{name}/" for name in ("triangle", "copyleft", "cycodebase", "embree", "predicates", "spectra"))


def fetch_wheels(platform: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as downloads:
        for python in PLATFORMS[platform].pythons:
            options = ["--no-deps", "--only-binary=:all:", "--python-version", python]
            options += ["--platform", PLATFORMS[platform].tag]
            subprocess.run(
                [sys.executable, "-m", "pip", "download", "--quiet", "-d", downloads, *options, *REQUIREMENTS],
                check=True,
            )
        for wheel in Path(downloads).iterdir():
            (copy_without_unused if wheel.name.startswith("libigl") else shutil.copy)(wheel, folder / wheel.name)


def copy_without_unused(wheel: Path, copy: Path) -> None:
    with zipfile.ZipFile(wheel) as whole, zipfile.ZipFile(copy, "w") as part:
        for entry in whole.infolist():
            content = whole.read(entry)
            if entry.filename.endswith(".dist-info/RECORD"):
                content = "".join(
                    line for line in content.decode().splitlines(True) if not line.startswith(UNUSED)
                ).encode()
            if not entry.filename.startswith(UNUSED):
                part.writestr(entry, content)


def notices(folder: Path) -> str:
    """What is built into libigl, and then every licence that the wheels hold."""
    texts = {}
    for wheel in sorted(folder.iterdir()):
        with zipfile.ZipFile(wheel) as archive:
            for name in archive.namelist():
                if re.search(r"(^|/)(LICEN[CS]E|COPYING|NOTICE)[^/]*$", name, re.I):
                    texts[name] = f"## {name}\n\n```\n{archive.read(name).decode(errors='replace')}\n```\n"
    return "\n".join([Path(__file__).with_name("notices.md").read_text("utf-8"), *texts.values()])


def build(platform: str, output: Path, oldest: str | None) -> None:
    """With Blender's own builder, which validates the manifest and runs without importing bpy."""
    bpy = importlib.util.find_spec("bpy")
    assert bpy and bpy.origin
    builder = next(Path(bpy.origin).parent.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))
    with tempfile.TemporaryDirectory() as folder:
        stage = Path(folder)
        for name in CONTENTS:
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, stage / name, ignore=shutil.ignore_patterns("__pycache__", *LEFT_OUT))
            else:
                shutil.copy(ROOT / name, stage)
        (stage / "wheels").mkdir()
        fetch_wheels(platform, stage / "wheels")
        wheels = sorted(f"./wheels/{wheel.name}" for wheel in (stage / "wheels").iterdir())
        manifest = f"platforms = {json.dumps([platform])}\nwheels = {json.dumps(wheels)}\n"
        manifest += PLATFORMS[platform].manifest + (ROOT / "blender_manifest.toml").read_text("utf-8")
        if oldest:
            manifest = re.sub(r"(blender_version_min = ).*", rf'\1"{oldest}"', manifest)
        (stage / "THIRD-PARTY.md").write_text(notices(stage / "wheels"), "utf-8")
        (stage / "blender_manifest.toml").write_text(manifest, "utf-8")
        output.mkdir(parents=True, exist_ok=True)
        options = ["--source-dir", str(stage), "--output-dir", str(output), "--split-platforms"]
        subprocess.run([sys.executable, builder, "build", *options], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", choices=PLATFORMS, help="build for this one only")
    parser.add_argument("--output", type=Path, default=ROOT / "dist")
    parser.add_argument("--oldest", help="let it install in this older Blender, for a test")
    options = parser.parse_args()
    for one in [options.platform] if options.platform else PLATFORMS:
        build(one, options.output, options.oldest)
