import numpy as np
import pytest
from meshkin import Mesh, MeshkinError
from meshkin.addon.scene.arrays import read_floats, read_indices, write
from meshkin.addon.scene.images import new_image, read_image
from meshkin.core.transfer.textures.sampling import Texture
from scenes import add_image, add_key, add_material, add_mesh, add_uvs, carry, contents, corners_of, offsets, uvs_of
from shapes import sheet, tube

SIDE = 128
V, U = (np.indices((SIDE, SIDE)) + 0.5) / SIDE
RAMP = np.dstack([U, V, 0 * U, 0.5 + U / 2])


def seams(item):
    edges = read_indices(item.data.edges, "vertices", 2)[read_indices(item.data.edges, "use_seam") > 0]
    return read_floats(item.data.vertices, "co", 3)[edges]


def images(item, slot=-1):
    nodes = item.material_slots[slot].material.node_tree.nodes
    return [node.image for node in nodes if node.type == "TEX_IMAGE"]


def colours(item, image, name=0):
    """The image at the middle of each of the object's triangles, 0 to 1, and those middles."""
    texture = Texture(read_image(image), tiled=image.source == "TILED")
    found = texture.sample(*uvs_of(item, name).reshape(-1, 3, 2).mean(axis=1).T)
    return found / (255 if texture.is_bytes() else 1), corners_of(item).reshape(-1, 3, 3).mean(axis=1)


@pytest.fixture
def sheets(blender):
    """A square whose UVs are its X and Y, and a finer one."""
    source, target = add_mesh("Source", sheet(5, 5)), add_mesh("Target", sheet(8, 8))
    add_uvs(source, corners_of(source)[:, :2])
    return source, target


@pytest.mark.parametrize("around", [13, 90])
def test_no_face_is_smeared_across_an_unmarked_seam_and_the_seam_gets_marked(blender, around):
    (source_mesh, uvs), (target_mesh, own) = tube(32, 9), tube(around, 20, phase=0.37 / around)
    source, target = add_mesh("Source", source_mesh), add_mesh("Target", target_mesh)
    add_uvs(source, uvs)
    carry(source, target)
    assert np.ptp(uvs_of(target).reshape(-1, 3, 2), axis=1) == pytest.approx(np.ptp(own, axis=1), abs=0.005)
    x, y, _ = corners_of(target).T
    assert (uvs_of(target)[:, 0] - np.arctan2(y, x) / (2 * np.pi) + 0.5) % 1 == pytest.approx(0.5, abs=0.005)
    assert np.ptp(seams(target)[..., 2], axis=1).sum() == pytest.approx(4)  # one line, from end to end


def test_faces_are_cut_along_the_seam_on_request(blender):
    (source_mesh, uvs), target_mesh = tube(32, 9), tube(13, 6, phase=0.03)[0]
    source, target = add_mesh("Source", source_mesh), add_mesh("Target", target_mesh)
    add_uvs(source, uvs)
    add_key(target, "Own", target_mesh.vertices + [0, 0, 1])
    carry(source, target, cut_seams=True)
    assert uvs_of(target).min() > -1e-3 and uvs_of(target).max() < 1 + 1e-3
    assert seams(target)[..., 1] == pytest.approx(0, abs=0.01)
    assert np.ptp(seams(target)[..., 2], axis=1).sum() == pytest.approx(4)
    assert len(target.data.vertices) > len(target_mesh.vertices) and offsets(target, "Own")[:, 2] == pytest.approx(1)


def test_several_maps_materials_tiles_and_stacked_islands_are_all_carried(sheets):
    source, target = sheets[0], add_mesh("Even", sheet(9, 9))

    def layouts(item):
        x, y, _ = corners_of(item).T
        right = np.repeat(x.reshape(-1, 3).mean(axis=1) > 0.5, 3)
        return {"Tiles": np.column_stack([x + right, y]), "Stacked": np.column_stack([np.abs(x - 0.5), y])}, right[::3]

    for name, uvs in layouts(source)[0].items():
        add_uvs(source, uvs, name)
    add_material(source, "Left"), add_material(source, "Right")
    write(source.data.polygons, "material_index", 1 * layouts(source)[1])
    carry(source, target)
    for name, uvs in layouts(target)[0].items():
        assert uvs_of(target, name) == pytest.approx(uvs, abs=1e-5)
    assert target.data.materials.keys() == ["Left", "Right"]
    assert np.array_equal(read_indices(target.data.polygons, "material_index"), layouts(target)[1])


def test_carried_materials_are_drawn_by_the_carried_uvs_even_under_a_new_name(sheets):
    source, target = sheets
    add_material(source).node_tree.nodes.new("ShaderNodeUVMap").uv_map = "UVMap"
    add_uvs(target, corners_of(target)[:, 1::-1])
    carry(source, target)
    assert [(one.name, one.active_render) for one in target.data.uv_layers] == [("UVMap", False), ("UVMap.001", True)]
    assert [item.active_material.node_tree.nodes["UV Map"].uv_map for item in sheets] == ["UVMap", "UVMap.001"]


def test_every_image_is_resampled_into_the_targets_own_uvs_with_margins(sheets):
    source, target = sheets
    material = add_material(source)
    add_image(material, RAMP)
    add_image(material, RAMP * [5, 5, 5, 1], "Roughness", float_buffer=True, is_data=True)
    add_uvs(target, 0.25 + corners_of(target)[:, 1::-1] / 2, "Own")
    carry(source, target)
    for new, old, top in zip(images(target), images(source), (1, 5), strict=True):
        found, (x, y, _) = (values.T for values in colours(target, new))
        assert found == pytest.approx(np.array([top * x, top * y, 0 * x, 0.5 + x / 2]), abs=0.01 * top)
        assert (
            new != old and new.packed_file and tuple(new.size) == (2 * SIDE, 2 * SIDE)
        )  # as the island is half the size
        assert (new.colorspace_settings.name, new.depth) == (old.colorspace_settings.name, old.depth)
    assert read_image(images(target)[0])[0, 0][SIDE, 3 * SIDE // 2 + 8, 1] > 250
    assert target.data.uv_layers["Own"].active_render


@pytest.mark.parametrize(("kind", "is_float"), [("PNG", True), ("JPEG", False), ("OPEN_EXR", True)])
def test_an_image_from_a_file_keeps_its_colour_space_and_depth(blender, sheets, tmp_path, kind, is_float):
    node = add_image(add_material(sheets[0]), RAMP * [1, 1, 1, 0] + [0, 0, 0, 1], float_buffer=is_float)
    node.image.file_format = kind
    node.image.save(filepath=str(tmp_path / "image"))
    node.image = old = blender.data.images.load(str(tmp_path / "image"))
    old.colorspace_settings.name = "Linear Rec.709" if kind == "OPEN_EXR" else "sRGB"
    add_uvs(sheets[1], corners_of(sheets[1])[:, :2])
    carry(*sheets)
    [new] = images(sheets[1])
    assert (new.colorspace_settings.name, new.depth) == (old.colorspace_settings.name, old.depth)
    assert colours(sheets[1], new)[0] == pytest.approx(colours(sheets[1], old)[0], abs=0.01)


def test_udim_tiles_and_a_mapping_node_are_read_and_tiles_are_written(sheets):
    source, target = sheets
    node = add_image(add_material(source), RAMP)
    node.image = new_image(
        "Tiled", {(u, 0): np.uint8(255 * (RAMP + [u, 0, 0, 0]) / [2, 1, 1, 1]) for u in (0, 1)}, node.image
    )
    tree = node.id_data
    mapping = tree.nodes.new("ShaderNodeMapping")
    mapping.inputs["Scale"].default_value = (2, 1, 1)
    tree.links.new(tree.nodes.new("ShaderNodeTexCoord").outputs["UV"], mapping.inputs[0])
    tree.links.new(mapping.outputs[0], node.inputs[0])
    add_uvs(target, corners_of(target)[:, :2] * [1, 2])
    carry(source, target)
    found, middles = colours(target, images(target)[0])
    assert [tile.number for tile in images(target)[0].tiles] == [1001, 1011]
    assert found[:, :2] == pytest.approx(middles[:, :2], abs=0.015)


@pytest.mark.parametrize(("turn", "expected"), [([[0, -1], [1, 0]], [0.5, 0.2]), ([[-1, 0], [0, 1]], [0.2, 0.5])])
def test_a_normal_map_is_turned_into_the_targets_tangents(sheets, turn, expected):
    source, target = sheets
    node = add_image(add_material(source), np.tile([0.8, 0.5, 0.9, 1], (SIDE, SIDE, 1)), "Normal", is_data=True)
    tree = node.id_data
    bump = tree.nodes.new("ShaderNodeNormalMap")
    tree.links.new(node.outputs["Color"], bump.inputs["Color"])
    tree.links.new(bump.outputs[0], tree.nodes["Principled BSDF"].inputs["Normal"])
    add_uvs(target, 0.5 + (corners_of(target)[:, :2] - 0.5) @ turn)
    target.rotation_euler = (1, 2, 3)
    carry(source, target, sheet(8, 8).vertices)
    assert colours(target, images(target)[0])[0] - [*expected, 0.9, 1] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("overlapping", [False, True])
def test_a_target_with_no_usable_uvs_is_unwrapped_into_a_new_map(sheets, overlapping):
    source, target = sheets
    add_image(add_material(source), RAMP)
    if overlapping:
        add_uvs(target, np.abs(corners_of(target)[:, :2] - 0.5), "Own")
    carry(source, target, uvs=False, textures="AUTO" if overlapping else "ALWAYS")
    assert target.data.uv_layers.keys() == ["Own", "Baked"][not overlapping :]
    found, middles = colours(target, images(target)[0], "Baked")
    assert found[:, :2] == pytest.approx(middles[:, :2], abs=0.015) and target.data.uv_layers["Baked"].active_render


def test_a_texture_is_sharp_and_in_place_across_a_seam_whatever_the_pose(blender):
    (source_mesh, uvs), (target_mesh, own) = tube(32, 9), tube(45, 12, phase=0.5)
    source = add_mesh("Source", source_mesh)
    target = add_mesh(
        "Target", Mesh(target_mesh.vertices + target_mesh.vertices[:, 2:] ** 2 * [1, 0, 0], target_mesh.triangles)
    )
    add_uvs(source, uvs), add_uvs(target, own)
    add_image(add_material(source), RAMP)
    carry(source, target, target_mesh.vertices)
    assert read_image(images(target)[0])[0, 0][..., 0] / 255 == pytest.approx((U + 0.5) % 1, abs=0.015)


def test_a_target_with_a_look_of_its_own_keeps_it_unless_told(sheets):
    source, target = sheets
    add_image(add_material(source), RAMP), add_image(add_material(target, "Own"), RAMP)
    add_uvs(target, corners_of(target)[:, :2])
    carry(source, target)
    assert target.data.materials.keys() == ["Own"] and target.data.uv_layers[0].active_render
    carry(source, target, textures="ALWAYS")
    assert target.data.materials.keys() == ["Own", "Paint (Target)"] and target.data.polygons[0].material_index == 1


def test_a_missing_image_is_refused_by_name(sheets):
    image = add_image(add_material(sheets[0]), RAMP).image
    image.source, image.filepath, before = "FILE", "//absent.png", contents()
    with pytest.raises(MeshkinError, match="Base Color cannot be read"):
        carry(*sheets, textures="ALWAYS")
    assert contents() == before


def add_sculpt(shown):
    """A dense sheet with a grey line on red, which is thinner than the target's faces."""
    source = add_mesh("Source", dense := sheet(101, 101))
    paint = np.where(np.abs(dense.vertices[:, :1] - 0.3) < 0.025, [0.214, 0.214, 0.214, 1], [1, 0, 0, 1])
    write(source.data.color_attributes.new("Paint", "FLOAT_COLOR", "POINT").data, "color", paint)
    if shown is not None:
        tree = add_material(source).node_tree
        if shown:
            node = tree.nodes.new("ShaderNodeVertexColor")
            tree.links.new(node.outputs["Color"], tree.nodes["Principled BSDF"].inputs["Base Color"])
    return source


@pytest.mark.parametrize(("shown", "textures"), [(True, "AUTO"), (None, "AUTO"), (False, "ALWAYS")])
def test_a_sculpts_paint_is_baked_into_the_uvs_of_a_coarse_mesh(blender, shown, textures):
    source, target = add_sculpt(shown), add_mesh("Target", sheet(3, 3))
    add_uvs(target, corners_of(target)[:, 1::-1])
    carry(source, target, textures=textures, texture_size=SIDE)
    [link] = target.active_material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].links
    pixels = read_image(link.from_node.image)[0, 0].astype(int)
    assert pixels[np.abs(V - 0.3) < 0.015] - [128, 128, 128, 255] == pytest.approx(0, abs=1)
    assert (pixels[np.abs(V - 0.3) > 0.035] == [255, 0, 0, 255]).all()
    assert shown is None or not images(source)


@pytest.mark.parametrize(("shown", "columns"), [(False, 3), (True, 90)])
def test_paint_that_is_not_shown_or_that_the_target_can_hold_stays_on_vertices(blender, shown, columns):
    source, target = add_sculpt(shown), add_mesh("Target", sheet(columns, columns))
    add_uvs(target, corners_of(target)[:, :2])
    carry(source, target)
    assert "Paint" in target.data.color_attributes and not images(target)
