"""OBJ, PLY, STL and FBX as other programs write them give the same surface as clean ones."""

import re

import numpy as np
import pytest
from commands import egg, is_rigged_egg, write_obj
from hypothesis import given
from hypothesis import strategies as st
from meshkin import Mesh
from meshkin.cli.meshes import check_for_blender
from meshkin.core.io.formats.triangles import triangulate_strips
from readings import assert_both_read, in_blender
from test_formats import OBJ, OFF, PLY, PLY_TEXT, STL, STL_TEXT, transferred

EGG = egg()
XYZ = "element vertex 162\n" + "".join(f"property float {axis}\n" for axis in "xyz")
FACES = "element face 320\nproperty list uchar int vertex_indices\n"
STRIPS = "element tristrips {}\nproperty list int int vertex_indices\n"
POINTS = EGG.vertices.astype("<f4").tobytes()
STRIP = np.column_stack([EGG.triangles, np.full(320, -1)]).ravel()


def ply(header, *parts, order="little"):
    return f"ply\nformat binary_{order}_endian 1.0\n{header}end_header\n".encode() + b"".join(parts)


def lists(rows, length="u1", item="<i4"):
    return b"".join(np.array(len(row), length).tobytes() + np.array(row, item).tobytes() for row in rows)


def in_lines(start, old, new, text=OBJ):
    return re.sub(rb"(?m)^%b.*" % start, lambda line: re.sub(old, new, line[0]), text)


def with_corners(form):
    """Each corner of the OBJ's faces in that form."""
    return in_lines(b"f ", rb"(\d+)", form)


CORNERS = lists(EGG.triangles)
SAVED = {
    "short faces.obj": OBJ.replace(b"f ", b"f 1 2\nf 3\nf\nf ", 1),
    "collapsed faces.obj": OBJ + b"f 1 1 2\nf 3 3 3\n",
    "lines and points.obj": OBJ.replace(b"f ", b"l 1 50 99\np 4\nf ", 1),
    "tabs.obj": OBJ.replace(b" ", b"\t").replace(b"\n", b"\t\n  "),
    "decimal commas.obj": OBJ.replace(b".", b","),
    "commas between.obj": in_lines(b"v ", rb"(?<=\d) ", b", "),
    "colours.obj": in_lines(b"v ", rb"$", b" 0.5 0.25 1"),
    "homogeneous.obj": in_lines(b"v ", rb"$", b" 1.0"),
    "signs.obj": in_lines(b"v ", rb" (?=\d)", b" +"),
    "remarks.obj": OBJ.replace(b"\n", b" # 1, 2\n"),
    "continued.obj": in_lines(b"f ", rb" (?=\d+$)", b" \\\\\r\n"),
    "old mac.obj": OBJ.replace(b"\n", b"\r"),
    "absent uvs.obj": with_corners(rb"\1/\1/\1"),
    "empty uvs.obj": with_corners(rb"\1//"),
    "too few uvs.obj": b"vt 0 0\nvt 1 1\nvn 0 0 1\n" + with_corners(rb"\1/\1/\1"),
    "zero uvs.obj": b"vt 0 0\nvn 0 0 1\n" + with_corners(rb"\1/0/0"),
    "groups.obj": OBJ.replace(b"f ", b"o one\ng\nusemtl absent\ns off\nf ", 9),
    "strip.ply": ply(XYZ + STRIPS.format(1), POINTS, lists([STRIP], "<i4")),
    "joined strip.ply": ply(
        XYZ + STRIPS.format(1), POINTS, lists([EGG.triangles[:, [0, 0, 0, 1, 2, 2]].ravel()], "<i4")
    ),
    "many strips.ply": ply(XYZ + STRIPS.format(320), POINTS, lists(EGG.triangles, "<i4")),
    "strips and faces.ply": ply(
        XYZ + FACES.replace("320", "20") + STRIPS.format(1), POINTS, CORNERS[: 13 * 20], lists([STRIP[80:]], "<i4")
    ),
    "big endian.ply": ply(
        XYZ + FACES, EGG.vertices.astype(">f4").tobytes(), lists(EGG.triangles, item=">i4"), order="big"
    ),
    "doubles.ply": ply(
        XYZ.replace("float", "float64") + FACES.replace("uchar int", "uint32 uint16"),
        EGG.vertices.tobytes(),
        lists(EGG.triangles, "<u4", "<u2"),
    ),
    "other names.ply": ply(XYZ.replace("t x", "t X") + FACES.replace("vertex_indices", "corners"), POINTS, CORNERS),
    "one index.ply": ply(XYZ + FACES.replace("indices", "index"), POINTS, CORNERS),
    "faces first.ply": ply(FACES + XYZ, CORNERS, POINTS),
    "more elements.ply": ply(
        XYZ + "element camera 2\nproperty list uchar int k\n" + FACES, POINTS, lists([[1], []]), CORNERS
    ),
    "corner uvs.ply": ply(
        XYZ + FACES.replace("property", "property list uchar float texcoord\nproperty"),
        POINTS,
        *(lists([[0.5] * 6], item="<f4") + lists([face]) for face in EGG.triangles),
    ),
    "vertex lists.ply": ply(
        XYZ + "property list uchar int views\n" + FACES,
        *(point.astype("<f4").tobytes() + lists([[1, 2]]) for point in EGG.vertices),
        CORNERS,
    ),
    "short faces.ply": ply(XYZ + FACES.replace("320", "322"), POINTS, lists([[], [1, 2]]), CORNERS),
    "windows header.ply": ply(XYZ + FACES).replace(b"\n", b"\r\n") + POINTS + CORNERS,
    "remarks.ply": PLY.replace(b"element face", b"Created by a scanner\n\nobj_info end_header\nelement\tface"),
    "gaps.ply": PLY_TEXT.replace(b"\n", b"\n\n").replace(b" ", b" \t"),
    "decimal commas.ply": PLY_TEXT.replace(b".", b",").replace(b"ascii 1,0", b"ascii 1.0"),
    "old mac.ply": PLY_TEXT.replace(b"\n", b"\r"),
    "short faces.off": OFF.replace(b" 320 ", b" 321 ", 1).rstrip() + b"\n2 0 1\n",
    "upper case.stl": STL_TEXT.upper(),
    "solids.stl": STL_TEXT.replace(b"endfacet", b"endfacet\nendsolid a\nsolid vertex 1 2 3", 5),
    "no normals.stl": in_lines(rb"\s*facet", rb"normal.*", b"normal -1.#IND nan nan", STL_TEXT),
    "decimal commas.stl": STL_TEXT.replace(b".", b","),
    "uncounted.stl": STL[:80] + bytes(4) + STL[84:],
    "solid binary.stl": b"solid facet".ljust(80) + STL[80:],
}


@pytest.mark.parametrize("name", SAVED)
def test_both_readers_find_the_egg(blender, tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    assert_both_read(tmp_path / name, EGG)


@given(st.integers(1, 300))
def test_only_the_references_past_an_objs_uvs_are_taken_out(tmp_path_factory, count):
    (path := tmp_path_factory.mktemp("uvs") / "egg.obj").write_bytes(b"vt 0 0\n" * count + with_corners(rb"\1/\1"))
    kept = re.findall(rb"/(\d+)", check_for_blender(path) or path.read_bytes())
    assert set(map(int, kept)) == set(range(1, min(count, 162) + 1))


def test_a_ply_that_is_rewritten_for_blender_keeps_its_colours(blender, tmp_path):
    rows = np.zeros(162, [("point", "<f4", 3), ("colour", "u1", 3)])
    rows["point"], rows["colour"] = EGG.vertices, [255, 0, 255]
    colours = "".join(f"property uchar {name}\n" for name in ("red", "green", "blue"))
    (tmp_path / "scan.ply").write_bytes(ply(XYZ + colours + STRIPS.format(1), rows.tobytes(), lists([STRIP], "<i4")))
    in_blender(tmp_path / "scan.ply")
    assert blender.data.objects["scan"].data.color_attributes[0].data[7].color[:] == pytest.approx([1, 0, 1, 1])


def test_a_ply_face_may_have_more_corners_than_blender_takes(blender, tmp_path):
    angles = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    disc = Mesh(np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]), [[0, k, k + 1] for k in range(1, 299)])
    header = XYZ.replace("162", "300") + FACES.replace("320", "1").replace("uchar", "int")
    (tmp_path / "disc.ply").write_bytes(ply(header, disc.vertices.astype("<f4").tobytes(), lists([range(300)], "<i4")))
    assert_both_read(tmp_path / "disc.ply", disc)


@given(st.lists(st.integers(0, 9), min_size=1))
def test_strips_of_any_lengths_face_one_way(lengths):
    """Each runs along the same ribbon, whose triangles have an area of a half."""
    ribbon = np.array([[index // 2, 1 - index % 2] for index in range(9)])
    corners = ribbon[triangulate_strips(np.concatenate([[*range(length), -1] for length in lengths]))]
    areas = np.linalg.det(corners[:, 1:] - corners[:, :1]) / 2
    assert areas == pytest.approx([0.5] * sum(max(length - 2, 0) for length in lengths))


def text_fbx(mesh):
    def array(values):
        return f"*{values.size} {{\n a: {','.join(map(str, values.ravel().tolist()))}\n}}"

    settings = {"UpAxis": 2, "FrontAxis": 1, "FrontAxisSign": -1, "CoordAxis": 0, "UnitScaleFactor": 100}
    properties = "".join(f' P: "{name}", "int", "Integer", "",{value}\n' for name, value in settings.items())
    return f"""; FBX 7.4.0 project file
FBXHeaderExtension: {{\n FBXVersion: 7400\n}}
GlobalSettings: {{\n Properties70: {{\n{properties} }}\n}}
Objects: {{
 Geometry: 1, "Geometry::Egg", "Mesh" {{
  Vertices: {array(mesh.vertices)}
  PolygonVertexIndex: {array(mesh.triangles ^ [0, 0, -1])}
 }}
 Model: 2, "Model::Egg", "Mesh" {{\n Version: 232\n }}
}}
Connections: {{\n C: "OO",2,0\n C: "OO",1,2\n}}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_text_fbx_is_a_target(hero, tmp_path, encoding):
    (tmp_path / "egg.fbx").write_text(text_fbx(egg(1)), encoding, newline="\r\n")
    transferred(hero, tmp_path / "egg.fbx", tmp_path / "out.blend")
    assert is_rigged_egg(tmp_path / "out.blend", 1)


def test_a_binary_fbx_with_a_light_gives_all_its_takes(blender, hero, tmp_path):
    rig = blender.data.objects["Hero"].find_armature()
    for _ in range(3):
        rig.pose.bones[0].keyframe_insert("location", frame=1)
        rig.animation_data.action.use_fake_user, rig.animation_data.action = True, None
    blender.ops.object.light_add()
    blender.ops.export_scene.fbx(filepath=str(tmp_path / "lit.fbx"))
    result = transferred(tmp_path / "lit.fbx", write_obj(tmp_path / "egg.obj", egg(1)), tmp_path / "out.blend")
    assert "3 actions" in result.carried and is_rigged_egg(tmp_path / "out.blend", 1)
