"""Set up, test and remove the environment that runs matches on a GPU."""

import shutil
from collections.abc import Generator
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import MeshkinError
from ...core.gpu_setup import environment
from ...core.runtime.worker.client import Call
from . import jobs
from .jobs import PACKAGE, JobOperator


class MESHKIN_OT_test_device(JobOperator, bpy.types.Operator):
    """Run a small match, and show which device it ran on"""

    bl_idname = "meshkin.test_device"
    bl_label = "Test"

    def steps(self) -> Generator[Call, Any, str]:
        return _record_device((yield jobs.device_call(environment.tested_device)))


class MESHKIN_OT_set_up_gpu(JobOperator, bpy.types.Operator):
    """Download torch into Meshkin's own folder, so that matching can use an NVIDIA or Apple GPU"""

    bl_idname = "meshkin.set_up_gpu"
    bl_label = "Set Up GPU"

    @classmethod
    def poll(cls, context: Any) -> bool:
        if not bpy.app.online_access:
            cls.poll_message_set("Allow Online Access in the preferences, under System")
        return bpy.app.online_access and super().poll(context)

    def invoke(self, context: Any, event: Any) -> set[Any]:
        message = f"This downloads {environment.DOWNLOAD}."
        return context.window_manager.invoke_confirm(self, event, message=message, confirm_text="Download")

    def execute(self, context: Any) -> set[Any]:
        return self.wait(context) if bpy.app.background else self.begin(context)

    def python(self) -> str:
        return ""

    def steps(self) -> Generator[Call, Any, str]:
        """What there is stays, with the preferences, until the new environment has passed its test."""
        folder = _folder()
        new = folder.with_name("new")
        try:
            name = yield Call(environment.install, (new,))
            jobs.stop_worker(wait=True)
            environment.put_in_place(new, folder)
        finally:
            shutil.rmtree(new, ignore_errors=True)
        preferences = jobs.preferences()
        preferences.python, preferences.device = str(environment.python_in(folder)), "best"
        return _record_device(name)


class MESHKIN_OT_remove_gpu(JobOperator, bpy.types.Operator):
    """Delete the environment that Set Up GPU made"""

    bl_idname = "meshkin.remove_gpu"
    bl_label = "Remove"

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Nothing has been set up")
        return PACKAGE.startswith("bl_ext.") and _folder().exists() and super().poll(context)

    def steps(self) -> Generator[Call, Any, str]:
        if jobs.preferences().python == str(environment.python_in(_folder())):
            jobs.preferences().python = ""
        jobs.stop_worker(wait=True)
        shutil.rmtree(_folder(), ignore_errors=True)
        yield from ()
        return "Removed the GPU environment"


def _record_device(name: str) -> str:
    if preferences := jobs.preferences():
        preferences.device_in_use = name
        bpy.context.preferences.is_dirty = True  # type: ignore[union-attr]  # or Blender would not save them
    return f"Meshkin runs on {name}"


def _folder() -> Path:
    if not PACKAGE.startswith("bl_ext."):
        raise MeshkinError("Meshkin is not installed as an extension, so it has no folder of its own.")
    return Path(bpy.utils.extension_path_user(PACKAGE)) / "gpu"
