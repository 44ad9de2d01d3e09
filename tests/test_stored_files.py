"""A file of each stored format, as release 0.1.0 wrote it, opens whole. Never rewrite them with a later release."""

import base64
import json
import shutil
from importlib.metadata import version
from pathlib import Path

import meshkin
import numpy as np
import pytest
from commands import here
from commands import meshkin as command
from meshkin.cli.meshes import read_mesh
from meshkin.core.analysis.network.model import Model

STORED = Path(__file__).parent / "stored" / "0.1.0"
WRITTEN_IN = "/tmp/project"  # the folder that its reports name
PAIR = {"source": "Source", "target": "Target"}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A copy of the files, as the working folder."""
    monkeypatch.chdir(folder := shutil.copytree(STORED, tmp_path / "project"))
    return folder


def read_json(path):
    return json.loads(Path(path).read_bytes())


def arrays_of(name, kind, format_version):
    """What the file holds, read without Meshkin."""
    with np.load(STORED / name) as archive:
        arrays = dict(archive)
    assert (arrays.pop("format"), arrays.pop("version")) == (kind, format_version)
    return arrays


def meshes():
    return read_mesh(STORED / "source.obj"), read_mesh(STORED / "target.obj")


def test_a_map_has_every_field():
    arrays, found = arrays_of("map.npz", "meshkin map", 3), meshkin.Correspondence.load(STORED / "map.npz")
    assert len(arrays) == 12
    for name, values in arrays.items():
        assert np.array_equal(getattr(found, name), values), name
    assert (found.mirrored, found.next_landmark, found.doubtful, found.cause, found.weakest) == (
        True,
        18,
        False,
        "",
        -1,
    )
    source, target = meshes()
    assert (found.source_fingerprint, found.target_fingerprint) == (source.fingerprint(), target.fingerprint())
    assert found.carry(source.vertices) == pytest.approx(target.vertices / [-1, 1, 1.3], abs=0.2)


def test_a_map_is_not_stale_for_a_transfer(blender, project):
    from meshkin.addon.files.imports import open_scene

    done = command("transfer", "source.obj", "target.obj", "-o", "out.blend", "--map", "map.npz", "--shape", "wrap")
    assert (done.returncode, done.stderr) == (0, "")
    [target] = open_scene(project / "out.blend")
    assert len(target.data.shape_keys.key_blocks) == 2


def test_a_bijection_has_every_field():
    arrays, pairs = arrays_of("bijection.npz", "meshkin bijection", 1), meshkin.Bijection.load(STORED / "bijection.npz")
    assert len(arrays) == 6
    for name, values in arrays.items():
        assert np.array_equal(getattr(pairs, name), values), name
    on_source, on_target = pairs.points(*meshes())
    assert on_source.shape == (50, 3) and np.linalg.norm(on_source - on_target / [1, 1, 1.3], axis=1).mean() < 0.3


def test_a_model_has_every_weight():
    arrays, weights = arrays_of("model.npz", "meshkin model", 1), Model.load(STORED / "model.npz").weights
    assert weights.keys() == arrays.keys() and len(weights) == 89
    for name, values in arrays.items():
        assert np.array_equal(weights[name], values), name


def test_a_model_is_accepted_for_a_match():
    """Its weights are a pattern that knows no shape, so the pair is one that is matched without them."""
    source = meshes()[0]
    found = meshkin.match(source, source, model=STORED / "model.npz")
    assert found.carry(source.vertices) == pytest.approx(source.vertices)


def test_scores_are_as_they_were(project):
    status, out, _ = here("evaluate", "map.npz", "--source", "source.obj", "--target", "target.obj", "--json")
    now, then = json.loads(out), read_json("scores.json")
    assert status == 0 and now.pop("maps") == [pytest.approx(score) for score in then.pop("maps")]
    assert now == pytest.approx(then)


def set_release(folder, release):
    for path in (folder / ".meshkin").glob("*.json"):
        path.write_bytes(path.read_bytes().replace(b'"release": "0.1.0"', f'"release": "{release}"'.encode()))


@pytest.mark.parametrize(("job", "output", "status"), [("maps.toml", "maps", 1), ("transfer.toml", "rigged", 0)])
def test_a_job_is_skipped_by_its_records_and_reported_as_it_was(project, job, output, status):
    """A target is skipped only if each setting that is read from the job file is the one on record."""
    set_release(project / output, version("meshkin"))
    then = read_json(project / output / "report.json")
    assert here("batch", job)[0] == status
    now = read_json(project / output / "report.json")
    assert now.keys() >= then.keys() and not (project / output / "edited").exists()
    for key in ("format", "version", "complete", "counts"):
        assert now[key] == then[key], key
    assert Path(now["source"]) == project / Path(then["source"]).relative_to(WRITTEN_IN)

    for entry, expected in zip(now["targets"], then["targets"], strict=True):
        expected["target"] = str(target := project / Path(expected["target"]).relative_to(WRITTEN_IN))
        if expected["status"] == "failed":  # and so it is tried again
            expected["error"] = expected["error"].replace(f"{WRITTEN_IN}/{target.name}", str(target))
            expected |= {"seconds": entry["seconds"], "machine": entry["machine"]}
        else:
            expected |= {"skipped": True, "machine": None}
        assert {key: entry[key] for key in expected} == expected


@pytest.mark.blender
@pytest.mark.parametrize("change", ["release", "setting", "output"])
@pytest.mark.slow
def test_a_record_tells_what_to_do_again_and_what_to_keep(project, change):
    output = project / "rigged"
    set_release(output, "0.0.1" if change == "release" else version("meshkin"))
    if change == "output":
        (output / "copy.glb").write_text("my work")
    job = (project / "transfer.toml").read_text("utf-8").replace('[[targets]]\nfile = "t*.obj"\n', "")
    (project / "copy.toml").write_text(job.replace("mix = 0.5", "mix = 0.25") if change == "setting" else job)
    assert command("batch", "copy.toml").returncode == 0
    [entry] = read_json(output / "report.json")["targets"]
    assert (entry["output"], entry["skipped"]) == ("copy.glb", False)
    assert [path.read_text() for path in output.glob("edited/*")] == ["my work"] * (change == "output")


@pytest.fixture
def scene(blender, project):
    blender.ops.wm.open_mainfile(filepath=str(project / "scene.blend"))
    return blender.context.scene


def test_a_blend_has_its_settings(scene):
    expected = {"source": scene.objects["Source"], "target": scene.objects["Target"], "mirror_landmarks": True}
    expected |= {"garment": "NO", "symmetry": False, "groups": "Hei*", "mix": 0.5, "influences": 3, "rig": False}
    expected |= {"textures": "NEVER", "texture_size": 256, "shape_as": "OBJECT", "shape": "NONE", "uvs": True}
    assert {name: getattr(scene.meshkin, name) for name in expected} == expected


def test_a_blend_has_its_marks(scene):
    from meshkin.addon.scene.marks import EXCLUDED, PART_MODE, read_marks
    from meshkin.core.options.transfer import PartMode

    assert read_marks(scene.objects["Source"].data, PART_MODE).tolist() == [PartMode.MATCH] * 42
    assert np.flatnonzero(read_marks(scene.objects["Target"].data, EXCLUDED)).tolist() == [5, 7]


@pytest.mark.parametrize("kept_in", ["scene.blend", "landmarks.json"])
def test_landmarks_have_their_names_and_places(blender, scene, kept_in):
    if kept_in == "landmarks.json":
        blender.ops.meshkin.remove_landmark(**PAIR)
        assert not scene.objects["Source"].meshkin.landmarks
        blender.ops.meshkin.import_landmarks(**PAIR, filepath=str(STORED / kept_in))
    blender.ops.meshkin.export_landmarks(**PAIR, filepath="again.json")
    now, then = read_json("again.json"), read_json(STORED / "landmarks.json")
    assert [one["name"] for one in now["landmarks"]] == ["1", "1m", "top"]
    for landmark, expected in zip(now.pop("landmarks"), then.pop("landmarks"), strict=True):
        for role, mesh in zip(("source", "target"), meshes(), strict=True):
            place, true = (one[role]["weights"] @ mesh.vertices[one[role]["vertices"]] for one in (landmark, expected))
            assert place == pytest.approx(true, abs=1e-5)
    assert now == then


def test_a_blends_match_is_used_and_not_made_again(blender, scene, monkeypatch):
    from scenes import weights

    source, target = scene.objects["Source"], scene.objects["Target"]
    fields = ("version", "match", "source", "request", "topologies", "steering", "verdict", "doubtful")
    before = {name: getattr(target.meshkin, name) for name in fields}
    assert (before["version"], before["source"], before["verdict"]) == (1, "Source", "Good match (93%)")
    monkeypatch.setattr("meshkin.core.request.Request.matched", lambda *_: pytest.fail("It was matched again"))
    assert blender.ops.meshkin.transfer(mix=1) == {"FINISHED"}
    assert {name: getattr(target.meshkin, name) for name in fields} == before
    found = meshkin.Correspondence.load(base64.b64decode(before["match"]))
    trusted = found.confidence > 0.5
    assert found.confidence[[5, 7]].tolist() == [0, 0] and trusted.mean() > 0.8
    assert weights(target)["Height"][trusted] == pytest.approx(
        found.carry(weights(source)["Height"])[trusted], abs=0.05
    )
