import pytest
from meshkin import MeshkinError
from meshkin.addon.scene.marks import EXCLUDED, mark_selected
from meshkin.addon.scene.stored import writable_store
from scenes import add_mesh
from shapes import sheet


def test_marks_and_landmarks_are_refused_on_an_override_which_would_not_save_them(blender, tmp_path):
    blender.data.libraries.write(str(tmp_path / "library.blend"), {add_mesh("Linked", sheet(3, 3))})
    blender.ops.wm.read_homefile(use_empty=True)
    with blender.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.objects = ["Linked"]
    item = wanted.objects[0].override_create()
    item.data = item.data.override_create()
    for change in (lambda: writable_store(item), lambda: mark_selected([item], EXCLUDED, 1)):
        with pytest.raises(MeshkinError, match="linked from a library"):
            change()
