"""Batches. Those that only need to be scheduled make maps, which is quicker than starting Blender."""

import gc
import json
import os
import signal
import subprocess
import sys
import tracemalloc
from html.parser import HTMLParser
from pathlib import Path

import psutil
import pytest
from commands import COMMAND, egg, here, is_rigged_egg, meshkin, write_obj
from meshkin import Correspondence, Mesh
from meshkin.cli.batch import pool
from meshkin.cli.batch.ledger import Ledger
from meshkin.cli.tasks import Task
from meshkin.cli.work import perform
from meshkin.core.options.command import TransferSettings
from meshkin.core.runtime.worker.client import Call
from processes import hang, is_running, perform_unless_on_gpu, posix_only, until, windows_only
from shapes import chair, joined, sphere

with_pipes = posix_only("named pipes among its files")


def entries(folder):
    return {entry["name"]: entry for entry in json.loads((folder / "report.json").read_bytes())["targets"]}


def statuses(folder):
    return {name: entry["status"] for name, entry in entries(folder).items()}


def eggs(folder, count):
    return [write_obj(folder / f"egg{seed}.obj", egg(seed)) for seed in range(1, count + 1)]


def children(pid):
    return [child.pid for child in psutil.Process(pid).children()]


def snag(path):
    """A target whose reader waits for ever, at a point that the test can see: its material library is a pipe."""
    os.mkfifo(pipe := path.with_suffix(".mtl"))
    path.write_text(f"mtllib {pipe.name}\n{path.read_text()}")
    return pipe


def once_read(pipe):
    """The pipe's other end, once a worker is waiting at it."""

    def opened():
        try:
            return os.fdopen(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "w")
        except OSError:
            return None

    return until(opened)


def start(*arguments, **options):
    return subprocess.Popen(
        [COMMAND, "batch", *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options
    )


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.slow
@with_pipes
def test_a_batch_that_is_killed_and_run_again_ends_with_every_good_target_right(hero, tmp_path):
    targets, out = eggs(tmp_path / "in", 8), tmp_path / "out"
    targets[1].write_text(""), targets[6].write_text("v 0 0 nan\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    pipe, temporary = snag(targets[4]), tmp_path / "temporary"
    temporary.mkdir()
    first = start(hero, *targets, "-o", out, env=os.environ | {"TMPDIR": str(temporary)})
    with once_read(pipe):
        until((out / ".meshkin" / "egg4.glb.json").exists)
        [worker] = children(first.pid)
        first.kill()
        until(lambda: not is_running(worker))
    assert statuses(out)["egg8"] == "pending" and not list(temporary.iterdir())
    pipe.unlink()
    (out / f".meshkin-{'0' * 32}").mkdir()  # as a kill in the middle of writing leaves

    done = meshkin("batch", hero, *targets, "-o", out, "--jobs", "2")
    found, good = entries(out), [1, 3, 4, 5, 6, 8]
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 2
    assert [name for name, entry in found.items() if entry["skipped"]] == ["egg1", "egg3", "egg4"]
    assert "egg2.obj is empty" in found["egg2"]["error"] and "egg7.obj has a coordinate" in found["egg7"]["error"]
    assert {path.name for path in out.iterdir()} - {"logs"} == {".meshkin", "report.json", "report.html"} | {
        f"egg{n}.glb" for n in good
    }
    for seed in good:
        entry = found[f"egg{seed}"]
        assert (entry["status"], entry["confidence"], entry["error"]) == ("good", 1, None) and entry["seconds"] > 0
        assert is_rigged_egg(out / entry["output"], seed)


@pytest.mark.slow
@with_pipes
def test_a_crash_or_a_hang_in_blender_fails_that_target_alone(hero, tmp_path):
    targets, out = eggs(tmp_path, 4), tmp_path / "out"
    pipe, _ = snag(targets[1]), snag(targets[2])
    batch = start(hero, *targets, "-o", out, "--timeout", "8")
    with once_read(pipe):
        os.kill(*children(batch.pid), signal.SIGSEGV)
        assert b"Traceback" not in batch.communicate(timeout=120)[1] and batch.returncode == 1
    assert list(statuses(out).values()) == ["good", "failed", "failed", "good"] and is_rigged_egg(out / "egg4.glb", 4)
    assert "Blender crashed on" in entries(out)["egg2"]["error"] and "took over 8 s" in entries(out)["egg3"]["error"]


@pytest.mark.slow
def test_a_report_says_why_a_match_is_doubtful(tmp_path, woman):
    both = joined(woman, Mesh(woman.vertices + [3, 0, 0], woman.triangles))
    files = write_obj(tmp_path / "one.obj", woman), write_obj(tmp_path / "two.obj", both)
    assert meshkin("batch", *files, "-o", tmp_path / "out", "--format", "npz").returncode == 3
    assert "more than one character" in entries(tmp_path / "out")["two"]["cause"]
    assert "more than one character" in (tmp_path / "out" / "report.html").read_text("utf-8")


@pytest.mark.slow
@with_pipes
def test_a_request_to_stop_leaves_a_true_report(tmp_path):
    source, *targets = eggs(tmp_path, 4)
    pipe, out = snag(targets[1]), tmp_path / "out"
    batch = start(source, *targets, "-o", out, "--format", "npz")
    with once_read(pipe):
        until((out / ".meshkin" / "egg2.npz.json").exists)
        assert "Another batch" in here("batch", source, *targets, "-o", out)[2]
        batch.terminate()
        assert b"stopped" in batch.communicate(timeout=60)[1] and batch.returncode == 1
    assert statuses(out)["egg3"] == statuses(out)["egg4"] == "pending"
    assert not json.loads((out / "report.json").read_bytes())["complete"]


def test_ctrl_c_leaves_a_true_report_and_no_worker(tmp_path, monkeypatch, ctrl_c):
    (source, *targets), out, attempt, pids = eggs(tmp_path, 4), tmp_path / "out", pool.attempt, []

    def interrupt(_, doing):
        pids.extend(map(int, doing.split()))
        ctrl_c()

    def hanging_on_the_second(task, terms):
        if task.target != targets[1]:
            return attempt(task, terms)
        with pool._borrowed(terms) as supervisor:
            supervisor.run(Call(hang), task.target, progress=interrupt)

    monkeypatch.setattr(pool, "attempt", hanging_on_the_second)
    status, _, error = here("batch", source, *targets, "-o", out, "--format", "npz")
    assert status == 1 and "stopped" in error and list(statuses(out).values()) == ["good", "pending", "pending"]
    assert len(pids) == 2 and until(lambda: not any(map(is_running, pids)))


@pytest.mark.slow
def test_names_in_any_language_go_through_two_blenders_and_a_pipe(hero, tmp_path):
    names, out = ["雪", "tête", "Ёж 🦔"], tmp_path / "出力"
    targets = [write_obj(tmp_path / "入力" / f"{name}.obj", egg(seed)) for seed, name in enumerate(names, 1)]
    variables = os.environ | {"PYTHONIOENCODING": "cp1252"}  # as a pipe has on Windows
    done = meshkin("batch", hero, targets[0].parent, "-o", out, "--jobs", "2", env=variables)
    assert (done.returncode, done.stderr) == (0, "") and statuses(out) == dict.fromkeys(names, "good")
    for seed, name in enumerate(names, 1):
        assert f"{name}.glb: " in done.stdout and is_rigged_egg(out / f"{name}.glb", seed)


@pytest.mark.slow
def test_a_report_that_is_held_open_stops_nothing_and_ends_true(tmp_path):
    (source, *targets), out = eggs(tmp_path, 4), tmp_path / "out"
    here("batch", source, targets[0], "-o", out, "--format", "npz")
    with (out / "report.json").open("rb"), (out / "report.html").open("rb"):
        assert here("batch", source, *targets, "-o", out, "--format", "npz")[0] == 0
    assert list(statuses(out).values()) == ["good"] * 3 and "egg4" in Page(out / "report.html").text


@windows_only
def test_a_report_that_is_locked_is_named_once_every_target_is_done(tmp_path):
    import _winapi

    (source, *targets), out = eggs(tmp_path, 4), tmp_path / "out"
    here("batch", source, targets[0], "-o", out, "--format", "npz")
    lock = _winapi.CreateFile(str(out / "report.json"), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
    status, _, error = here("batch", source, *targets, "-o", out, "--format", "npz")
    _winapi.CloseHandle(lock)
    assert status == 1 and "3 good, but the report is out of date" in error and "report.json" in error
    assert len(list(out.glob("*.npz"))) == 3 and "egg4" in Page(out / "report.html").text


@pytest.mark.parametrize(("device", "status"), [("cuda", "good"), ("auto", "failed")])
@pytest.mark.slow
def test_a_target_that_crashes_on_a_gpu_is_done_on_the_cpu(tmp_path, monkeypatch, device, status):
    monkeypatch.setattr("meshkin.cli.work.perform", perform_unless_on_gpu)
    _, _, error = here("batch", *eggs(tmp_path, 2), "-o", tmp_path / "out", "--format", "npz", "--device", device)
    assert statuses(tmp_path / "out") == {"egg2": status} and ("using the CPU" in error) == (status == "good")


@pytest.mark.slow
def test_the_result_is_the_panels_whatever_came_before_it(blender, tmp_path):
    from meshkin.addon.files.imports import open_scene
    from scenes import add_key, add_mesh, offsets, run, weigh, weights

    source, target = add_mesh("Source", chair()), add_mesh("Target", chair(seat=0.5, levels=1))
    weigh(source, {"Seat": 1 - chair().vertices[:, 2], "Back": chair().vertices[:, 2]})
    add_key(source, "Lean", chair().vertices @ [[1, 0, 0], [0, 1, 0], [0, 0.2, 1]])
    add_mesh("Other", chair(back=0.7, levels=1))
    blender.ops.meshkin.add_landmark(source="Source", target="Target", source_point=(0, 0, 0), target_point=(0, 0, 0))
    blender.ops.wm.save_as_mainfile(filepath=str(tmp_path / "all.blend"), copy=True)
    run(influences=1)
    expected = weights(target), offsets(target, "Lean")

    (tmp_path / "job.toml").write_text("""
        source = "all.blend"
        output = "out"
        format = "blend"
        settings = {source_objects = "Source", influences = 2}
        targets = [
            {file = "all.blend", target_objects = ["Other"]},
            {file = "all.blend", target_objects = ["Target"], influences = 1, name = "mine"},
        ]""")
    assert meshkin("batch", tmp_path / "job.toml").returncode == 0
    assert statuses(tmp_path / "out") == {"all": "good", "mine": "good"}
    [target] = open_scene(tmp_path / "out" / "mine.blend", ["Target"])
    assert weights(target).keys() == expected[0].keys()
    assert all(weights(target)[name] == pytest.approx(values, abs=1e-5) for name, values in expected[0].items())
    assert offsets(target, "Lean") == pytest.approx(expected[1], abs=1e-5)


@pytest.mark.slow
def test_the_source_is_opened_and_prepared_once(hero, tmp_path, monkeypatch):
    from meshkin.addon.files import imports
    from meshkin.core.analysis import cache

    opened, analysed, open_scene, analyse = [], [], imports.open_scene, cache.analyse
    monkeypatch.setattr(imports, "open_scene", lambda path, *rest: opened.append(path) or open_scene(path, *rest))
    monkeypatch.setattr(cache, "analyse", lambda mesh, *rest: analysed.append(mesh.name) or analyse(mesh, *rest))
    for size in (1, 2):
        target = write_obj(tmp_path / "ball.obj", sphere(1, size))
        perform(Task(hero, target, tmp_path / "out.glb", TransferSettings(garment=False)), lambda *_: None)
    assert opened == [hero, target, target] and analysed.count("Hero") <= 1 < analysed.count("ball")


@pytest.mark.slow
def test_a_worker_keeps_nothing_of_the_targets_that_it_has_done(hero, tmp_path):
    from scenes import contents

    def held_after(targets):
        for target in targets:
            perform(Task(hero, target, tmp_path / "out.glb", TransferSettings(), picture_size=64), lambda *_: None)
        gc.collect()
        return tracemalloc.get_traced_memory()[0], contents()[0]

    targets = eggs(tmp_path, 12)
    held_after(targets[:1])
    tracemalloc.start()
    early, late = held_after(targets[1:4]), held_after(targets[4:])
    tracemalloc.stop()
    assert late[1] == early[1] and late[0] - early[0] < 8 * 10_000  # bytes: one egg's mesh is more than that


@pytest.mark.slow
def test_a_second_run_redoes_only_what_has_changed(tmp_path):
    source, *targets = eggs(tmp_path / "project", 6)
    out = tmp_path / "project" / "out"

    def redone(*options):
        here("batch", source, *targets, "-o", out, "--format", "npz", *options)
        return [name for name, entry in entries(out).items() if not entry["skipped"]]

    assert len(redone()) == 5
    out = (tmp_path / "project").rename(tmp_path / "moved") / "out"
    source, *targets = eggs(tmp_path / "moved", 6)  # the same content, written later
    assert redone() == []
    write_obj(targets[0], egg(99)), (out / "egg3.npz").unlink(), (out / "egg4.npz").write_text("my work")
    targets[3].write_text("")
    assert redone() == ["egg2", "egg3", "egg4", "egg5"]
    assert (out / entries(out)["egg4"]["edited"]).read_text() == "my work" and Correspondence.load(out / "egg4.npz")
    assert [entries(out)["egg5"][key] for key in ("status", "output", "stale")] == ["failed", None, "egg5.npz"]
    targets = targets[:1]
    assert redone() == [] and redone("--no-symmetry") == ["egg2"]
    write_obj(source, egg(98))
    assert redone("--no-symmetry") == ["egg2"]


def test_a_changed_image_of_the_source_is_a_change(blender, hero, tmp_path):
    from meshkin.cli.opening import open_checked

    [image] = blender.data.images
    image.save(filepath=str(tmp_path / "skin.png"))
    image.unpack(method="REMOVE")
    image.filepath = str(tmp_path / "skin.png")
    blender.ops.wm.save_as_mainfile(filepath=str(hero), copy=True)
    linked = {path.resolve(): digest for path, digest in open_checked(hero, ())[1].items()}
    assert linked.keys() == {hero, tmp_path / "skin.png"} and all(linked.values())


@pytest.mark.slow
def test_namesakes_keep_outputs_of_their_own(tmp_path):
    source, out = write_obj(tmp_path / "source.obj", egg()), tmp_path / "out"
    paths = [
        write_obj(tmp_path / name, egg(seed)) for seed, name in enumerate(["a/orc.obj", "b/Orc.obj", "orc-2.obj"], 1)
    ]

    def owners(*targets):
        assert here("batch", source, *targets, "-o", out, "--format", "npz")[0] == 0
        return {entry["output"]: Path(entry["target"]) for entry in entries(out).values()}

    expected = {"orc.npz": paths[0], "Orc-3.npz": paths[1], "orc-2.npz": paths[2]}
    assert owners(*paths, paths[0]) == expected == owners(*paths[::-1])
    assert owners(late := write_obj(tmp_path / "c/orc.obj", egg(4))) == {"orc-4.npz": late}
    assert Ledger(out).claims() == expected | {"orc-4.npz": late}


def test_inputs_are_never_overwritten_and_a_bad_source_is_one_error(tmp_path):
    source, target = eggs(tmp_path, 2)
    status, _, error = here("batch", source, target, "-o", tmp_path, "--format", "obj")
    assert status == 1 and "never overwritten" in error and len(list(tmp_path.iterdir())) == 2
    source.write_text("v 0 0 0\n")
    status, _, error = here("batch", source, target, "-o", tmp_path / "out", "--format", "npz")
    assert (status, error.count("\n")) == (1, 1) and "egg1.obj has no faces" in error


@pytest.mark.slow
def test_the_page_is_whole_in_itself_and_has_the_worst_first(tmp_path):
    source, out = write_obj(tmp_path / "source.obj", egg()), tmp_path / "out"
    name = "é &lt; #1" if sys.platform == "win32" else "<b>é &lt; #1"  # where no file's name has a <
    fine, odd = write_obj(tmp_path / f"{name}.obj", egg(1)), write_obj(tmp_path / "chair.obj", chair())
    assert here("batch", source, fine, odd, "-o", out, "--format", "npz")[0] == 3
    assert here("batch", source, fine, odd, tmp_path / "<script>.obj", "-o", out, "--format", "npz")[0] == 1
    page = Page(out / "report.html")
    assert [one["class"] for tag, one in page.tags if tag == "article"] == ["failed", "doubtful", "good"]
    assert [one["src"][:16] for _, one in page.tags if "src" in one] == ["data:image/jpeg;"] * 2
    assert not {"script", "b", "link"} & {tag for tag, _ in page.tags} and name in page.text


@pytest.mark.slow
def test_a_worker_is_replaced_before_a_leak_could_add_up(tmp_path, monkeypatch):
    started, supervisor = [], pool.Supervisor
    monkeypatch.setattr(pool, "Supervisor", lambda host: started.append(supervisor(host)) or started[-1])
    monkeypatch.setattr(pool, "LIFETIME", 3)
    assert here("batch", *eggs(tmp_path, 5), "-o", tmp_path / "out", "--format", "npz")[0] == 0
    assert [one.calls for one in started] == [3, 2]
    assert not any(one.worker.is_alive() or one.folder.exists() for one in started)


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers on loopback, started as on a farm. Yields its address and the workers."""
    distributed, dask = pytest.importorskip("distributed"), COMMAND.with_name("dask")
    shared = ["--scheduler-file", tmp_path / "scheduler.json", "--host", "127.0.0.1", "--no-dashboard"]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    worker = [dask, "worker", *shared, "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path]
    processes = [subprocess.Popen(one) for one in ([dask, "scheduler", *shared, "--port", "0"], worker, worker)]
    try:
        until((tmp_path / "scheduler.json").exists)
        with distributed.Client(scheduler_file=tmp_path / "scheduler.json") as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def reader_of(pipe, workers):
    """The Dask worker whose Blender has the pipe open, and that Blender."""
    for worker, child in ((one, child) for one in workers for child in children(one.pid)):
        if pipe in map(Path.resolve, Path(f"/proc/{child}/fd").iterdir()):
            return worker, child


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it looks in /proc")
def test_a_dask_cluster_finishes_the_batch_when_a_worker_is_killed(cluster, hero, tmp_path):
    (address, workers), targets, out = cluster, eggs(tmp_path, 6), tmp_path / "out"
    pipe, _ = snag(targets[2]), targets[4].write_text("")
    batch = start(hero, *targets, "-o", out, "--scheduler", address)
    with once_read(pipe):
        worker, blender = until(lambda: reader_of(pipe, workers))
        pipe.unlink()
        worker.kill()
        error = batch.communicate(timeout=200)[1].decode()
    assert batch.returncode == 1 and error.count("\n") == 1 and "egg5.obj is empty" in error
    assert not is_running(blender) and not any(children(one.pid) for one in workers)
    assert list(statuses(out).values()) == ["good", "good", "good", "good", "failed", "good"]
    assert all(is_rigged_egg(out / f"egg{seed}.glb", seed) for seed in (1, 2, 3, 4, 6))


@pytest.mark.slow
def test_a_record_of_the_first_release_still_vouches_for_its_output(tmp_path):
    files = *eggs(tmp_path, 2), "-o", (out := tmp_path / "out"), "--format", "npz"
    assert meshkin("batch", *files).returncode == 0
    [record] = (out / ".meshkin").glob("egg2*.json")
    record.write_text(json.dumps({key: one for key, one in json.loads(record.read_bytes()).items() if key != "cause"}))
    assert meshkin("batch", *files).returncode == 0 and entries(out)["egg2"]["skipped"]
