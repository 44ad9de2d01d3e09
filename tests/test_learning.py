"""The recipe's parts that need neither Anny nor the assets."""

import numpy as np
import pytest
import torch
from meshkin import MeshkinError
from meshkin.core.analysis.network.model import Model, shipped_model
from meshkin.core.training.augmentation import view
from meshkin.models.recipe import damage
from meshkin.models.recipe.accessories import accessorised
from meshkin.models.recipe.anchors import make_atlas
from meshkin.models.recipe.assets import CATALOGUE, verify
from meshkin.models.recipe.creatures import grow_beast, grow_biped, middle
from meshkin.models.recipe.examples import example
from meshkin.models.recipe.labels import as_template, labelled
from meshkin.models.recipe.posing import posed, restyled
from meshkin.models.recipe.skeleton import bones
from meshkin.models.recipe.trainer import Trainer


@pytest.fixture(scope="module")
def templates():
    return [as_template(grow(middle)) for grow in (grow_biped, grow_beast)]


@pytest.fixture(scope="module")
def examples(templates):
    return [example(posed(one, np.random.default_rng(1))[0], index) for index, one in enumerate(templates)]


@pytest.mark.parametrize("plan", [0, 1])
def test_a_restyled_figure_is_labelled_with_where_it_came_from(templates, plan):
    template = templates[plan]
    found = labelled(restyled(template, np.random.default_rng(0), 0.7), template)
    assert np.linalg.norm(found.labels[:, :3] - template.labels[:, :3], axis=1).mean() < 0.015


@pytest.mark.parametrize("plan", [0, 1])
def test_left_stays_left_through_dressing_posing_and_damage(templates, plan):
    rng = np.random.default_rng(plan)
    dressed = accessorised(templates[plan], rng, plenty=100)
    figure = damage.decimated(damage.holed(posed(dressed, rng)[0], rng), 0.02, fuse=False)
    assert len(dressed.triangles) > len(templates[plan].triangles)
    assert figure.weights.sum(axis=1) == pytest.approx(1)
    assert (figure.labels[figure.on(bones("hand", "foot", side=1)) > 0.9, 0] > 0).all()


def test_a_views_axes_undo_its_turn(examples):
    upright = examples[1]
    for seed in range(30):
        seen = view(upright, np.random.default_rng(seed))
        assert seen["points"] @ seen["axes"].T == pytest.approx(upright["points"][:, 1:], abs=0.1)
        assert np.corrcoef(seen["points"] @ np.cross(*seen["axes"]), seen["labels"][:, 0])[0, 1] > 0.3


@pytest.mark.slow
def test_training_learns_and_resumes_where_it_stopped(templates, examples, tmp_path, monkeypatch):
    monkeypatch.setattr("meshkin.models.recipe.trainer.BATCH", 1)
    monkeypatch.setattr("meshkin.models.recipe.trainer.WARM_UP", 1)
    whole, resumed = (Trainer(make_atlas(templates), steps=20, seed=0, compiled=False) for _ in range(2))
    before = whole.error(examples[1])
    for _ in range(6):
        whole.advance(examples[1:])
    assert whole.error(examples[1]) < 0.8 * before
    whole.save(tmp_path / "checkpoint.pt")
    resumed.resume(tmp_path / "checkpoint.pt")
    assert whole.advance(examples) == resumed.advance(examples)
    assert all(torch.equal(values, resumed.weights[name]) for name, values in whole.weights.items())

    whole.model().save(tmp_path / "model.npz")
    shapes = [
        {name: v.shape for name, v in one.weights.items()}
        for one in (Model.load(tmp_path / "model.npz"), shipped_model())
    ]
    assert shapes[0] == shapes[1]


def test_an_asset_that_is_missing_or_changed_is_refused(tmp_path):
    with pytest.raises(MeshkinError, match="missing"):
        verify(tmp_path)
    first = tmp_path / next(iter(CATALOGUE))
    first.parent.mkdir()
    first.write_text("something else")
    with pytest.raises(MeshkinError, match="not the file"):
        verify(tmp_path)
