import os
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest
from meshkin import MeshkinError
from meshkin.core.progress import silent
from meshkin.core.request import Request
from meshkin.core.worker.client import Call, Worker
from meshkin.core.worker.environment import python_in
from shapes import chair, sphere


def request():
    source, target = chair(), chair(seat=0.5, levels=1)
    return Request(source, target, *(np.zeros(len(mesh.vertices), bool) for mesh in (source, target)))


def greedy(progress):
    return np.empty(2**60, np.uint8)


@pytest.fixture
def worker():
    yield (one := Worker())
    one.stop()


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


def test_a_crash_is_a_message(worker):
    worker.start(Call(Request.matched, (request(), "cpu")))
    os.kill(worker.process.pid, signal.SIGKILL)
    with pytest.raises(MeshkinError, match="worker stopped"):
        worker.poll(silent, wait=True)


def test_no_worker_outlives_the_process_that_started_it():
    program = "import os; from meshkin.core.worker.client import Worker; Worker(); os.kill(os.getpid(), 9)"
    # The worker shares that standard error, so this returns only once it has gone too.
    assert subprocess.run([sys.executable, "-c", program], stderr=subprocess.PIPE, timeout=60).returncode == -9


def test_a_python_that_cannot_do_the_work_is_named(tmp_path):
    with pytest.raises(MeshkinError, match="absent"):
        Worker(str(tmp_path / "absent"))
    venv.create(tmp_path)
    bare = Worker(str(python_in(tmp_path)))
    bare.start(Call(Request.matched, (request(), "cpu")))
    with pytest.raises(MeshkinError, match="cannot import numpy"):
        bare.poll(silent, wait=True)
    bare.stop()


@pytest.fixture
def preferences(blender, tmp_path):
    """With a second environment chosen, which has this one's libraries and neither bpy nor Meshkin."""
    venv.create(tmp_path)
    own, other = Path(sysconfig.get_path("purelib")), Path(sysconfig.get_path("purelib", vars={"base": tmp_path}))
    for entry in own.iterdir():
        if "bpy" not in entry.name and "meshkin" not in entry.name:
            (other / entry.name).symlink_to(entry)
    addons = blender.context.preferences.addons
    (addon := addons.new()).module = "meshkin"
    addon.preferences.python = str(python_in(tmp_path))
    yield addon.preferences
    addons.remove(addon)


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
def test_operators_run_through_a_worker_in_a_second_environment(blender, preferences, device):
    from meshkin.addon import jobs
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
    assert process.wait(30) == -9


def test_nothing_is_downloaded_without_online_access(blender):
    assert not blender.app.online_access
    with pytest.raises(RuntimeError, match="Online Access"):
        blender.ops.meshkin.set_up_gpu()
