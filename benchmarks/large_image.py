"""Time the textures of a .blend file's Source on its Target. `transfers.py` runs this."""

import sys
import time
from pathlib import Path
from typing import Any

import bpy
import meshkin
from meshkin.core.runtime.shutdown import run_and_leave


def main() -> None:
    ops: Any = bpy.ops
    meshkin.register()
    ops.wm.open_mainfile(filepath=sys.argv[1])
    ops.meshkin.match(source="Source", target="Target")
    start = time.perf_counter()
    ops.meshkin.transfer(source="Source", target="Target", vertex_groups=False, uvs=False, shape_keys=False)
    # Linux's own count: the one in `resource` starts from the parent process's.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**20
    print(f"A 4K image: {time.perf_counter() - start:.1f} s, and {peak:.1f} GiB with Blender itself", flush=True)


if __name__ == "__main__":
    run_and_leave(main)
