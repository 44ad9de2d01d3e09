"""The job of `meshkin batch`, inside a Blender that has the add-on.

blender --background --python-exit-code 1 --python in_blender.py -- SOURCE.blend DIR TARGET.obj...
"""

import sys
from pathlib import Path
from typing import Any

import bpy

blender: Any = bpy
source, folder, *targets = map(Path, sys.argv[sys.argv.index("--") + 1 :])
folder.mkdir(parents=True, exist_ok=True)


def collect(name: str, objects: list[Any]) -> str:
    """Several meshes are one character if a collection holds them."""
    collection = blender.data.collections.new(name)
    for item in objects:
        collection.objects.link(item)
    return collection.name + "/"


def rig(target: Path) -> None:
    blender.ops.wm.open_mainfile(filepath=str(source), use_scripts=False)
    originals = list(blender.context.scene.objects)
    blender.ops.wm.obj_import(filepath=str(target))
    imported = [item for item in blender.context.scene.objects if item not in originals]
    blender.ops.meshkin.transfer(source=collect("Source", originals), target=collect("Target", imported))

    rigs = {item.find_armature() for item in imported}  # a garment is bound to the source's own
    blender.data.batch_remove([item for item in originals if item not in rigs])
    blender.ops.export_scene.gltf(filepath=str(folder / f"{target.stem}.glb"))


failures = 0
for target in targets:
    try:
        rig(target)
    except (RuntimeError, OSError) as error:
        failures += 1
        print(f"{target} failed: {error}", file=sys.stderr)
if failures:
    raise SystemExit(1)
