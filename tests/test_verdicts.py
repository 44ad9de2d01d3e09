"""A match is right, or it is not called good: with a second character, a base, or a garment that does not fit."""

import io
from dataclasses import replace

import numpy as np
import pytest
from meshkin import Correspondence, Mesh, match
from meshkin.core import request
from meshkin.core.analysis.cache import SHARED_CACHE
from meshkin.core.analysis.characters import BASE, label_characters
from meshkin.core.analysis.network.model import Model, shipped_model
from meshkin.core.geometry.primitives import vertex_normals
from meshkin.core.request import Request
from meshkin.core.transfer.rig.fitting import fit_rig
from meshkin.core.transfer.rig.skeleton import Bones
from scipy import sparse
from scipy.spatial.transform import Rotation
from shapes import box, coarser, joined, misses, only, sheet, sphere, true_match, welded


def moved(mesh, shift=0, scale=1):
    return Mesh(mesh.vertices * scale + shift, mesh.triangles)


@pytest.fixture(scope="module")
def body(woman):
    """One loose part, standing on z = 0."""
    whole = welded(woman)
    return coarser(moved(whole, [0, 0, -whole.vertices[:, 2].min()]), 4000)


@pytest.fixture(scope="module")
def twin(body):
    return coarser(body, 3000)


PEDESTAL = box([-0.4, -0.4, -0.3], [0.4, 0.4, 0.01])


@pytest.mark.parametrize(("shift", "scale"), [([9, 0, 0], 1), ([0.7, 0.05, 0], 1), ([0, 1, 0], 0.5)])
def test_two_characters_are_told_apart_far_off_touching_or_of_unlike_size(body, twin, shift, scale):
    labels = label_characters(joined(body, moved(twin, shift, scale)), twin, SHARED_CACHE)
    first, second = (np.unique(own).tolist() for own in np.split(labels, [len(body.vertices)]))
    assert sorted([first, second]) == [[1], [2]]


@pytest.mark.slow
def test_two_heads_are_two_characters_against_one_head(body):
    head = only(body, body.vertices[body.triangles, 2].min(axis=1) > 1.5)[0]
    assert label_characters(joined(head, moved(head, [1, 0, 0])), head, SHARED_CACHE).max() == 2


@pytest.mark.parametrize("base", [moved(sheet(2, 2), [-5, -5, 0], 10), sphere(2, 0.5)])
@pytest.mark.slow
def test_a_floor_or_a_mound_is_a_base(body, base):
    base = moved(base, scale=[1.5, 1.5, 0.2])
    labels = label_characters(joined(body, moved(base, [0, 0, -0.9 * base.vertices[:, 2].max()])), body, SHARED_CACHE)
    assert (labels[: len(body.vertices)] == 1).all() and (labels[len(body.vertices) :] == BASE).all()


def test_a_base_that_is_one_piece_with_the_feet_is_found(body):
    slab = moved(PEDESTAL, [0, 0, -0.01])
    both, count = joined(body, slab), len(body.vertices)
    both = Mesh(both.vertices, np.vstack([both.triangles, [body.vertices[:, 2].argmin(), count + 1, count + 3]]))
    labels = label_characters(both, body, SHARED_CACHE)
    assert (labels[:count][body.vertices[:, 2] > 0.01] == 1).all() and (labels[count::2] == BASE).all()


@pytest.mark.slow
def test_floating_hands_loose_legs_and_a_pair_of_shoes_are_one_character(body):
    x, _, z = body.vertices[body.triangles].mean(axis=1).T
    hands, trunk = only(body, np.abs(x) > 0.45)[0], only(body, (np.abs(x) < 0.25) | (z < 0.8))[0]
    legs, top, shoes = only(body, z < 1)[0], moved(only(body, z >= 1)[0], [0, 0, 0.002]), only(body, z < 0.15)[0]
    for mesh, other in (joined(trunk, hands), body), (joined(legs, top), top), (shoes, moved(shoes, 1)):
        assert (label_characters(mesh, other, SHARED_CACHE) == 1).all()


@pytest.mark.slow
def test_a_second_character_is_named_and_one_is_matched_until_the_user_picks(body, twin, tmp_path):
    target, count = joined(twin, moved(coarser(body, 2000), [0, 1, 0])), len(twin.vertices)
    found = match(body, target, cache=SHARED_CACHE)
    assert found.doubtful and "target seems to hold more than one character" in found.verdict()
    assert misses(found.of_vertices(np.arange(count)), body, twin.vertices).mean() < 0.5
    found.save(tmp_path / "map.npz")
    assert Correspondence.load(tmp_path / "map.npz").verdict() == found.verdict()
    picked = match(body, target, exclude_target=np.arange(count), cache=SHARED_CACHE)
    rest = np.arange(count, len(target.vertices))
    assert (
        not picked.doubtful and misses(picked.of_vertices(rest), body, target.vertices[rest] - [0, 1, 0]).mean() < 0.5
    )


@pytest.mark.slow
def test_nothing_lands_on_the_sources_base_and_a_targets_base_is_named(body, twin):
    found = match(joined(body, PEDESTAL), twin, cache=SHARED_CACHE)
    assert not found.doubtful and found.corners.max() < len(body.vertices)
    assert misses(found, joined(body, PEDESTAL), twin.vertices).mean() < 0.5
    found = match(body, joined(twin, PEDESTAL), cache=SHARED_CACHE)
    assert found.doubtful and "target seems to stand on a base" in found.verdict() and found.next_landmark == -1


@pytest.mark.slow
def test_a_statue_and_its_retopology_are_matched_base_and_all(body, twin):
    plinth = moved(PEDESTAL, scale=[0.8, 0.8, 0.3])
    found = match(joined(body, plinth), joined(twin, plinth), cache=SHARED_CACHE)
    assert not found.doubtful and (found.corners[len(twin.vertices) :] >= len(body.vertices)).all()


@pytest.mark.parametrize("on_root", [0, 1])
def test_the_rig_stands_on_the_floor_and_not_under_the_pedestal(body, twin, on_root):
    heads = np.array([[0, 0, 0], [0, 0, 0.95], [0, 0, 1.3]])
    bones = Bones(heads, heads + [0, 0, 0.35], np.tile([0.0, -1, 0], (3, 1)), np.array([-1, 0, 1]))
    upper = body.vertices[:, 2] > 1.3
    weights = np.vstack([np.column_stack([0 * upper, ~upper, upper]), np.tile([on_root, 0, 0], (8, 1))])
    source = joined(body, PEDESTAL)
    found = replace(true_match(body, twin.vertices), source_vertex_count=len(source.vertices))
    rig = fit_rig(found, source, moved(twin, [3, 0, 0], 0.5), bones, sparse.csr_array(weights.astype(float)))
    assert rig.stride == pytest.approx(0.5, abs=0.01)
    assert rig.bones.heads == pytest.approx(0.5 * heads + [3, 0, 0], abs=0.01)


def worn(body, low, high, wide):
    """Cloth over a part of the body, and the skin under each of its vertices."""
    x, _, z = body.vertices[body.triangles].mean(axis=1).T
    skin, used = only(body, (z > low) & (z < high) & (np.abs(x) < wide))
    return moved(skin, 0.012 * vertex_normals(body.vertices, body.triangles)[used]), skin.vertices


@pytest.mark.parametrize(("shift", "scale"), [(0, 1.1), ([0, 0, -0.09], 1)])
@pytest.mark.slow
def test_a_vest_that_does_not_fit_takes_its_own_skin_and_is_doubtful(body, shift, scale):
    vest, skin = worn(body, 1, 1.42, 0.19)
    found = match(body, moved(vest, shift, scale), garment=None, cache=SHARED_CACHE)
    assert found.garment and found.doubtful and "garment does not fit" in found.verdict()
    assert misses(found, body, skin).mean() < 0.5


@pytest.mark.slow
def test_a_vest_that_is_a_little_wide_is_good(body):
    vest, skin = worn(body, 1, 1.42, 0.19)
    found = match(body, moved(vest, scale=[1.2, 1, 1]), garment=None, cache=SHARED_CACHE)
    assert found.garment and not found.doubtful and misses(found, body, skin).mean() < 0.5


@pytest.mark.slow
def test_a_suit_for_another_pose_is_matched_by_its_shape_or_else_is_doubtful(body):
    suit, skin = worn(body, 0.1, 1.5, 0.44)
    x, _, z = skin.T
    side, arm = np.sign(x), np.clip((np.abs(x) - 0.17) / 0.05, 0, 1) * (z > 1.02)
    shoulders = np.column_stack([0.17 * side, 0 * x, 1.42 + 0 * x])
    raised = Rotation.from_rotvec(np.outer(-0.5 * side * arm, [0, 1, 0])).apply(suit.vertices - shoulders) + shoulders
    found = match(body, suit := Mesh(raised, suit.triangles), garment=None, cache=SHARED_CACHE)
    assert not found.doubtful and misses(found, body, skin)[arm == 1].mean() < 2
    assert "another pose" in match(body, suit, garment=True, cache=SHARED_CACHE).verdict()


def test_a_good_match_needs_no_landmark_but_knows_its_weakest_place(man_on_woman):
    assert man_on_woman.next_landmark == -1
    assert man_on_woman.confidence[man_on_woman.weakest] < np.median(man_on_woman.confidence)


def test_a_map_from_before_causes_were_kept_opens_whole(man_on_woman):
    arrays = {name: values for name, values in man_on_woman.arrays().items() if name not in ("cause", "weakest")}
    np.savez(file := io.BytesIO(), format="meshkin map", version=3, **arrays)
    old = Correspondence.load(file.getvalue())
    assert old.verdict() == man_on_woman.verdict() and np.array_equal(old.corners, man_on_woman.corners)


def test_a_digest_follows_props_and_weights_and_is_otherwise_that_of_the_first_release(monkeypatch):
    cube, nothing = box([0, 0, 0], [1, 1, 1]), np.zeros(8, bool)
    plain = Request(cube, moved(cube, 1), nothing, nothing, props=(nothing, nothing))
    digests = [plain.digest()] + [replace(plain, props=(np.arange(8) < count, nothing)).digest() for count in (1, 2)]
    retrained = Model({name: 2 * values for name, values in shipped_model().weights.items()})
    monkeypatch.setattr(request, "shipped_model", lambda: retrained)
    assert len({*digests, plain.digest()}) == 4
    assert digests[0] == "fc686b2c018161d5346e6b5c8d687babfb83ba31ac3d40de6e21aec8031c3f96"
