"""How a worker ends, with all that it has started, on each system; and what its exit status means."""

import ctypes
import os
import signal
import struct
import subprocess
import sys
from contextlib import suppress

_KILL_ON_JOB_CLOSE, _DIE_ON_UNHANDLED_EXCEPTION = 0x2000, 0x400  # the second keeps a crash from waiting in a dialog
_EXTENDED_LIMIT_INFORMATION = 9
_LIMITS_LAYOUT = "16xI124x"  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION on 64 bits, with only its LimitFlags set
_WINDOWS_STATUSES = {
    0xC0000005: "access violation",
    0xC0000017: "out of memory",
    0xC000001D: "illegal instruction",
    0xC00000FD: "stack overflow",
    0xC000012D: "out of memory",
    0xC0000135: "a DLL is missing",
    0xC0000139: "a DLL is of the wrong version",
    0xC000013A: "it was interrupted",
    0xC0000142: "a DLL failed to start",
    0xC0000374: "heap corruption",
    0xC0000409: "aborted",
}


def bind_children() -> None:
    """Windows has no process group to kill. There the worker enters a job object, which ends as the worker does."""
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = kernel.GetCurrentProcess.restype = ctypes.c_void_p
        job, this = ctypes.c_void_p(kernel.CreateJobObjectW(None, None)), ctypes.c_void_p(kernel.GetCurrentProcess())
        limits = struct.pack(_LIMITS_LAYOUT, _KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION)
        # Where this is refused, the work is still worth doing: few calls start another program.
        if kernel.SetInformationJobObject(job, _EXTENDED_LIMIT_INFORMATION, limits, len(limits)):
            kernel.AssignProcessToJobObject(job, this)


def end_self() -> None:
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


def kill(worker: subprocess.Popen) -> None:
    with suppress(OSError):  # it has just ended by itself, or else it will when its pipe is closed
        if sys.platform == "win32":
            worker.kill()
        elif worker.poll() is None:
            os.killpg(worker.pid, signal.SIGKILL)


def describe_exit(status: int) -> str:
    if status == -9:
        return "it was killed, perhaps for want of memory"
    if status < 0:
        return str(signal.strsignal(-status)).lower()
    if status >= 0x80000000:
        return f"{_WINDOWS_STATUSES.get(status, 'Windows stopped it')} (0x{status:08X})"
    return f"it ended with status {status}"
