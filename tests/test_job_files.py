import re
from pathlib import Path

import pytest
from commands import here
from hypothesis import given
from hypothesis import strategies as st
from meshkin.cli.batch.job_file import read_job
from meshkin.cli.batch.plan import Batch, TargetSpec, plan_tasks
from meshkin.core.options.command import TransferSettings

DOCS = Path(__file__).parents[1] / "docs"
START = 'source = "a.obj"\noutput = "out"\n'
PLAIN = START + 'targets = ["b.obj"]\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_documented_job_means_what_it_says(tmp_path, encoding):
    text = re.search(r"```toml\n(.*?)```", (DOCS / "batch.md").read_text("utf-8"), re.S)[1]
    (tmp_path / "job.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    (tmp_path / "cast").mkdir()
    for name in ("elf [2].FBX", "ogre.fbx", "notes.txt"):
        (tmp_path / "cast" / name).touch()
    elf, ogre = plan_tasks(read_job(tmp_path / "job.toml").override(None, "", {"influences": 2, "uvs": False}), {})
    assert (elf.source, elf.output) == (tmp_path / "hero.blend", tmp_path / "rigged" / "elf [2].glb")
    assert elf.settings == TransferSettings(source_objects=("Body",), influences=2, uvs=False, textures="NEVER")
    assert (ogre.output.name, ogre.settings.influences) == ("big-ogre.glb", 8)
    assert ogre.settings.landmarks == tmp_path / "landmarks" / "ogre.json"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "names no source"),
        (START, "names no targets"),
        (PLAIN[:-4], "not valid TOML"),
        (PLAIN + "version = 2", "Update Meshkin"),
        (PLAIN + "fromat = 'glb'", "unknown key 'fromat' at the top. The nearest is 'format'"),
        (PLAIN + "mix = 1", "belongs in [settings]"),
        (PLAIN + "format = 'max'", "format must be one of"),
        (PLAIN + "[settings]\nshape-keys = false", "The nearest is 'shape_keys'"),
        (PLAIN + "[settings]\nrig = 'no'", "rig must be true or false"),
        (PLAIN + "[settings]\nmix = nan", "from 0 to 1"),
        (PLAIN + "[settings]\ninfluences = 2.5", "whole number"),
        (PLAIN + "[settings]\ntextures = 'some'", "auto, always, never"),
        (PLAIN + "version = 2\nlater = 1", "Update Meshkin"),
        (PLAIN + "settings = 1", "single brackets"),
        (PLAIN + "[settings]\nmix = true", "mix must be a number, and not True"),
        (START + "targets = []", "names no targets"),
        (START + "targets = ['a', {file = 'b', influences = -1}]", "influences of target 2 must be at least 0"),
        (START + "targets = [{file = 'b', target_objects = ['a', 1]}]", "target_objects of target 1 must be text"),
        (START + "targets = [{file = 'b', source_objects = 'a'}]", "in target 1. It belongs in [settings]"),
        (START + "targets = [{name = 'b'}]", "target 1 names no file"),
        (START + "[targets]\nfile = 'b.obj'", "double"),
        (START + "[[targets]]\nfile = 'b.obj'\nlandmark = 'x'", "unknown key 'landmark' in target 1"),
        (START + "[[targets]]\nfile = 'b.obj'\nname = '../b'", "plain file name"),
        (START + 'targets = ["cast\\troll.obj"]', "single quotes"),
    ],
)
def test_a_bad_job_gets_one_line_and_does_nothing(tmp_path, text, words):
    (tmp_path / "job.toml").write_text(text)
    status, _, error = here("batch", tmp_path / "job.toml")
    assert (status, error.count("\n")) == (1, 1) and "job.toml" in error and words in error
    assert not (tmp_path / "out").exists()


def test_values_may_be_written_in_any_way_that_is_plain(tmp_path):
    lines = "mix = 1", "influences = 4.0", "shape = 'Wrap'", "device = 'CPU'", "garment = false", "target_objects = 'a'"
    (tmp_path / "job.toml").write_text(PLAIN + "[settings]\n" + "\n".join(lines))
    settings = read_job(tmp_path / "job.toml").settings
    expected = {"mix": 1.0, "influences": 4, "shape": "WRAP", "device": "cpu", "garment": False}
    assert settings == expected | {"target_objects": ("a",)}
    assert type(settings["mix"]) is float and type(settings["influences"]) is int


@given(st.lists(st.tuples(st.sampled_from("xyz"), st.text("aA-2 _", min_size=1, max_size=3)), min_size=1, unique=True))
def test_every_target_has_an_output_of_its_own_on_any_file_system(places):
    targets = [TargetSpec(Path("/absent", folder, f"{stem}.obj")) for folder, stem in places]
    tasks = plan_tasks(Batch(Path("/absent/source.obj"), targets, Path("/absent/out")), {})
    assert len({task.output.name.lower() for task in tasks}) == len(places)
    assert all(task.output.stem.startswith(task.target.stem) for task in tasks)
