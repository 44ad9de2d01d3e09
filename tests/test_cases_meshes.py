"""What real meshes and objects do to a transfer, through the real operator."""

import numpy as np
import pytest
from conftest import slow
from meshkin import Mesh
from meshkin.addon.scene.arrays import read_floats, read_indices
from meshkin.addon.scene.marks import EXCLUDED, PART_MODE, mark
from meshkin.core.geometry.primitives import unit, vertex_normals
from meshkin.core.options.transfer import PartMode
from scenes import add_key, add_mesh, add_uvs, add_woman, carry, contents, offsets, run, seen, uvs_of, weigh, weights
from scipy.spatial import cKDTree
from scipy.spatial.distance import pdist
from shapes import box, chair, coarser, joined, only, sheet, shuffled, soup, sphere, welded


@pytest.fixture(params=["known", *slow("real")])
def either_match(request, known_match):
    """For a target that lies on its source, where the matcher must cope as well as the transfer."""
    if request.param == "known":
        known_match()


def painted(mesh, name="Source"):
    """With two bones that share it by height, and a key that shears it."""
    item, height = add_mesh(name, mesh), (mesh.vertices[:, 2] - mesh.vertices[:, 2].min()) / np.ptp(mesh.vertices[:, 2])
    weigh(item, {"Low": 1 - height, "High": height})
    add_key(item, "Shear", mesh.vertices + np.outer(height, [0.1, 0, 0]))
    return item, height


@pytest.mark.parametrize("reordered", [False, True])
@pytest.mark.slow
def test_the_same_topology_is_copied_exactly(blender, reordered):
    mesh, rng = chair(levels=1), np.random.default_rng(0)
    source, values = add_mesh("Source", mesh), rng.random(len(mesh.vertices))
    weigh(source, {"A": values, "B": 1 - values})
    add_uvs(source, mesh.vertices[mesh.triangles][..., :2] + rng.random((len(mesh.triangles), 1, 2)))
    copy, old = shuffled(mesh, rng) if reordered else (mesh, np.arange(len(values)))
    target = add_mesh("Target", Mesh(copy.vertices * [1.2, 1, 0.9], copy.triangles))
    run()
    assert weights(target)["A"] == pytest.approx(values[old], abs=1e-7)
    assert sorted(uvs_of(target).tolist()) == sorted(uvs_of(source).tolist())


@pytest.mark.slow
def test_split_vertices_get_equal_weights_and_offsets(blender, man):
    add_woman()
    whole = coarser(man, 2000)
    target = add_mesh("Target", soup(whole))
    run(uvs=False, rig=False)
    values = np.column_stack([*weights(target).values(), offsets(target, "Belly")])
    shared = np.zeros((len(whole.vertices), values.shape[1]))
    shared[whole.triangles.ravel()] = values
    assert len(target.data.vertices) == whole.triangles.size
    assert values == pytest.approx(shared[whole.triangles.ravel()], abs=1e-7)


@pytest.mark.slow
def test_nothing_flows_between_shells_that_touch(blender):
    def pair(levels):
        return joined(box([0, 0, 0], [1, 1, 2], levels), box([1, 0, 0], [1.7, 1, 1.6], levels))

    source, target = add_mesh("Source", pair(2)), add_mesh("Target", pair(3))
    first = np.arange(len(source.data.vertices)) < len(source.data.vertices) // 2
    weigh(source, {"First": first, "Second": ~first})
    run(rig=False)
    assert weights(target)["First"] == pytest.approx(np.repeat([1, 0], len(target.data.vertices) // 2), abs=1e-6)


@pytest.mark.slow
def test_a_broken_mesh_gets_a_value_at_every_vertex(blender, either_match):
    painted(chair(levels=1))
    mesh = chair(levels=2)
    count, faces, (a, b, _) = len(mesh.vertices), mesh.triangles.tolist(), mesh.triangles[0].tolist()
    faces[::3] = [face[::-1] for face in faces[::3]]
    arrow = [[0.1, 0.1, 0.51], [0.2, 0.15, 0.51], [0.3, 0.1, 0.51], [0.2, 0.3, 0.51], [0.1, 0.3, 0.51]]
    extra = [mesh.vertices[a] + 0.02, mesh.vertices[a], *arrow, [0.2, 0.2, 0.6], [0.2, 0.2, 0.7], [0.3, 0.2, 0.6]]
    faces += [[a, b, count], [a, b, count + 1], list(range(count + 2, count + 7))]  # a fin, no area, a concave n-gon
    target = add_mesh("Target", Mesh(np.vstack([mesh.vertices, extra]), mesh.triangles), faces)
    target.data.edges.add(1)
    target.data.edges[-1].vertices = (count + 7, count + 8)
    run()
    assert sum(weights(target).values()) == pytest.approx(1, abs=1e-6)
    assert weights(target)["High"] == pytest.approx(seen(target)[:, 2] / 0.95, abs=0.25)
    assert weights(target)["High"][:count] == pytest.approx(mesh.vertices[:, 2] / 0.95, abs=0.03)


@pytest.mark.slow
def test_unapplied_transforms_give_what_applied_ones_do(blender):
    painted(chair(levels=1))
    mesh, scale = chair(seat=0.5, levels=2), np.array([-100, 50, 200])
    applied = add_mesh("Target", mesh)
    run()
    applied.name = "Applied"
    target = add_mesh("Target", Mesh(mesh.vertices * scale, mesh.triangles[:, ::-1]))
    target.scale, target.parent = 0.5 / scale, blender.data.objects.new("Parent", None)
    blender.context.scene.collection.objects.link(target.parent)
    target.parent.scale = (2, 2, 2)
    run()
    # Rounding and the order of corners break the clustering's ties, so a few vertices slide by about a cluster.
    differences = np.abs(weights(target)["High"] - weights(applied)["High"])
    assert differences.mean() < 0.01 and differences.max() < 0.08
    assert offsets(target, "Shear") / scale == pytest.approx(offsets(applied, "Shear"), abs=0.01)
    assert seen(target) == pytest.approx(mesh.vertices, abs=1e-4)


@pytest.mark.slow
def test_several_objects_are_one_character_with_equal_values_along_their_borders(blender, man, demo_match):
    add_woman()
    upper, parts = man.vertices[man.triangles[:, 0], 2] > 1, blender.data.collections.new("Target")
    blender.context.scene.collection.children.link(parts)
    (top, top_vertices), (bottom, bottom_vertices) = only(man, upper), only(man, ~upper)
    top, bottom = add_mesh("Top", top), add_mesh("Bottom", bottom)
    for item in (top, bottom):
        parts.objects.link(item)
    run()
    _, in_top, in_bottom = np.intersect1d(top_vertices, bottom_vertices, return_indices=True)
    for name, column in weights(top).items():
        assert column[in_top] == pytest.approx(weights(bottom)[name][in_bottom], abs=1e-6)
    assert len(in_top) and top.find_armature() == bottom.find_armature() is not None


@pytest.fixture
def ornaments(blender):
    """A ball whose key and weights vary, and another with a buckle and a brow on it. Returns each one's vertices."""
    source, ball = painted(sphere(3))[0], sphere(4)
    add_key(source, "Swell", sphere(3).vertices * (1 + 0.3 * sphere(3).vertices[:, 2:] ** 2))
    strip = sheet(12, 2)
    brow = Mesh(1.02 * unit(strip.vertices[:, [1, 2, 0]] * [0.1, 0, 0.8] + [0, -1, 0]), strip.triangles)
    buckle = box(np.array([0.72, -0.06, 0.6]), [0.84, 0.06, 0.72], 1)
    ends = np.cumsum([len(mesh.vertices) for mesh in (ball, buckle, brow)])
    return source, add_mesh("Target", joined(ball, buckle, brow)), *np.split(np.arange(ends[-1]), ends[:-1])


def test_a_buckle_stays_rigid_and_a_brow_follows_the_skin(ornaments):
    source, target, ball, buckle, brow = ornaments
    rest = seen(target)
    astray = rest.copy()
    astray[brow] *= -1  # whatever the match makes of it
    carry(source, target, astray)
    high, swell, under = weights(target)["High"], offsets(target, "Swell"), cKDTree(rest[ball]).query(rest)[1]
    assert np.ptp(high[buckle]) < 1e-6 and high[buckle].mean() == pytest.approx(high[under[buckle]].mean(), abs=0.02)
    assert pdist((rest + swell)[buckle]) == pytest.approx(pdist(rest[buckle]), abs=1e-5)
    assert swell[buckle].mean(axis=0) == pytest.approx(swell[under[buckle]].mean(axis=0), abs=0.02)
    assert high[brow] == pytest.approx(high[under[brow]], abs=0.03)
    assert swell[brow] == pytest.approx(swell[under[brow]], abs=0.02)


def test_each_loose_part_can_be_told_what_to_do(ornaments):
    source, target, _, buckle, brow = ornaments
    for mode, spread in ((PartMode.MATCH, True), (PartMode.FOLLOW, True), (PartMode.RIGID, False)):
        mark(target.data, PART_MODE, buckle[:1], mode)
        mark(target.data, PART_MODE, brow[:1], PartMode.SKIP)
        carry(source, target)
        assert (np.ptp(weights(target)["High"][buckle]) > 0.02) == spread
    assert not weights(target)["High"][brow].any() and not offsets(target, "Swell")[brow].any()


def test_an_eye_turns_with_the_sources_eye(blender):
    def head(levels):
        return joined(sphere(levels + 2), sphere(levels, 0.12, (0, -0.93, 0)))

    source, target, eye = add_mesh("Source", head(1)), add_mesh("Target", head(2)), slice(-162, None)
    look = head(1).vertices.copy()
    look[-42:] = (look[-42:] - [0, -0.93, 0]) @ [[0.8, 0.6, 0], [-0.6, 0.8, 0], [0, 0, 1]] + [0, -0.93, 0]
    add_key(source, "Look", look)
    carry(source, target, np.vstack([0.99 * head(2).vertices[:-162], head(2).vertices[eye]]))
    turned = head(2).vertices + offsets(target, "Look")
    assert pdist(turned[eye]) == pytest.approx(pdist(head(2).vertices[eye]), abs=1e-5)
    assert np.linalg.norm(offsets(target, "Look")[eye], axis=1).max() == pytest.approx(0.076, abs=0.01)


def test_a_garment_is_recognised_and_follows_the_skin_under_it(blender, woman):
    source, body = add_woman(), welded(woman)
    height = body.vertices[body.triangles, 2].mean(axis=1)
    coat, used = only(body, (height > 0.55) & (height < 1.3) & (np.abs(body.vertices[body.triangles[:, 0], 0]) < 0.3))
    cloth = coat.vertices + 0.012 * vertex_normals(body.vertices, body.triangles)[used]
    target, under = add_mesh("Target", Mesh(cloth, coat.triangles)), cKDTree(woman.vertices).query(coat.vertices)[1]
    run()
    on_source, on_target = weights(source), weights(target)
    assert (sum(np.minimum(on_source[name][under], on_target[name]) for name in on_source) < 0.5).mean() < 0.01
    true = offsets(source, "Belly")[under]
    assert np.linalg.norm(offsets(target, "Belly") - true) < 0.2 * np.linalg.norm(true)
    assert target.find_armature() == source.find_armature() and len(blender.data.armatures) == 1


def half_of(mesh):
    half = only(mesh, mesh.vertices[mesh.triangles, 0].mean(axis=1) > 0)[0]
    return Mesh(np.where(half.vertices < [2e-3, -9, -9], 0, half.vertices), half.triangles)


@pytest.mark.parametrize("match", ["known", "real"])
@pytest.mark.slow
def test_a_mirrored_subdivided_target_is_matched_as_seen_and_written_to_its_base(blender, woman, known_match, match):
    body = welded(woman)
    if match == "known":
        known_match(lambda vertices: (vertices - [0, 2, 0]) / [1.1, 1.1, 0.9])
        body = coarser(body, 2000)  # Blender takes seconds to subdivide all of it
    source, half = add_woman(), half_of(body)
    half = Mesh(half.vertices * [1.1, 1.1, 0.9] + [0, 2, 0], half.triangles)
    target = add_mesh("Target", half)
    target.modifiers.new("Mirror", "MIRROR")
    target.modifiers.new("Subdivision", "SUBSURF").levels = 1
    run(uvs=False)
    assert len(target.data.vertices) == len(half.vertices) and "hand.R" in target.vertex_groups
    assert weights(target)["hand.L"][half.vertices[:, 0].argmax()] > 0.99
    assert [modifier.type for modifier in target.modifiers] == ["MIRROR", "ARMATURE", "SUBSURF"]
    rest, rig = seen(target), target.find_armature()
    rig.pose.bones["hand.R"].location.y = 0.1
    assert rest[np.linalg.norm(seen(target) - rest, axis=1) > 0.01, 0].max() < -0.3
    assert source.data.vertices and len(blender.data.scenes) == 1


def test_a_mirrored_subdivided_source_gives_both_its_sides(blender):
    half = only(cube := box([-1, -1, -1], [1, 1, 1], 1), cube.vertices[cube.triangles, 0].mean(axis=1) > 0)[0]
    source = add_mesh("Source", half)
    weigh(source, {"Side.L": 1, "Side.R": 0})
    add_key(source, "Wide", half.vertices * [1.5, 1, 1])
    source.modifiers.new("Mirror", "MIRROR")
    source.modifiers.new("Subdivision", "SUBSURF").levels = 2
    shown = source.evaluated_get(blender.context.evaluated_depsgraph_get()).data
    whole = Mesh(seen(source), read_indices(shown.loop_triangles, "vertices", 3))
    target = add_mesh("Target", whole)
    before, x = contents()[0], whole.vertices[:, 0]
    carry(source, target, rig=False)
    assert weights(target)["Side.L"][x > 0.6].min() > 0.99 and weights(target)["Side.R"][x < -0.6].min() > 0.99
    assert offsets(target, "Wide")[:, 0] == pytest.approx(0.5 * x, abs=1e-3)
    assert contents()[0] == before | {"shape_keys": 2}


@pytest.mark.parametrize("posed", [False, True])
def test_a_posed_source_is_used_at_rest_unless_its_pose_is_picked(blender, posed):
    source, height = painted(sphere(3))
    source.find_armature().pose.bones["Low"].rotation_quaternion = (0, 0, 0, 1)
    source.find_armature().pose.bones["High"].rotation_quaternion = (0, 0, 0, 1)
    source.data.shape_keys.key_blocks["Shear"].value = 0.2
    target, before = add_mesh("Target", sphere(2, 1.05)), seen(source)
    run(garment="YES", posed=posed, rig=False)
    upright = (1 + sphere(2).vertices[:, 2]) / 2
    assert weights(target)["High"] == pytest.approx(1 - upright if posed else upright, abs=0.03)
    assert np.array_equal(seen(source), before) and height.max() == 1


@pytest.mark.slow
def test_an_excluded_region_of_the_source_gives_nothing(blender):
    mesh = joined(chair(levels=1), box([0.1, 0.1, 0.5], [0.3, 0.3, 0.53]))
    source, target = add_mesh("Source", mesh), add_mesh("Target", chair(levels=2))
    cushion = np.arange(len(mesh.vertices)) >= len(mesh.vertices) - 8
    weigh(source, {"Chair": ~cushion, "Cushion": cushion})
    mark(source.data, EXCLUDED, cushion, True)
    run(rig=False)
    assert not weights(target)["Cushion"].any() and EXCLUDED not in target.data.attributes


def test_an_object_that_shares_the_targets_mesh_is_not_changed(blender):
    painted(sphere(2))
    target = add_mesh("Target", sphere(2))
    other = blender.data.objects.new("Other", target.data)
    run()
    assert target.vertex_groups and not other.vertex_groups and not other.data.shape_keys


def test_a_linked_target_is_refused(blender, tmp_path):
    painted(sphere(2))
    target = add_mesh("Target", sphere(2))
    blender.data.libraries.write(str(tmp_path / "library.blend"), {target.data})
    with blender.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.meshes = ["Target"]
    target.data = wanted.meshes[0]
    with pytest.raises(RuntimeError, match="Target is linked"):
        run()


def test_edit_mode_is_refused(blender):
    painted(sphere(2))
    blender.context.view_layer.objects.active = add_mesh("Target", sphere(2))
    blender.ops.object.mode_set(mode="EDIT")
    with pytest.raises(RuntimeError, match="Object Mode"):
        run()


def test_a_stale_match_is_never_applied(blender, known_match):
    known_match()
    painted(sphere(2))
    target = add_mesh("Target", sphere(2))
    blender.ops.meshkin.match(source="Source", target="Target")
    target.data = add_mesh("Finer", sphere(3)).data
    run()
    assert weights(target)["High"] == pytest.approx(
        (1 + read_floats(target.data.vertices, "co", 3)[:, 2]) / 2, abs=0.05
    )
