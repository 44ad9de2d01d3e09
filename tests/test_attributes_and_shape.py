from itertools import product

import numpy as np
import pytest
from meshkin import Mesh
from meshkin.addon.scene.arrays import read, read_floats, read_indices, write
from meshkin.core.geometry.closest_points import Finder
from meshkin.core.geometry.primitives import unit
from scenes import add_key, add_mesh, add_uvs, carry, corners_of, offsets, run, seen, weigh
from scipy.spatial.transform import Rotation
from shapes import chair, sheet, sphere


@pytest.fixture
def sheets(blender):
    return add_mesh("Source", sheet(5, 5)), add_mesh("Target", sheet(13, 13))


def on_the_right(item):
    return corners_of(item)[:, 0].reshape(-1, 3).mean(axis=1) > 0.5


def on_the_middle_line(item):
    return (read_floats(item.data.vertices, "co", 3)[read_indices(item.data.edges, "vertices", 2), 0] == 0.5).all(
        axis=1
    )


def test_each_attribute_is_carried_by_the_rule_of_its_type_and_domain(sheets):
    def table(item):
        points, right = read_floats(item.data.vertices, "co", 3), on_the_right(item)
        colours = np.column_stack([corners_of(item)[:, 1], np.repeat(right, 3), np.ones((3 * len(right), 2))])
        return {
            "Height": ("FLOAT", "POINT", "value", points[:, 1:2]),
            "Label": ("INT", "CORNER", "value", np.repeat(1 + 6 * right, 3).astype(np.int32)[:, None]),
            "Side": ("BOOLEAN", "FACE", "value", right[:, None]),
            "Paint": ("FLOAT_COLOR", "CORNER", "color", colours),
            "sharp_edge": ("BOOLEAN", "EDGE", "value", on_the_middle_line(item)[:, None]),
            "crease_edge": ("FLOAT", "EDGE", "value", 0.7 * on_the_middle_line(item)[:, None]),
        }

    source, target = sheets
    for name, (kind, domain, field, values) in table(source).items():
        write(source.data.attributes.new(name, kind, domain).data, field, values)
    carry(source, target)
    for name, (kind, domain, field, values) in table(target).items():
        attribute = target.data.attributes[name]
        found = read(attribute.data, field, values.shape[1], np.float32 if "FLOAT" in kind else values.dtype)
        assert (attribute.data_type, attribute.domain) == (kind, domain)
        assert 1.0 * found == pytest.approx(1.0 * values, abs=1e-5), name
    assert target.data.color_attributes.active_color_name == "Paint"


def test_the_targets_own_attributes_are_kept(sheets):
    for item, value in zip(sheets, (0.2, 0.9), strict=True):
        for name, domain in (("Wear", "POINT"), ("crease_edge", "EDGE")):
            data = item.data.attributes.new(name, "FLOAT", domain).data
            write(data, "value", np.full(len(data), value))
    carry(*sheets)
    values = [sheets[1].data.attributes[name].data[0].value for name in ("Wear", "Wear.001", "crease_edge")]
    assert values == pytest.approx([0.9, 0.2, 0.9])


@pytest.mark.parametrize("tilt", [0, 0.5])
def test_custom_normals_turn_with_the_surface_and_plain_ones_are_not_carried(sheets, tilt):
    source, target = sheets
    normal, turn = unit(np.array([tilt, 0, 1])), Rotation.from_euler("x", 1)
    source.data.normals_split_custom_set_from_vertices([normal] * 25)
    add_uvs(source, corners_of(source)[:, :2])
    write(target.data.vertices, "co", turn.apply(sheet(13, 13).vertices))
    carry(source, target, sheet(13, 13).vertices)
    assert target.data.has_custom_normals == bool(tilt)
    assert read_floats(target.data.corner_normals, "vector", 3) - turn.apply(normal) == pytest.approx(0, abs=2e-3)


@pytest.mark.parametrize(
    ("shape", "kept", "match"),
    [
        *product(["WRAP", "RETOPOLOGY"], ["KEY", "OBJECT"], ["known"]),
        pytest.param("WRAP", "KEY", "real", marks=pytest.mark.slow),
        pytest.param("RETOPOLOGY", "OBJECT", "real", marks=pytest.mark.slow),
    ],
)
def test_one_mesh_takes_the_others_shape(blender, known_match, shape, kept, match):
    source_mesh, target_mesh = chair(levels=2), chair(seat=0.55, back=0.42, levels=3)
    if match == "known":  # either way round
        places = chair(levels=3).vertices, chair(seat=0.55, back=0.42, levels=2).vertices + [3, 0, 0]
        known_match(lambda vertices: next(points for points in places if len(points) == len(vertices)))
    source, target = add_mesh("Source", source_mesh), add_mesh("Target", target_mesh)
    weigh(source, {"Seat": 1})
    add_key(source, "Lift", source_mesh.vertices + [0, 0, 0.1])
    target.location.x, before = 3, set(blender.data.objects)
    run(shape=shape, shape_as=kept, vertex_groups=False)
    assert np.array_equal(seen(source), source_mesh.vertices.astype(np.float32))
    [changed] = set(blender.data.objects) - before or [target]
    if changed == target:
        assert seen(target) == pytest.approx(target_mesh.vertices + [3, 0, 0], abs=1e-6)
        target.data.shape_keys.key_blocks["Source"].value = 1
    own, goal = (target_mesh, source_mesh) if shape == "WRAP" else (source_mesh, target_mesh)
    points = seen(changed) - [0 if (shape, kept) == ("WRAP", "OBJECT") else 3, 0, 0]
    assert len(points) == len(own.vertices)
    assert np.linalg.norm(Finder(goal.vertices, goal.triangles).project(points) - points, axis=1).mean() < 0.002
    assert np.median(offsets(changed, "Lift")[:, 2]) == pytest.approx(0.1, abs=0.03)


def test_what_the_source_lacks_keeps_its_shape_in_a_wrap(blender):
    ball = sphere(4).vertices
    horn = np.maximum(ball[:, 2:] - 0.9, 0) * [0, 0, 10]
    source, target = add_mesh("Source", sphere(3, 2)), add_mesh("Target", Mesh(ball + horn, sphere(4).triangles))
    carry(source, target, 2 * ball, confidence=horn[:, 2] == 0, shape="WRAP")
    assert ball + horn + offsets(target, "Source") == pytest.approx(2 * (ball + horn), abs=0.35)
