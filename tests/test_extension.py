"""The zip, as an artist gets it."""

import os
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from conftest import DEMO

INSTALL_AND_TRANSFER = """
import importlib.util, os, sys, bpy
assert not any(map(importlib.util.find_spec, ["scipy", "igl", "meshkin"]))
bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo="user_default", enable_on_install=True)
bpy.ops.wm.read_homefile(use_empty=True)
bpy.ops.import_scene.gltf(filepath=f"{sys.argv[2]}/source.glb")
bpy.ops.wm.ply_import(filepath=f"{sys.argv[2]}/target.ply")
bpy.ops.meshkin.transfer(source="Source", target="target")

from bl_ext.user_default.meshkin.addon import jobs
from bl_ext.user_default.meshkin.core.worker import client, environment
jobs.worker().start(client.Call(environment.tested_device, ("cpu",)))
print(jobs.worker().poll(lambda *_: None, wait=True), bpy.data.objects["target"].find_armature().name, flush=True)
os._exit(0)
"""


@pytest.mark.blender
@pytest.mark.skipif(sys.platform != "linux", reason="it builds the zip for Linux")
def test_the_zip_installs_and_transfers_where_there_is_no_scipy(tmp_path):
    builder = DEMO.parent / "tools" / "build_extension.py"
    subprocess.run([sys.executable, builder, "--platform", "linux-x64", "--output", tmp_path], check=True)
    [built] = tmp_path.glob("*.zip")
    notices = zipfile.ZipFile(built).read("THIRD-PARTY.md").decode()
    assert built.stat().st_size < 200e6 and "Mozilla Public License" in notices and "SciPy Developers" in notices

    (packages := tmp_path / "packages").mkdir()
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not any(name in entry.name for name in ("scipy", "igl", "array_api", "meshkin", "torch")):
            (packages / entry.name).symlink_to(entry)
    variables = os.environ | {"PYTHONPATH": str(packages), "BLENDER_USER_RESOURCES": str(tmp_path / "user")}
    command = [Path(sys.executable).resolve(), "-S", "-c", INSTALL_AND_TRANSFER, built, DEMO]
    done = subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert "(True, 'the processor') target rig" in done.stdout, done.stderr
