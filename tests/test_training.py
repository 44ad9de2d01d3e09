"""Training on a library, the model that comes of it, and adapting to one pair."""

import sys
from functools import partial

import meshkin
import numpy as np
import pytest
from commands import here, write_obj
from manual import samples_of
from meshkin import Mesh, MeshkinError, Rigged
from meshkin.cli.meshes import read_mesh
from meshkin.core.analysis.network.model import Model, chosen_model, shipped_model
from meshkin.core.analysis.shape import analyse
from meshkin.core.matching.config import MatchConfig
from meshkin.core.matching.pmf.kernels import Round
from meshkin.core.runtime.backend import Backend
from meshkin.core.training import adaptation
from meshkin.core.training.initial_weights import initial_weights
from meshkin.core.training.library import Library, cluster_means
from meshkin.core.training.pairwise import PairTrainer
from meshkin.models.recipe.creatures import grow_biped, middle
from meshkin.models.recipe.damage import decimated
from meshkin.models.recipe.kernel_learning import Lesson, learn_rounds, mean_error
from meshkin.models.recipe.labels import as_template
from meshkin.models.recipe.posing import posed
from meshkin.models.recipe.skeleton import ROLES
from PIL import Image
from shapes import chair, misses

CHAIRS = [chair(seat, back, 1) for seat, back in [(0.3, 0.7), (0.6, 0.3), (0.45, 0.5), (0.35, 0.35)]]


class Interrupted(Exception):
    pass


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("training") / "chairs.npz"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("meshkin.core.training.train.CHECKS", 2)
        yield path, meshkin.train(CHAIRS, path, steps=16)


@pytest.mark.slow
def test_shared_topology_is_learned_from_and_the_model_matches(trained):
    path, done = trained
    assert (done.measure, done.labelled, len(done.held_back)) == ("geodesic error", 3, 1)
    assert done.figures[done.best_step] < 0.9 * done.figures[0] and Image.open(done.curve).size[0] > 500
    assert sorted(one.name for one in path.parent.iterdir()) == ["chairs-curve.png", "chairs.npz"]
    source, target = chair(0.4, 0.6), chair(0.55, 0.4, levels=2)
    assert misses(meshkin.match(source, target, model=path), source, chair(0.4, 0.6, 2).vertices).mean() < 2.5


@pytest.mark.slow
def test_an_interrupted_run_carries_on_to_the_same_model_and_another_job_is_refused(trained, tmp_path):
    def stop(done, _):
        if done > 0.7:
            raise Interrupted

    with pytest.raises(Interrupted):
        meshkin.train(CHAIRS, tmp_path / "m.npz", steps=16, progress=stop)
    assert not (tmp_path / "m.npz").exists()
    with pytest.raises(MeshkinError, match="other meshes or settings"):
        meshkin.train(CHAIRS, tmp_path / "m.npz", steps=17)
    done = meshkin.train(CHAIRS, tmp_path / "m.npz", steps=16)
    assert done.resumed_at == 8 and done.losses == trained[1].losses and done.figures == trained[1].figures
    assert np.array_equal(*(Model.load(one).weights["cells"] for one in (tmp_path / "m.npz", trained[0])))


@pytest.mark.parametrize("loss", ["sinkhorn", "siamese", "unsupervised", "spectral"])
@pytest.mark.slow
def test_every_loss_falls(loss):
    library = Library(shipped_model(), baseline=True)
    for mesh in CHAIRS[:2]:
        library.add(mesh)
    trainer, pair, values = PairTrainer(initial_weights(0, baseline=True), "cpu"), library.pair(0, 1), []
    for _ in range(6):
        descriptors = trainer.describe_views([one.example for one in pair])[0]
        value = trainer.loss(loss, pair, descriptors, library.truth(0, 1), np.random.default_rng(0))
        values.append(trainer.descend(value, 3e-4))
    assert values[-1] < values[0] - 0.05


@pytest.mark.slow
def test_rigs_label_meshes_of_other_topologies_and_poses():
    template, rng = as_template(grow_biped(middle)), np.random.default_rng(0)
    library, labels = Library(shipped_model()), []
    for spacing in (0.012, 0.017):
        figure = decimated(posed(template, rng)[0], spacing, fuse=False)
        matrices = np.tile(np.eye(4), (len(ROLES), 1, 1))
        matrices[:, :3, :3], matrices[:, :3, 3] = figure.skeleton.frames(), figure.skeleton.heads
        mesh = Mesh(figure.vertices, figure.triangles)
        library.add(Rigged(mesh, [f"bone {bone}" for bone in range(len(ROLES))], figure.weights, matrices))
        labels.append(cluster_means(analyse(mesh, shipped_model(), Backend())) @ figure.labels[:, :3])
    library.add(CHAIRS[0])
    truth = library.truth(0, 1)
    assert library.kin(1, range(3)) == [0] and len(truth.clusters) > 950
    assert np.linalg.norm(labels[0][truth.partners] - labels[1][truth.clusters], axis=1).mean() < 0.025


@pytest.mark.slow
def test_the_command_trains_the_baseline_without_labels_and_match_takes_its_model(tmp_path):
    paths = [write_obj(tmp_path / "lib" / f"é {row}" / "a.OBJ", chair(0.3 + row / 9, levels=row)) for row in range(3)]
    (tmp_path / "lib" / "._a.obj").write_bytes(b"\0\5")
    command = "train", tmp_path / "lib", "-o", tmp_path / "m.npz", "--steps", 2, "--network", "shot"
    status, _, message = here(*command, "--loss", "supervised")
    assert status == 1 and "needs labels" in message
    status, said, _ = here(*command)
    assert status == (3 if "No step beat" in said else 0) and "0 of them labelled" in said and "distortion" in said
    assert here(*command)[0] == 2  # a model is hours of work
    status = here("match", *paths[:2], "-o", tmp_path / "map.npz", "--model", tmp_path / "m.npz")[0]
    found = meshkin.Correspondence.load(tmp_path / "map.npz")
    expected = meshkin.match(*map(read_mesh, paths[:2]), model=tmp_path / "m.npz")
    assert status == (3 if expected.doubtful else 0) and np.array_equal(found.barycentric, expected.barycentric)


def test_a_rigged_file_is_read_with_its_bones(blender, tmp_path, monkeypatch):
    from commands import add_rigged_egg, top_weights
    from meshkin.cli.library import Folder

    add_rigged_egg()
    blender.ops.wm.save_as_mainfile(filepath=str(tmp_path / "egg.blend"), copy=True)
    # As in the command, whose own process has not loaded bpy.
    monkeypatch.setattr(sys, "path", [one for one in sys.path if "scripts" not in one])
    [read] = Folder([tmp_path / "egg.blend"], True, "")
    assert read.weights.toarray()[:, read.bones.index("Top")] == pytest.approx(top_weights(), abs=1e-6)


@pytest.mark.parametrize(
    "change", [{"cells": np.zeros(3)}, {"axes.bias": np.full(6, np.nan)}, {"anchors": np.zeros((2, 64))}]
)
def test_a_damaged_model_is_refused(tmp_path, change):
    Model(shipped_model().weights | change).save(tmp_path / "m.npz")
    with pytest.raises(MeshkinError, match=r"m\.npz is damaged"):
        chosen_model(tmp_path / "m.npz")


def test_a_model_that_holds_a_pickle_is_refused_unread(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(tmp_path / "m.npz", format="meshkin model", version=1, cells=np.array([Trap()]))
    with pytest.raises(MeshkinError, match="not a meshkin model"):
        meshkin.match(*CHAIRS[:2], model=tmp_path / "m.npz")
    assert not (tmp_path / "ran").exists()


def test_without_torch_the_message_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    for work in (lambda: meshkin.train(CHAIRS, tmp_path / "m.npz"), lambda: meshkin.match(*CHAIRS[:2], adapt=True)):
        with pytest.raises(MeshkinError, match=r"pip install .*\[torch\]"):
            work()


def poor_model(folder, monkeypatch):
    """The file of one to which every cluster looks alike, and which a few steps of adapting mend."""
    monkeypatch.setattr(adaptation, "STEPS", 25)
    monkeypatch.setattr("meshkin.core.analysis.shape.FAMILIAR", 0)  # or geometry would make up for the model
    Model(shipped_model().weights | {"anchors.sharpness": np.zeros(1)}).save(folder / "poor.npz")
    return folder / "poor.npz"


@pytest.mark.slow
def test_adapting_mends_a_poor_model_and_is_dropped_when_it_does_harm(monkeypatch, man, tmp_path):
    match, model = partial(meshkin.match, config=MatchConfig(closeups=False)), poor_model(tmp_path, monkeypatch)
    target = Mesh(man.vertices * [1.1, 1, 0.9], man.triangles[1:])
    before, after = (match(man, target, model=model, adapt=adapt) for adapt in (False, True))
    assert after.adapted and misses(after, man, man.vertices).mean() < 0.7 * misses(before, man, man.vertices).mean()

    monkeypatch.setattr(adaptation, "STEPS", 3)
    monkeypatch.setattr(adaptation, "RATE", 0.1)
    before, after = (match(man, target, adapt=adapt) for adapt in (False, True))
    assert not after.adapted and np.array_equal(before.barycentric, after.barycentric)


@pytest.mark.slow
def test_the_panel_picks_a_model_and_says_whether_adapting_helped(blender, trained, monkeypatch, tmp_path):
    from scenes import add_mesh

    settings = blender.context.scene.meshkin
    settings.source, settings.target = add_mesh("Source", chair()), add_mesh("Target", CHAIRS[0])
    settings.model, settings.garment = "//absent.npz", "NO"
    with pytest.raises(RuntimeError, match=r"absent\.npz"):
        blender.ops.meshkin.adapt()
    assert not settings.adapt
    settings.model = str(trained[0])
    with monkeypatch.context() as harmful:
        harmful.setattr(adaptation, "STEPS", 3)
        harmful.setattr(adaptation, "RATE", 0.1)
        blender.ops.meshkin.adapt()
    assert settings.adapt and settings.target.meshkin.verdict.endswith("%)")

    settings.model, settings.adapt = str(poor_model(tmp_path, monkeypatch)), False  # the button is a toggle
    blender.ops.meshkin.adapt()
    assert settings.target.meshkin.verdict.endswith("adapted)")


@pytest.mark.slow
def test_the_kernels_are_learned_from_a_schedule_that_is_too_wide(woman, man, man_on_woman):
    source, target = (analyse(mesh, shipped_model(), Backend()) for mesh in (woman, man))
    places = cluster_means(source) @ source.points, cluster_means(target) @ man_on_woman.carry(source.points)
    lesson, start = Lesson(source, target, *places), [Round(0.2, 1, 30.0)]
    assert mean_error(lesson, learn_rounds([lesson], start, 15)) < 0.9 * mean_error(lesson, start)


@pytest.mark.slow
def test_the_manuals_sample_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(samples_of("training.md")[0], {})
    assert chosen_model(tmp_path / "boxes.npz").weights["cells"].shape == shipped_model().weights["cells"].shape
