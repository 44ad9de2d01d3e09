"""Set MESHKIN_TEST_BLENDER to run these in a real Blender that has the add-on installed."""

import os
import pickle
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands import egg, here, is_rigged_egg, write_obj
from conftest import DEMO
from meshkin.cli.blender import find_program
from meshkin.cli.tasks import Task
from meshkin.core.options.command import MatchSettings
from processes import posix_only, script


@pytest.fixture
def program(tmp_path):
    if real := os.environ.get("MESHKIN_TEST_BLENDER"):
        return real
    return script(tmp_path / "blender", Path(__file__).with_name("wheel_as_blender.py"))


@pytest.mark.slow
def test_a_transfer_runs_in_an_installed_blender(program, hero, tmp_path):
    target = write_obj(tmp_path / "egg.obj", egg(1))
    status, _, error = here("transfer", hero, target, "-o", tmp_path / "out.glb", "--blender", program)
    assert (status, error) == (0, "") and is_rigged_egg(tmp_path / "out.glb", 1)


@pytest.mark.parametrize(("name", "words"), [("absent", "no Blender at"), (sys.executable, "does not answer")])
def test_a_program_that_is_no_blender_is_named(tmp_path, name, words):
    target = write_obj(tmp_path / "egg.obj", egg())
    status, _, error = here("transfer", target, target, "-o", tmp_path / "out.glb", "--blender", name)
    assert status == 1 and name in error and words in error


def installed(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o755)
    return path


@pytest.mark.parametrize(
    ("name", "program"),
    [
        pytest.param(
            "Blender.app", "Blender.app/Contents/MacOS/Blender", marks=posix_only("programs without a suffix")
        ),
        ("Blender 4.5", "Blender 4.5/blender.exe"),
        ("Blender 4.5/blender-launcher.exe", "Blender 4.5/blender.exe"),
    ],
)
def test_a_blender_may_be_named_as_its_system_shows_it(tmp_path, name, program):
    installed(tmp_path / program)
    assert find_program(str(tmp_path / name)) == str(tmp_path / program)


def test_with_no_name_the_newest_that_windows_has_installed_is_found(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PROGRAMFILES", str(tmp_path))
    made = [installed(tmp_path / "Blender Foundation" / f"Blender {one}" / "blender.exe") for one in ("5.2", "5.10")]
    (tmp_path / "Blender Foundation" / "Blender 6.0").mkdir()  # as an uninstalled one leaves
    assert find_program("") == str(made[1])


def test_a_task_can_be_read_by_a_blender_with_another_python():
    task = Task(Path("a.obj"), Path("b.obj"), Path("c.glb"), MatchSettings(landmarks=Path("d.json")))
    assert b"pathlib" not in pickle.dumps(task) and pickle.loads(pickle.dumps(task)) == task


@pytest.mark.slow
def test_the_documented_script_does_a_batch_inside_blender(program, hero, tmp_path):
    documented = (DEMO.parent / "docs" / "batch.md").read_text("utf-8")
    line = next(line for line in documented.splitlines() if line.startswith("blender --background"))
    for seed, name in enumerate(("ogre", "elf"), 1):
        write_obj(tmp_path / f"{name}.obj", egg(seed))
    shutil.copytree(DEMO, tmp_path / "demo")
    command = [program, *shlex.split(line)[1:-1], "absent.obj", "elf.obj"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1 and "absent.obj failed" in done.stderr
    assert is_rigged_egg(tmp_path / "rigged" / "ogre.glb", 1) and is_rigged_egg(tmp_path / "rigged" / "elf.glb", 2)
