"""Leave a process that has loaded bpy.

The bpy 4.5 wheel stops Blender's threads only when the module is freed. If anything still refers to it, which torch
is enough to cause, the process hangs for ever on its way out.
"""

import ctypes
import os
import shutil
import sys
import traceback
from collections.abc import Callable

_THIS_PROCESS = ctypes.c_void_p(-1)


def run_and_leave(main: Callable[[], object]) -> None:
    """Run a program's main function and exit as Python would."""
    try:
        main()
        status = 0
    except SystemExit as request:
        status = request.code if isinstance(request.code, int) else int(request.code is not None)
    except BaseException:
        traceback.print_exc()
        status = 1
    leave(status)


def leave(status: int) -> None:
    if bpy := sys.modules.get("bpy"):
        shutil.rmtree(bpy.app.tempdir, ignore_errors=True)  # this process's own folder, which Blender would remove
        sys.stdout.flush()
        sys.stderr.flush()
        if sys.platform == "win32":  # where `_exit` still unloads each DLL, and Blender's may crash at that
            ctypes.WinDLL("kernel32").TerminateProcess(_THIS_PROCESS, status)
        os._exit(status)
    sys.exit(status)
