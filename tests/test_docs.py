import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_python_sample_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text("utf-8"), re.S)[1], names)
    assert names["heights"].shape == (len(names["target"].vertices),)


@pytest.mark.parametrize("page", ["README.md", "models/README.md", *(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))])
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", (ROOT / page).read_text("utf-8"))
    assert [link for link in links if not ((ROOT / page).parent / link).exists()] == []


def test_the_blender_sample_runs(blender, man):
    from scenes import add_mesh, add_woman

    add_woman()
    target = add_mesh("Target", man)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "blender.md").read_text("utf-8"), re.S)[1], {})
    assert target.find_armature() and len(target.meshkin.landmarks) == 1 and not target.data.shape_keys
