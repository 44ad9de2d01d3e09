"""Blender's command line, as far as Meshkin uses it, over the real bpy wheel. For machines with no other Blender."""

import runpy
import sys

import bpy
from meshkin.core.runtime.shutdown import run_and_leave


def main():
    print(f"Blender {bpy.app.version_string}", flush=True)
    if "--factory-startup" not in sys.argv:  # as if the add-on were installed
        import meshkin

        meshkin.register()
    if "--python-expr" in sys.argv:
        exec(sys.argv[sys.argv.index("--python-expr") + 1], {})
    else:
        script = sys.argv[sys.argv.index("--python") + 1]
        runpy.run_path(script, run_name="__main__")


run_and_leave(main)
