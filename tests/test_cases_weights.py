import numpy as np
import pytest
from meshkin import MeshkinError
from meshkin.addon.scene.arrays import write
from scenes import add_mesh, carry, weigh, weights
from shapes import box, joined, sheet

X, Y, _ = sheet(21, 21).vertices.T


@pytest.fixture
def sheets(blender):
    """A source whose bones share it from left to right, and a finer target with old weights."""
    source, target, (x, y, _) = (
        add_mesh("Source", sheet(6, 6)),
        add_mesh("Target", sheet(21, 21)),
        sheet(6, 6).vertices.T,
    )
    weigh(source, {"Left": 1 - x, "Right": x, "mask": y})
    weigh(target, {"Old": 1, "Left": 0, "own": 0.5})
    return source, target


def test_old_deform_weights_are_replaced_and_masks_stay_out_of_it(sheets):
    carry(*sheets)
    expected = {"Old": 0, "Left": 1 - X, "Right": X, "mask": Y, "own": 0.5}
    assert weights(sheets[1]) == {name: pytest.approx(values, abs=1e-6) for name, values in expected.items()}
    assert len(sheets[1].modifiers) == 1


def test_old_weights_are_mixed_on_request(sheets):
    rig = sheets[1].find_armature()
    carry(*sheets, mix=0.25, influences=3)
    assert weights(sheets[1])["Old"] == pytest.approx(0.75) and weights(sheets[1])["Right"] == pytest.approx(X / 4)
    assert sheets[1].find_armature() == rig


def test_a_locked_group_is_untouched_and_the_rest_make_room_for_it(sheets):
    old = sheets[1].vertex_groups["Old"]
    old.add(range(len(X)), 0.25, "REPLACE")
    old.lock_weight = True
    carry(*sheets, rig=False)
    assert weights(sheets[1])["Old"] == pytest.approx(0.25) and weights(sheets[1])["Right"] == pytest.approx(0.75 * X)


@pytest.mark.parametrize(("asked", "most"), [(0, 4), (2, 2)])
def test_a_limit_on_influences_is_kept_with_no_step(blender, asked, most):
    source, target = add_mesh("Source", sheet(9, 2)), add_mesh("Target", sheet(401, 2))
    bumps = np.maximum(2 - np.abs(8 * sheet(9, 2).vertices[:, :1] + 1.5 - np.arange(12)), 0) / 4
    weigh(source, {f"B{index}": column for index, column in enumerate(bumps.T)})
    carry(source, target, influences=asked, rig=False)
    found = np.column_stack(list(weights(target).values()))[:401]
    assert (found > 0).sum(axis=1).max() == most and found.sum(axis=1) == pytest.approx(1, abs=1e-6)
    assert np.abs(np.diff(found, axis=0)).max() < 0.15 / most


def test_one_group_only(sheets):
    carry(*sheets, groups="Ri*")
    assert weights(sheets[1]).keys() == {"Old", "Left", "own", "Right"}
    assert weights(sheets[1])["Right"] == pytest.approx(X) and weights(sheets[1])["Old"] == pytest.approx(1 - X)
    with pytest.raises(MeshkinError, match="'Elbow'"):
        carry(*sheets, groups="Left, Elbow")


@pytest.mark.parametrize("how", [{"selected_only": True}, {"mask": "upper"}])
def test_a_selection_or_a_mask_only(sheets, how):
    write(sheets[1].data.vertices, "select", Y > 0.5)
    weigh(sheets[1], {"upper": Y > 0.5})
    carry(*sheets, **how)
    assert weights(sheets[1])["Right"] == pytest.approx(X * (Y > 0.5))
    assert weights(sheets[1])["Old"] == pytest.approx(1.0 * (Y <= 0.5))


def test_a_region_with_no_good_match_is_filled_from_its_neighbours(sheets):
    lost = np.hypot(X - 0.5, Y - 0.5) < 0.3
    carry(*sheets, points=sheet(21, 21).vertices * ~lost[:, None], confidence=~lost)
    assert weights(sheets[1])["Right"] == pytest.approx(X, abs=0.01)


def test_no_vertex_is_left_unweighted_where_the_source_has_none(blender):
    source, target = add_mesh("Source", sheet(6, 6)), add_mesh("Target", sheet(21, 21))
    weigh(source, {"Left": sheet(6, 6).vertices[:, 0] < 0.3})
    carry(source, target)
    assert weights(target)["Left"] == pytest.approx(1)


def test_a_jointed_dolls_weights_are_blended_on_a_skin(blender):
    source = add_mesh("Source", joined(box([0, 0, 0], [1, 1, 2], 1), box([0, 0, 2.02], [1, 1, 4], 1)))
    weigh(source, {"Lower": np.arange(52) < 26, "Upper": np.arange(52) >= 26})
    skin = box([0, 0, 0], [1, 1, 4], 5)
    target = add_mesh("Target", skin)
    carry(source, target, influences=2)
    upper, z = weights(target)["Upper"], skin.vertices[:, 2]
    assert np.ptp(upper[skin.triangles], axis=1).max() < 0.5 and upper[z < 1].max() == 0 and upper[z > 3].min() == 1
