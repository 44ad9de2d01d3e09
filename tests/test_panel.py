"""The operators behind the panel, run by name with no window, and what they store."""

import json
import subprocess
import sys

import meshkin
import numpy as np
import pytest
from meshkin.addon.operators.previews import show
from meshkin.addon.operators.steps import run_match, run_transfer
from meshkin.addon.scene.arrays import write
from meshkin.addon.scene.character import read_character
from meshkin.addon.scene.landmarks import as_surface_points, read_landmarks
from meshkin.addon.scene.marks import PART_MODE, read_marks
from meshkin.addon.ui.pairing import Pairing
from meshkin.core import request
from meshkin.core.analysis import cache
from meshkin.core.options.transfer import Choices, PartMode
from meshkin.core.runtime.progress import silent
from scenes import add_key, add_mesh, add_rig, contents, run, seen, weigh, weights
from shapes import box, chair, tube

NAMES = {"source": "Source", "target": "Target"}
MATCHING = {"garment": "AUTO", "posed": False, "mirrored": False, "symmetry": True, "model": "", "adapt": False}
PAIRING = Pairing("Source", "Target", MATCHING)


@pytest.fixture
def boxes(blender):
    source, target = (
        add_mesh("Source", box([-1, -1, 0], [1, 1, 4], 1)),
        add_mesh("Target", box([-1, -1, 0], [1, 1, 3], 2)),
    )
    target.location.x = 5
    weigh(source, {"Left": seen(source)[:, 0] > 0, "Right": seen(source)[:, 0] <= 0})
    return source, target


def add_landmark(blender, **options):
    blender.ops.meshkin.add_landmark(
        **NAMES, **{"source_point": (0.4, -1, 1), "target_point": (5.4, -1, 0.7)} | options
    )


def points(item):
    character = read_character([item])
    found = read_landmarks(character).items()
    return {
        name: as_surface_points(character, point).interpolate(character.mesh.vertices)[0].round(4).tolist()
        for name, point in found
    }


def finished(steps, meanwhile=lambda: None):
    """Run an operator's steps, as the worker would while the user goes on working."""
    result = None
    try:
        while True:
            call = steps.send(result)
            result = call and (call.function(*call.arguments, progress=silent), meanwhile())[0]
    except StopIteration as end:
        return end.value


def forbid(monkeypatch, module, name):
    monkeypatch.setattr(module, name, lambda *_, **__: pytest.fail(f"{name} was called"))


@pytest.mark.slow
def test_landmarks_and_the_match_are_saved_and_used_again(blender, boxes, tmp_path, monkeypatch):
    add_landmark(blender, mirror=True)
    blender.ops.meshkin.match(**NAMES)
    blender.ops.wm.save_as_mainfile(filepath=str(tmp_path / "pair.blend"))
    blender.ops.wm.open_mainfile(filepath=str(tmp_path / "pair.blend"))
    target = blender.data.objects["Target"]
    assert points(target) == {"1": [5.4, -1, 0.7], "1m": [4.6, -1, 0.7]} and target.meshkin.version == 1
    forbid(monkeypatch, request, "match")
    run()
    assert weights(target)["Left"][seen(target)[:, 0] > 5.9].min() > 0.9


@pytest.mark.slow
def test_one_more_landmark_prepares_nothing_again_and_the_map_passes_through_it(blender, boxes, monkeypatch):
    blender.ops.meshkin.match(**NAMES)
    add_landmark(blender, target_point=(5.5, -1, 0.75))
    forbid(monkeypatch, cache, "analyse")
    asked, found = finished(run_match(PAIRING))
    vertex = np.linalg.norm(asked.target.vertices - [5.5, -1, 0.75], axis=1).argmin()
    assert found.carry(asked.source.vertices)[vertex] == pytest.approx([0.4, -1, 1], abs=1e-3)


def test_data_from_a_newer_release_is_refused_and_kept(blender, boxes):
    boxes[1].meshkin.version = 99
    with pytest.raises(RuntimeError, match="newer Meshkin"):
        run()
    assert boxes[1].meshkin.version == 99


def test_landmarks_ride_on_moved_vertices_and_survive_new_faces(blender, boxes):
    add_landmark(blender)
    source, target = boxes
    write(source.data.vertices, "co", seen(source) * [1, 1, 2])
    target.data = add_mesh("Finer", box([-1, -1, 0], [1, 1, 3], 3)).data
    assert (points(source), points(target)) == ({"1": [0.4, -1, 2]}, {"1": [5.4, -1, 0.7]})
    blender.ops.meshkin.remove_landmark(**NAMES, name="1")
    assert points(source) == points(target) == {}


@pytest.mark.parametrize(("name", "side"), [("pairs.json", "BOTH"), ("tête.txt", "TARGET"), ("picked.PP", "TARGET")])
def test_landmark_files_go_there_and_back(blender, boxes, tmp_path, name, side):
    add_landmark(blender, name='Chin <"é">', mirror=True)
    before, file = points(boxes[1]), {"filepath": str(tmp_path / name), "side": side}
    blender.ops.meshkin.export_landmarks(**NAMES, **file)
    blender.ops.meshkin.remove_landmark(**NAMES)
    (tmp_path / name).write_bytes((tmp_path / name).read_text("utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    blender.ops.meshkin.import_landmarks(**NAMES, **file)
    assert points(boxes[1]) == before and len(points(boxes[0])) == 2 * (side == "BOTH")


def test_wraps_triangles_fan_out_from_each_polygon(blender, boxes, tmp_path):
    corners = np.array([[0.0, 0, 0], [2, 0, 0], [3, 1, 0], [2, 2, 0], [0, 2, 0]])
    boxes[0].data = add_mesh("Pentagon", meshkin.Mesh(corners, [[0, 1, 2]]), [[0, 1, 2, 3, 4]]).data
    (tmp_path / "points.txt").write_text("[[2.0, 0.5, 0.25], [0, 0, 1]]")
    blender.ops.meshkin.import_landmarks(**NAMES, filepath=str(tmp_path / "points.txt"), side="SOURCE")
    assert points(boxes[0]) == {"1": [0.5, 1, 0], "2": [2, 0, 0]}


def test_meshlabs_points_may_be_y_up_and_switched_off(blender, boxes, tmp_path):
    on, off = '<point x="0.5" y="3" z="1" name="a" active="1"/>', '<point x="9" y="9" z="9" name="b" active="0"/>'
    (tmp_path / "points.pp").write_text(f"<!DOCTYPE PickedPoints><PickedPoints><DocumentData/>{on}{off}</PickedPoints>")
    blender.ops.meshkin.import_landmarks(**NAMES, filepath=str(tmp_path / "points.pp"), side="SOURCE")
    assert points(boxes[0]) == {"a": [0.5, -1, 3]}


OWN = {"format": "meshkin landmarks", "version": 1}


@pytest.mark.parametrize(
    ("name", "side", "content", "words"),
    [
        ("a.json", "BOTH", "{", "not valid JSON"),
        ("a.json", "BOTH", "[[0, 1, 0]]", "say which"),
        ("a.json", "BOTH", json.dumps(OWN | {"version": 2}), "Update"),
        ("a.json", "BOTH", json.dumps(OWN | {"source_vertex_count": 5}), "5 vertices"),
        ("a.json", "BOTH", json.dumps(OWN | {"landmarks": [{"source": 1, "target": 999}]}), "Target lacks"),
        ("a.txt", "SOURCE", "[[999, 1, 0]]", "triangle 999"),
        ("a.txt", "SOURCE", "[[1, 2, 2]]", "outside"),
        ("a.pp", "SOURCE", '<PickedPoints><point x="9" y="9" z="9"/></PickedPoints>', "do not lie on Source"),
        ("a.pp", "SOURCE", '<PickedPoints><point x="1,5" y="9" z="9"/></PickedPoints>', "1,5"),
    ],
)
def test_a_bad_landmark_file_is_refused_and_adds_nothing(blender, boxes, tmp_path, name, side, content, words):
    (tmp_path / name).write_text(content)
    with pytest.raises(RuntimeError, match=words):
        blender.ops.meshkin.import_landmarks(**NAMES, filepath=str(tmp_path / name), side=side)
    assert points(boxes[0]) == {}


@pytest.mark.slow
def test_a_landmark_is_suggested_on_the_target_and_waits_for_the_source(blender, boxes):
    blender.ops.meshkin.suggest_landmark(**NAMES)
    view = finished(show(PAIRING, "PLAIN"))
    assert (view.waiting(0), view.waiting(1), view.next_name(1)) == ("1", None, "2")


@pytest.mark.slow
def test_with_no_names_the_panels_picks_and_choices_are_used(blender, boxes):
    blender.context.view_layer.objects.active = boxes[0]
    boxes[1].select_set(True)
    blender.ops.meshkin.pick_selected()
    blender.ops.meshkin.swap_sides()
    blender.context.scene.meshkin.rig = False
    blender.ops.meshkin.transfer()
    assert finished(run_match(Pairing("Source", "Target", PAIRING.choices | {"mirrored": True})))[1].mirrored
    assert boxes[1].vertex_groups and not boxes[1].find_armature() and blender.context.scene.meshkin.mirrored


@pytest.mark.parametrize("style", ["COLOURS", "CONFIDENCE", "POSE"])
def test_a_preview_probes_the_match_and_changes_nothing(blender, known_match, style):
    known_match()
    source_mesh, target_mesh = tube(16, 9)[0], tube(20, 12)[0]
    source = add_mesh("Source", source_mesh)
    add_mesh("Target", target_mesh)
    add_rig(source, {"Low": ((0, 0, 0), (0, 0, 2)), "High": ((0, 0, 2), (0, 0, 4), "Low")})
    weigh(source, {"Low": source_mesh.vertices[:, 2] < 2, "High": source_mesh.vertices[:, 2] >= 2})
    blender.ops.meshkin.match(**NAMES)
    before, view = contents(), finished(show(PAIRING, style))
    pane = view.panes[1]
    pane.box, pane.rotation = np.array([0, 0, 500, 500]), np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
    view.point_at(1, pane.under(np.array([250, 200])))
    assert view.probe[0] == pytest.approx(view.probe[1], abs=0.15) and contents() == before
    assert pane.pixel(view.probe[1]) == pytest.approx([250, 200], abs=0.1)
    assert (np.abs(pane.vertices - target_mesh.vertices).max() > 0.5) == (style == "POSE")


@pytest.mark.parametrize("change", ["edit", "delete", "key"])
def test_what_changes_while_the_worker_runs_is_refused_by_name(blender, boxes, known_match, change):
    source, target = boxes
    known_match(lambda vertices: (vertices - [5, 0, 0]) * [1, 1, 4 / 3])
    finished(run_match(PAIRING))
    meanwhile = {
        "edit": lambda: setattr(target, "data", add_mesh("Other", chair()).data),
        "delete": lambda: blender.data.objects.remove(source),
        "key": lambda: add_key(source, "New", seen(source) + 1),
    }[change]
    with pytest.raises(meshkin.MeshkinError, match="Source"):
        finished(run_transfer(PAIRING, Choices(), is_here=False), meanwhile)
    assert not target.vertex_groups


def test_parts_are_marked_by_name_or_by_selection(blender, boxes):
    blender.ops.meshkin.mark(object="Target", mark="RIGID")
    assert (read_marks(boxes[1].data, PART_MODE) == PartMode.RIGID).all()
    blender.ops.meshkin.mark(object="Target", mark="AUTO")
    assert PART_MODE not in boxes[1].data.attributes


def test_registering_loads_no_scipy_and_unregistering_leaves_nothing(blender):
    program = """
import sys, bpy, meshkin
from meshkin.core.runtime.shutdown import leave
def traces():
    menu = getattr(bpy.types.VIEW3D_MT_make_links.draw, "_draw_funcs", [])
    names = [*dir(bpy.types), *dir(bpy.ops), *(function.__module__ for function in menu)]
    names += [*bpy.types.Scene.bl_rna.properties.keys(), *bpy.types.Object.bl_rna.properties.keys()]
    return [name for name in names if "meshkin" in name.lower()]
meshkin.register()
during = traces()
meshkin.unregister()
leave(int("scipy" in sys.modules or not during or bool(traces())))
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 0
