"""Run by `test_extension.py`: install the zip in a Python that has only what Blender has, and press every button."""

import importlib
import importlib.util
import os
import sys
import traceback
from pathlib import Path

ZIP, DEMO, BPY_HOME, WORKING_TORCH = sys.argv[1:]
sys.path.append(BPY_HOME)
import bpy  # noqa: E402

sys.path.remove(BPY_HOME)
sys.path_importer_cache.clear()
pressed = set()


def press(operator, /, **options):
    pressed.add(operator)
    assert getattr(bpy.ops.meshkin, operator)(**options) == {"FINISHED"}, operator


def refusal(operator):
    try:
        getattr(bpy.ops.meshkin, operator)()
    except RuntimeError as error:
        return str(error)
    raise AssertionError(f"{operator} was not refused")


def module(name):
    return importlib.import_module(f"bl_ext.user_default.meshkin.{name}")


def install():
    assert not any(map(importlib.util.find_spec, ["scipy", "igl", "threadpoolctl", "torch", "meshkin"]))
    bpy.ops.extensions.package_install_files(filepath=ZIP, repo="user_default", enable_on_install=True)
    bpy.ops.wm.read_homefile(use_empty=True)


def rig_the_demo():
    bpy.ops.import_scene.gltf(filepath=f"{DEMO}/source.glb")
    bpy.ops.wm.ply_import(filepath=f"{DEMO}/target.ply")
    source, target = bpy.data.objects["Source"], bpy.data.objects["target"]
    bpy.context.view_layer.objects.active = source
    press("pick_selected")
    press("match")
    assert target.meshkin.verdict.startswith("Good match")
    for style in ("PLAIN", "COLOURS", "CHECKER", "CONFIDENCE", "POSE"):
        press("preview", style=style)
    press("close_view")
    press("transfer")
    assert "hand.L" in target.find_armature().data.bones and "Belly" in target.data.shape_keys.key_blocks


def steer_two_boxes():
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.mesh.primitive_cylinder_add(location=(5, 0, 0), vertices=5)
    target = bpy.context.object
    bpy.ops.mesh.primitive_cube_add()
    bpy.context.object.vertex_groups.new(name="All").add(range(8), 1, "REPLACE")
    target.select_set(True)
    press("transfer_selected")
    assert "All" in target.vertex_groups
    press("suggest_landmark")
    press("remove_landmark")
    press("add_landmark", source_point=(1, 1, 1), target_point=(5, 1, 1), name="雪")
    press("export_landmarks", filepath="雪.json")
    press("remove_landmark", name="雪")
    assert not target.meshkin.landmarks
    press("import_landmarks", filepath="雪.json")
    assert [one.name for one in target.meshkin.landmarks] == ["雪"]
    press("mark", object=target.name, mark="RIGID")
    assert "meshkin_part" in target.data.attributes
    press("swap_sides")
    assert bpy.context.scene.meshkin.mirrored


def use_the_bundled_wheels_in_a_worker():
    """As a window does."""
    jobs, client = module("addon.operators.jobs"), module("core.runtime.worker.client")
    jobs.worker().start(client.Call(module("core.gpu_setup.environment").tested_device, ("cpu",)))
    assert jobs.worker().poll(lambda *_: None, wait=True) == (True, "the CPU")
    press("test_device")


def set_up_torch_and_adapt():
    """pip finds only the wheels that the test has made."""
    preferences, home = module("addon.operators.jobs").preferences(), module("addon.operators.gpu")._folder().parent
    module("core.gpu_setup.torch_build").nvidia_card = lambda: None
    bpy.context.preferences.system.use_online_access = True
    assert "Set Up GPU" in refusal("adapt")
    if WORKING_TORCH:
        broken, os.environ["PIP_FIND_LINKS"] = os.environ["PIP_FIND_LINKS"], WORKING_TORCH
        bpy.context.preferences.is_dirty = False
        press("set_up_gpu")
        assert Path(preferences.python).is_relative_to(home / "gpu") and bpy.context.preferences.is_dirty
        os.environ["PIP_FIND_LINKS"] = broken
    before = preferences.python, preferences.device_in_use, sorted(home.glob("*"))
    assert "failed its test" in refusal("set_up_gpu")
    assert (preferences.python, preferences.device_in_use, sorted(home.glob("*"))) == before
    if WORKING_TORCH:
        press("adapt")
        assert bpy.context.scene.meshkin.adapt
        press("remove_gpu")
        assert not preferences.python and not list(home.iterdir())


def main():
    install()
    rig_the_demo()
    steer_two_boxes()
    use_the_bundled_wheels_in_a_worker()
    set_up_torch_and_adapt()
    print("Not pressed:", *sorted(set(dir(bpy.ops.meshkin)) - pressed), flush=True)


try:
    main()
except BaseException:
    traceback.print_exc()
sys.stderr.flush()
os._exit(0)
