"""Find a Blender to work in: the `bpy` wheel, or an installed one."""

import ctypes
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ..core.errors import MeshkinError
from ..core.runtime.worker.client import PACKAGE, SERVE

OLDEST = (4, 5)
_PROGRAMS_WITHIN = ("blender", "blender.exe", "Contents/MacOS/Blender")
_MARK = "Meshkin found "
_PROBE = f"""
import bpy, importlib.util, json, sys
has = all(map(importlib.util.find_spec, ("scipy", "igl")))
print("\\n{_MARK}" + json.dumps([bpy.app.version[:2], sys.version_info[:2], sys.path, has]), flush=True)
"""


def worker_command(blender: str) -> list[str] | None:
    """How to start a worker in this Blender, or else in the wheel, which is None, or else in an installed one."""
    if not blender and importlib.util.find_spec("bpy"):
        return None
    if not (program := find_program(blender)):
        raise MeshkinError(
            f"There is no Blender at {blender}."
            if blender
            else "This command needs Blender. Name one with --blender, or install Meshkin with its blender extra, on "
            "Python 3.11 or 3.13."
        )
    options = ["--background", "--factory-startup", "--disable-autoexec", "--python-exit-code", "1"]
    return [program, *options, "--python", str(SERVE), "--", PACKAGE, *_library_path(program)]


def find_program(name: str) -> str | None:
    """From the name of the program, of its folder, of its launcher on Windows or of its bundle on macOS.

    With no name it is the one on the path, or else the newest where Blender's installers put them.
    """
    for given in [name] if name else ["blender", *map(str, _usual_places())]:
        place = Path(given)
        if place.name.lower() == "blender-launcher.exe":  # which hides Blender's standard streams
            given = str(place.with_name("blender.exe"))
        within = (place / inside for inside in _PROGRAMS_WITHIN) if name or place.is_absolute() else ()
        if program := next(filter(None, map(shutil.which, [given, *map(str, within)])), None):
            return program
    return None


def _usual_places() -> list[Path]:
    folder = os.environ.get("PROGRAMFILES")
    versions = Path(folder).glob("Blender Foundation/Blender *") if folder else ()
    newest_first = sorted(versions, key=lambda one: [int(part) for part in re.findall(r"\d+", one.name)], reverse=True)
    return [*newest_first, *Path("/Applications").glob("Blender.app")]


@cache
def _library_path(program: str) -> list[str]:
    """Blender's own folders, with those of the add-on's wheels if it is installed, and then this command's.

    The command's folders hold the mesh readers, which are pure Python. They hold scipy and libigl too, but only for a
    like Python.
    """
    try:
        done = subprocess.run(
            [program, "--background", "--python-expr", _PROBE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=300,
        )
        answer = done.stdout.decode(errors="replace").partition(_MARK)[2].partition("\n")[0]
        version, python, folders, has_libraries = json.loads(answer)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise MeshkinError(f"{program} does not answer as Blender does. Check that it starts.") from error
    if tuple(version) < OLDEST:
        raise MeshkinError(f"{program} is Blender {version[0]}.{version[1]}, and {OLDEST[0]}.{OLDEST[1]} is needed.")
    if not has_libraries and tuple(python) != sys.version_info[:2]:
        raise MeshkinError(
            f"{program} lacks scipy and libigl. Install Meshkin's add-on in it, or run this command on its version "
            f"of Python, {python[0]}.{python[1]}."
        )
    standard = Path(sysconfig.get_path("stdlib"))
    return [
        *folders,
        *(one for one in sys.path if (one and standard not in (Path(one), Path(one).parent)) or "-packages" in one),
    ]


@contextmanager
def quiet_blender() -> Iterator[None]:
    """Keep the wheel's chatter off standard output. It writes from C, past `sys.stdout`."""
    sys.stdout.flush()
    saved, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    try:
        yield
    finally:
        flush_output()
        os.dup2(saved, 1)
        os.close(saved)
        os.close(nowhere)


def flush_output() -> None:
    """Python's buffer, and C's."""
    sys.stdout.flush()
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
