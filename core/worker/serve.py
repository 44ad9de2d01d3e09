"""The worker's entry point: `python serve.py PACKAGE [FOLDER...]`. It needs no bpy, and Meshkin need not be installed.

Pickled calls come on standard input, from the process that started it and from nowhere else. Messages go back on
standard output, after a greeting: ("progress", done, doing), then ("result", value) or ("error", text).
"""

import importlib.util
import os
import pickle
import queue
import shutil
import signal
import sys
import threading
import traceback
from pathlib import Path
from types import ModuleType

PROTOCOL = 4  # the later one names modules that differ between numpy 1 and 2
GREETING = b"Meshkin's worker is ready\n"  # what comes before it is its host's, such as Blender's banner
SCRATCH = "MESHKIN_WORKER_SCRATCH"  # a variable that names a folder to remove if the worker is orphaned


def load_package(name: str) -> None:
    """Under the name that it has in Blender, which is the one in the pickles."""
    root, names = Path(__file__).parents[2], name.split(".")
    for depth in range(1, len(names)):
        sys.modules[".".join(names[:depth])] = ModuleType(".".join(names[:depth]))
    spec = importlib.util.spec_from_file_location(name, root / "__init__.py", submodule_search_locations=[str(root)])
    assert spec and spec.loader
    sys.modules[name] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)


def listen(calls: queue.Queue[bytes]) -> None:
    """The pipe closes when Blender ends, however it ends, and the worker goes with it."""
    while len(size := sys.stdin.buffer.read(8)) == 8:
        calls.put(sys.stdin.buffer.read(int.from_bytes(size)))
    if SCRATCH in os.environ:
        shutil.rmtree(os.environ[SCRATCH], ignore_errors=True)
    if os.name == "posix" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)  # with anything that it has started
    os._exit(0)


def main(package: str, *folders: str) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that a library's chatter is not taken for a message
    replies.write(GREETING)

    def send(*message: object) -> None:
        data = pickle.dumps(message, PROTOCOL)
        replies.write(len(data).to_bytes(8))
        replies.write(data)
        replies.flush()

    sys.path[:0] = folders
    load_package(package)
    calls: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=listen, args=(calls,), daemon=True).start()
    known = importlib.import_module(f"{package}.core.errors").MeshkinError
    while True:
        try:
            function, arguments = pickle.loads(calls.get())
            send("result", function(*arguments, progress=lambda done, doing: send("progress", done, doing)))
        except known as error:
            send("error", str(error))
        except MemoryError:
            send(
                "error", "Meshkin ran out of memory. Nothing was changed. Close other programs, or use lighter meshes."
            )
        except ImportError as error:
            send("error", f"The Python at {sys.executable} cannot import {error.name}. Check Meshkin's preferences.")
        except Exception as error:
            traceback.print_exc()
            send("error", f"Meshkin failed, and nothing was changed: {error!r}. The console has the details.")


if __name__ == "__main__":
    main(*sys.argv[sys.argv.index("--") + 1 if "--" in sys.argv else 1 :])  # Blender keeps what is before a --
