"""The command's hold on a worker: its log, its time limit, its threads, and Ctrl-C."""

import os
import subprocess
import sys
import threading
from concurrent.futures import Future
from pathlib import Path

import pytest
from meshkin import MeshkinError
from meshkin.cli.supervisor import Host, Supervisor
from meshkin.core.runtime import threads
from meshkin.core.runtime.waiting import as_completed
from meshkin.core.runtime.worker import lifetime
from meshkin.core.runtime.worker.client import Call
from processes import TESTS, crash, hang, is_running, say, until
from threadpoolctl import ThreadpoolController

SUBJECT = Path("ogre.obj")


@pytest.fixture
def supervisor():
    with Supervisor(Host(None)) as one:
        yield one


def test_the_log_is_what_the_last_call_printed_in_any_language(supervisor):
    for text in ("a long line, " * 20, "雪 é", "third"):
        supervisor.run(Call(say, (text,)), SUBJECT)
        assert supervisor.log() == f"{text}\n"


def test_a_crash_is_named_in_words(supervisor):
    cause = r"access violation \(0xC0000005\)" if sys.platform == "win32" else "segmentation fault"
    with pytest.raises(MeshkinError, match=rf"crashed on ogre\.obj: {cause}"):
        supervisor.run(Call(crash), SUBJECT)


@pytest.mark.slow
def test_a_call_that_takes_too_long_is_stopped_with_its_children_and_leaves_no_folder():
    pids = []
    with Supervisor(Host(None)) as supervisor:
        supervisor.run(Call(say, ("warm",)), SUBJECT)
        with pytest.raises(MeshkinError, match="took over 5 s"):
            supervisor.run(Call(hang), SUBJECT, 5, lambda _, doing: pids.extend(map(int, doing.split())))
    assert len(pids) == 2 and until(lambda: not any(map(is_running, pids))) and not supervisor.folder.exists()


def test_a_worker_that_cannot_be_killed_is_not_waited_for_and_still_ends(supervisor, monkeypatch):
    monkeypatch.setattr(lifetime, "kill", lambda _: None)
    with pytest.raises(MeshkinError, match="took over 1 s"):
        supervisor.run(Call(hang), SUBJECT, 1)
    assert until(lambda: supervisor.worker.process.poll() is not None)


@pytest.fixture
def interrupt_soon(ctrl_c):
    return lambda *_: threading.Timer(0.3, ctrl_c).start()


def test_ctrl_c_interrupts_a_call(supervisor, interrupt_soon):
    with pytest.raises(KeyboardInterrupt):
        supervisor.run(Call(hang), SUBJECT, progress=interrupt_soon)
    assert supervisor.worker.is_alive()


def test_ctrl_c_interrupts_a_batchs_wait(interrupt_soon):
    never, done = Future(), Future()
    done.set_result(None)
    completed = as_completed([never, done])
    assert next(completed) is done
    with pytest.raises(KeyboardInterrupt):
        interrupt_soon()
        next(completed)


def test_a_command_that_is_killed_leaves_no_worker_and_no_temporary_file(tmp_path):
    program = """
import os
from meshkin.cli.supervisor import Host, Supervisor
from processes import hanging
print(*hanging(Supervisor(Host(None)).worker), flush=True)
os.kill(os.getpid(), 9)
"""
    variables = os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(tmp_path)) | {"PYTHONPATH": TESTS}
    done = subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True, timeout=120)
    pids = [int(pid) for pid in done.stdout.split()]
    assert len(pids) == 2 and until(lambda: not any(map(is_running, pids)) and not list(tmp_path.iterdir()))


def share_without_blas(progress):
    """As with Apple's Accelerate, which threadpoolctl does not see."""
    threads._blas = lambda: ThreadpoolController().select(user_api="none")
    with threads.all_cores():
        return threads.cores(), os.environ["VECLIB_MAXIMUM_THREADS"]


@pytest.mark.parametrize("count", [1, 3])
def test_a_worker_keeps_to_its_share_of_the_cores_where_blas_cannot_be_seen(count, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with Supervisor(Host(None, count)) as supervisor:
        assert supervisor.run(Call(share_without_blas), SUBJECT) == (count, str(count))
