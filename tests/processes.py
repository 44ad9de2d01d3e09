"""Calls for a worker to make, which misbehave as real ones can; and ways to watch processes."""

import faulthandler
import os
import subprocess
import sys
import sysconfig
import time
import venv
from pathlib import Path

import psutil
import pytest
from meshkin.core.gpu_setup.environment import python_in

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="only Windows refuses to replace an open file")


def posix_only(needs):
    return pytest.mark.skipif(sys.platform == "win32", reason=f"Windows has no {needs}")


def until(condition):
    end = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < end
        time.sleep(0.01)
    return value


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def shared_packages():
    """A .pth file's text, which lends this environment's libraries to another, but for bpy."""
    return f"{sysconfig.get_path('purelib')}\nimport sys; sys.modules['bpy'] = None\n"


def second_python(folder):
    venv.create(folder)
    (next(folder.glob("**/site-packages")) / "shared.pth").write_text(shared_packages(), "locale")
    return str(python_in(folder))


def script(path, program):
    """A program that runs this Python file, through the system's shell."""
    if sys.platform == "win32":
        (path := path.with_suffix(".bat")).write_text(f'@"{sys.executable}" "{program}" %*\n', "oem")
    else:
        path.write_text(f'#!/bin/sh\n"{sys.executable}" "{program}" "$@"\n')
        path.chmod(0o755)
    return path


def crash(progress):
    faulthandler._read_null()


def hang(progress):
    """With a child, as Set Up GPU has pip. It reports both processes, once they are there."""
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
    progress(0, f"{os.getpid()} {child.pid}")
    time.sleep(300)


def say(text, progress):
    print(text, flush=True)
    return text


def echo(value, progress):
    return value


def read_input(progress):
    return sys.stdin.read()


def crash_unless_on_cpu(*arguments, progress):
    """Stands in for `Request.packed`, on a GPU whose driver takes the process down."""
    from meshkin.core.request import Request

    return Request.packed(*arguments) if arguments[-1] == "cpu" else crash(progress)


def perform_unless_on_gpu(task, progress):
    from meshkin.cli.work import perform

    return perform(task, progress) if task.settings.device == "cpu" else crash(progress)


class Started(Exception):
    pass


def hanging(worker):
    """Leave the worker in `hang`, and return the processes that should end with it."""
    from meshkin.core.runtime.worker.client import Call

    def started(_, doing):
        raise Started(doing)

    worker.start(Call(hang))
    with pytest.raises(Started) as report:
        worker.poll(started, wait=True)
    return [int(pid) for pid in str(report.value).split()]


TESTS = str(Path(__file__).parent)
