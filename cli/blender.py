"""Run Blender inside the command."""

import ctypes
import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import MeshkinError


@contextmanager
def quiet_blender() -> Iterator[None]:
    """Check that bpy is there, and keep its chatter off standard output. It writes from C, past `sys.stdout`."""
    if importlib.util.find_spec("bpy") is None:
        raise MeshkinError(
            "This command needs Blender's bpy module. Install Meshkin with its blender extra, on Python 3.11 or 3.13."
        )
    sys.stdout.flush()
    saved, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)
        os.close(nowhere)
