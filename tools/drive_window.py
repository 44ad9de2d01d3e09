"""Runs inside Blender's window, from `window.sh`: a whole job with simulated events, checks and screenshots."""

import importlib
import os
import shutil
import sys
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

JOB = Path(__file__).parent
blender: Any = bpy
jobs: Any = importlib.import_module("bl_ext.user_default.meshkin.addon.operators.jobs")
status: Any = importlib.import_module("bl_ext.user_default.meshkin.addon.ui.status")
viewport: Any = importlib.import_module("bl_ext.user_default.meshkin.addon.ui.viewport")
Steps = Iterator[None]


class Driver:
    def __init__(self) -> None:
        self.window, self.shots = blender.context.window_manager.windows[0], 0
        self.area = next(area for area in self.window.screen.areas if area.type == "VIEW_3D")
        self.region = next(region for region in self.area.regions if region.type == "WINDOW")
        self.mouse = (400, 400)

    def call(self, operator: Any, **options: Any) -> None:
        """As a button does."""
        with blender.context.temp_override(window=self.window, area=self.area, region=self.region):
            operator("INVOKE_DEFAULT", True, **options)

    def pause(self, seconds: float = 0.5) -> Steps:
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            yield

    def finish(self, what: str) -> Steps:
        start = time.perf_counter()
        while status.running:
            yield
        print(f"{what}: {time.perf_counter() - start:.1f} s; its steps held the window for {held_for()} ms")
        yield from self.pause()

    def send(self, kind: str, value: str = "PRESS", **keys: bool) -> Steps:
        self.window.event_simulate(kind, value, x=self.mouse[0], y=self.mouse[1], **keys)
        yield from self.pause(0.15)

    def key(self, kind: str, **keys: bool) -> Steps:
        yield from self.send(kind, "PRESS", **keys)
        yield from self.send(kind, "RELEASE", **keys)

    def point_at(self, side: int, position: Any) -> Steps:
        x, y = viewport.current.panes[side].pixel(np.array(position))
        self.mouse = round(x + self.region.x), round(y + self.region.y)
        yield from self.send("MOUSEMOVE", "NOTHING")

    def shot(self, name: str) -> Steps:
        self.area.tag_redraw()
        yield from self.pause(1)
        self.shots += 1
        shutil.copy(JOB / "Xvfb_screen0", JOB / f"{self.shots:02}-{name}.xwd")


holds: list[float] = []
modal = jobs.JobOperator.modal


def timed_modal(self: Any, context: Any, event: Any) -> set[str]:
    start = time.perf_counter()
    result = modal(self, context, event)
    holds.append(time.perf_counter() - start)
    return result


def held_for() -> str:
    """Every step over 30 ms, in order."""
    text = ", ".join(f"{1000 * hold:.0f}" for hold in holds if hold > 0.03) or "under 30"
    holds.clear()
    return text


def landmarks(name: str) -> dict[str, Any]:
    return {one.name: np.array(one.position) for one in blender.data.objects[name].meshkin.landmarks}


def job() -> Steps:
    driver, meshkin, objects = Driver(), blender.ops.meshkin, blender.data.objects
    jobs.JobOperator.modal = timed_modal
    blender.data.batch_remove(list(objects))
    with blender.context.temp_override(window=driver.window, area=driver.area):
        blender.ops.import_scene.gltf(filepath=str(JOB / "source.glb"))
        blender.ops.wm.ply_import(filepath=str(JOB / "target.ply"))
    objects["target"].name = "Target"
    space = driver.area.spaces[0]
    space.show_region_ui, space.shading.color_type, view = True, "TEXTURE", space.region_3d
    view.view_distance, view.view_location, view.view_rotation = 4.5, (0.3, 0, 1), (0.707, 0.707, 0, 0)
    yield from driver.pause()
    next(region for region in driver.area.regions if region.type == "UI").active_panel_category = "Meshkin"
    yield from driver.shot("empty")

    objects["Source"].select_set(True)
    blender.context.view_layer.objects.active = objects["Source"]
    driver.call(meshkin.pick_selected)
    driver.call(meshkin.preview, style="PLAIN")
    yield from driver.finish("Opening the view")
    yield from driver.point_at(0, (0, 0, 1.05))
    yield from driver.key("LEFTMOUSE")
    yield from driver.shot("half-a-landmark")
    yield from driver.point_at(1, (0, 0, 1.2))
    yield from driver.key("LEFTMOUSE")
    yield from driver.send("LEFTMOUSE")
    yield from driver.point_at(1, (0, 0, 0.98))
    yield from driver.send("LEFTMOUSE", "RELEASE")
    assert abs(landmarks("Target")["1"][2] - 0.98) < 0.02
    yield from driver.key("Z", ctrl=True)
    assert abs(landmarks("Target")["1"][2] - 1.2) < 0.02
    yield from driver.key("Z", ctrl=True, shift=True)
    blender.context.scene.meshkin.mirror_landmarks = True
    yield from driver.point_at(0, (0.14, 0, 0.47))
    yield from driver.key("LEFTMOUSE")
    assert landmarks("Source").keys() == {"1", "2", "2m"}
    yield from driver.shot("landmarks")
    for x in (0.14, -0.14):
        yield from driver.point_at(0, (x, 0, 0.47))
        yield from driver.key("X")
    assert landmarks("Source").keys() == {"1"}

    driver.call(meshkin.match)
    yield from driver.shot("matching")
    yield from driver.key("ESC")
    assert not status.running and not blender.data.objects["Target"].meshkin.match and viewport.current
    driver.call(meshkin.match)
    yield from driver.finish("The match")
    yield from driver.point_at(1, (0.12, 0, 1.25))
    assert viewport.current.style == "CHECKER" and viewport.current.probe
    yield from driver.shot("checker")
    driver.call(meshkin.suggest_landmark)
    yield from driver.finish("Suggesting")
    yield from driver.shot("confidence")
    driver.call(meshkin.add_landmark, source_point=(0, -0.3, 1.3), target_point=(0, -0.3, 1.24))
    driver.call(meshkin.match)
    yield from driver.finish("Matching again")
    driver.call(meshkin.preview, style="POSE")
    yield from driver.finish("The test pose")
    yield from driver.shot("test-pose")
    driver.call(meshkin.preview, style="COLOURS")
    yield from driver.finish("Colours")
    for side, pane in enumerate(viewport.current.panes):
        yield from driver.point_at(
            side, pane.vertices[(pane.vertices[:, 2] - np.abs(pane.vertices[:, 0])).argmax()] - [0, 0, 0.09]
        )
        for _ in range(7):
            yield from driver.send("WHEELUPMOUSE")
    yield from driver.shot("zoomed")

    driver.call(meshkin.transfer)
    yield from driver.finish("The transfer")
    blender.data.objects["Source"].hide_set(True)
    yield from driver.send("MOUSEMOVE", "NOTHING")
    yield from driver.shot("transferred")
    assert blender.data.objects["Target"].find_armature() and not viewport.current
    yield from driver.key("Z", ctrl=True)
    assert not blender.data.objects["Target"].vertex_groups and "Target rig" not in blender.data.objects
    yield from driver.shot("undone")

    driver.area.ui_type, blender.context.preferences.active_section = "PREFERENCES", "ADDONS"
    with blender.context.temp_override(window=driver.window, area=driver.area):
        blender.context.window_manager.addon_search = "Meshkin"
        blender.ops.preferences.addon_expand(module=jobs.PACKAGE)
    yield from driver.shot("preferences")


def tick() -> float:
    try:
        next(steps)
        return 0.02
    except StopIteration:
        print("The whole job went through.")
        exit_status = 0
    except Exception:
        traceback.print_exc()
        exit_status = 1
    sys.stdout.flush()
    os._exit(exit_status)


if __name__ == "__main__":
    steps = job()
    bpy.app.timers.register(tick, first_interval=2, persistent=True)
