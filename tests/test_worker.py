import io
import subprocess
import sys
import sysconfig
import venv
import warnings
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest
from meshkin import MeshkinError
from meshkin.core.errors import DeviceWarning
from meshkin.core.gpu_setup.environment import python_in
from meshkin.core.request import Request
from meshkin.core.runtime.progress import silent
from meshkin.core.runtime.worker.client import PACKAGE, SERVE, Call, Worker
from meshkin.core.runtime.worker.lifetime import describe_exit
from meshkin.core.runtime.worker.serve import GREETING, encode, write_message
from processes import (
    TESTS,
    crash,
    crash_unless_on_cpu,
    echo,
    hanging,
    is_running,
    read_input,
    say,
    script,
    second_python,
    until,
)
from shapes import chair, sphere


def request():
    source, target = chair(), chair(seat=0.5, levels=1)
    return Request(source, target, *(np.zeros(len(mesh.vertices), bool) for mesh in (source, target)))


def greedy(progress):
    return np.empty(2**60, np.uint8)


def warning(progress):
    warnings.warn("The GPU failed.", DeviceWarning, stacklevel=1)


@pytest.fixture
def worker():
    yield (one := Worker())
    one.close()


@pytest.mark.slow
def test_a_worker_gives_the_same_match_and_reports_progress(worker):
    worker.start(Call(Request.matched, (request(), "cpu")))
    assert worker.poll(silent) == (False, None)
    shares = []
    found = worker.poll(lambda done, _: shares.append(done), wait=True)[1]
    assert found.barycentric == pytest.approx(request().matched("cpu").barycentric, abs=1e-4)
    assert shares == sorted(shares) and shares[-1] == 1


def test_an_error_or_a_lack_of_memory_is_a_message_and_the_worker_goes_on(worker):
    for call, words in ((Call(Request.matched, (request(), "abacus")), "abacus"), (Call(greedy), "out of memory")):
        worker.start(call)
        with pytest.raises(MeshkinError, match=words):
            worker.poll(silent, wait=True)
    assert worker.is_alive()


def test_large_calls_and_those_that_cannot_be_read_leave_the_pipes_in_step(worker, monkeypatch):
    module = ModuleType("only_here")
    exec("def call(data, progress): pass", vars(module))
    monkeypatch.setitem(sys.modules, "only_here", module)
    data = bytes(range(256)) * 20_000
    worker.start(Call(module.call, (data,)))
    with pytest.raises(MeshkinError, match="cannot import only_here"):
        worker.poll(silent, wait=True)
    worker.start(Call(echo, (data,)))
    assert worker.poll(silent, wait=True) == (True, data)


def test_a_worker_ends_if_its_pipe_closes_in_the_middle_of_a_call():
    write_message(pipe := io.BytesIO(), encode((echo, (bytes(100_000),))))
    command = [sys.executable, "-P", SERVE, PACKAGE]
    done = subprocess.run(command, input=pipe.getvalue()[:50_000], capture_output=True, timeout=120)
    assert (done.stdout, done.stderr) == (GREETING, b"")


def test_a_library_that_reads_standard_input_finds_it_empty(worker):
    worker.start(Call(read_input))
    assert worker.poll(silent, wait=True) == (True, "")


def test_a_crash_is_a_message(worker):
    worker.start(Call(crash))
    with pytest.raises(MeshkinError, match="worker stopped"):
        worker.poll(silent, wait=True)


def test_windows_statuses_are_put_in_words():
    assert describe_exit(3221225477) == "access violation (0xC0000005)" and describe_exit(1) == "it ended with status 1"
    assert describe_exit(0xC0001234) == "Windows stopped it (0xC0001234)"


def test_each_calls_warnings_about_the_gpu_come_back(worker):
    for call, expected in [(Call(warning), ["The GPU failed."])] * 2 + [(Call(say, ("",)), [])]:
        worker.start(call)
        worker.poll(silent, wait=True)
        assert worker.warnings == expected


def test_a_crash_on_a_gpu_is_tried_once_on_the_cpu(worker):
    worker.start(Call(crash, on_cpu=Call(say, ("done",))))
    assert worker.poll(silent, wait=True) == (True, "done") and "using the CPU" in worker.warnings[0]
    worker.start(Call(crash, on_cpu=Call(crash)))
    with pytest.raises(MeshkinError, match="worker stopped"):
        worker.poll(silent, wait=True)


def test_a_worker_that_is_stopped_does_not_go_on_with_the_cpu(worker):
    worker.start(Call(Request.matched, (request(), "cpu"), Call(say, ("done",))))
    worker.stop()
    with pytest.raises(MeshkinError, match="cancelled"):
        worker.poll(silent, wait=True)


@pytest.mark.parametrize("through_script", [False, True])
def test_a_worker_is_stopped_with_all_that_it_has_started(through_script, tmp_path):
    command = [script(tmp_path / "blender", SERVE), PACKAGE, TESTS] if through_script else None
    pids = hanging(worker := Worker(command=command))
    assert all(map(is_running, pids))
    worker.close()
    assert until(lambda: not any(map(is_running, pids)))


def test_a_python_that_cannot_do_the_work_is_named(tmp_path):
    with pytest.raises(MeshkinError, match="absent"):
        Worker(str(tmp_path / "absent"))
    unready = Worker("python2", [sys.executable, "--no-such-option"])
    unready.start(Call(crash, on_cpu=Call(crash)))
    with pytest.raises(MeshkinError, match=r"status 2\. Check that python2 is Python 3\.11"):
        unready.poll(silent, wait=True)
    venv.create(tmp_path)
    bare = Worker(str(python_in(tmp_path)))
    bare.start(Call(Request.matched, (request(), "cpu")))
    with pytest.raises(MeshkinError, match="cannot import numpy"):
        bare.poll(silent, wait=True)
    bare.stop()


@pytest.fixture
def preferences(blender, tmp_path):
    """With a second environment chosen, which has this one's libraries but for bpy."""
    addons = blender.context.preferences.addons
    (addon := addons.new()).module = "meshkin"
    addon.preferences.python = second_python(tmp_path)
    yield addon.preferences
    addons.remove(addon)


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
def test_operators_run_through_a_worker_in_a_second_environment(blender, preferences, device):
    from meshkin.addon.operators import jobs
    from scenes import add_image, add_key, add_material, add_mesh, add_uvs, corners_of, offsets, run, weigh, weights

    if device == "torch-cpu" and not (Path(sysconfig.get_path("purelib")) / "torch").exists():
        pytest.skip("torch is not installed here")
    preferences.device = device
    source, target = add_mesh("Source", sphere(2)), add_mesh("Target", sphere(3))
    weigh(source, {"Bone": 1})
    add_key(source, "Lift", sphere(2).vertices + [0, 0, 0.5])
    add_uvs(source, corners_of(source)[:, :2])
    add_image(add_material(source), np.ones((128, 128, 4)))
    run(textures="ALWAYS")
    assert weights(target)["Bone"] == pytest.approx(1) and target.find_armature() and target.active_material
    assert np.linalg.norm(offsets(target, "Lift"), axis=1) == pytest.approx(0.5, abs=0.05)
    blender.ops.meshkin.test_device()
    assert ("torch" in preferences.device_in_use) == (device == "torch-cpu")
    process = jobs.worker().process
    assert process.args[0] == preferences.python
    jobs.stop_worker()
    assert process.wait(30) in (-9, 1)  # as killed, on Windows too


@pytest.mark.slow
def test_an_operator_whose_gpu_crashes_finishes_on_the_cpu_and_says_so(blender, preferences, monkeypatch, capfd):
    from meshkin.addon.operators import steps
    from meshkin.cli.blender import flush_output
    from scenes import add_mesh, run, weigh, weights

    Path(next(Path(preferences.python).parents[1].glob("**/site-packages")), "tests.pth").write_text(TESTS, "locale")
    monkeypatch.setattr(steps, "Request", SimpleNamespace(packed=crash_unless_on_cpu))
    source, target = add_mesh("Source", sphere(2)), add_mesh("Target", sphere(3))
    weigh(source, {"Bone": 1})
    run()
    flush_output()
    assert weights(target)["Bone"] == pytest.approx(1)
    assert "Warning: The work crashed with the GPU in use" in capfd.readouterr().out


def test_what_a_window_imports_on_a_thread_has_no_bpy_and_leaves_nothing_slow(blender):
    from meshkin.addon.operators.jobs import SLOW_IMPORTS

    program = f"""
import importlib, os, sys
for name in {SLOW_IMPORTS}:
    importlib.import_module("meshkin." + name)
before = set(sys.modules)
import meshkin.addon.operators.previews, meshkin.addon.operators.steps
slow = [name for name in set(sys.modules) - before if name.startswith(("scipy", "igl"))]
os._exit(int("bpy" in before or bool(slow)))
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 0


def test_nothing_is_downloaded_without_online_access(blender):
    assert not blender.app.online_access
    with pytest.raises(RuntimeError, match="Online Access"):
        blender.ops.meshkin.set_up_gpu()
