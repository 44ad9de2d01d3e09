import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from manual import samples_of
from meshkin import Mesh
from shapes import sphere

ROOT = Path(__file__).parents[1]


def run_sample(page):
    exec(samples_of(page)[0], names := {})
    return names


@pytest.mark.slow
def test_the_python_sample_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_sample("python.md")
    assert names["heights"].shape == (len(names["target"].vertices),)


@pytest.mark.parametrize("page", ["README.md", "models/README.md", *(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))])
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", (ROOT / page).read_text("utf-8"))
    assert [link for link in links if not ((ROOT / page).parent / link).exists()] == []


def test_the_blender_sample_runs(blender, man, demo_match):
    from scenes import add_mesh, add_woman

    add_woman()
    target = add_mesh("Target", man)
    run_sample("blender.md")
    assert target.find_armature() and len(target.meshkin.landmarks) == 1 and not target.data.shape_keys


def test_the_rigging_sample_exports_a_walk_that_plays(blender, man, demo_match, tmp_path, monkeypatch):
    from scenes import add_mesh, add_woman, animate, play, seen

    monkeypatch.chdir(tmp_path)
    animate(original := add_woman().find_armature(), {("thigh.L", "rotation_quaternion"): (0.92, 0.39, 0, 0)})
    original.animation_data.action.name = "Walk"
    add_mesh("Target", man)
    run_sample("rigging.md")
    blender.ops.wm.read_homefile(use_empty=True)
    blender.ops.import_scene.gltf(filepath="rigged.glb")
    assert blender.data.actions.keys() == ["Walk"] and "Source" not in blender.data.objects
    play((target := blender.data.objects["Target"]).find_armature())
    blender.context.scene.frame_set(1)
    standing = seen(target)
    blender.context.scene.frame_set(9)
    steps, (x, _, z) = np.linalg.norm(seen(target) - standing, axis=1), standing.T
    feet, left = z < z.min() + 0.1, x > np.median(x)
    assert np.median(steps[feet & left]) > 0.3 and np.median(steps[feet & ~left]) < 0.01


@pytest.mark.slow
def test_the_texturing_sample_brings_the_texture_back_to_where_it_was(blender, man):
    from meshkin.addon.scene.images import read_image
    from meshkin.core.transfer.textures.sampling import Texture
    from scenes import add_mesh, add_woman, uvs_of

    clean, sculpt = add_woman(), add_mesh("Target", man)
    run_sample("texturing.md")
    assert sculpt.data.uv_layers and sculpt.data.materials[0] == clean.data.materials[0]
    middles = uvs_of(clean).reshape(-1, 3, 2).mean(axis=1).T
    before, after = (
        Texture(read_image(material.node_tree.nodes["Image Texture"].image)).sample(*middles)
        for material in clean.data.materials
    )
    assert np.median(np.abs(before - after).max(axis=1)) < 10


@pytest.mark.slow
def test_the_faces_sample_opens_the_jaw(blender):
    from scenes import add_key, add_mesh, seen

    def head(levels):
        x, y, z = (mesh := sphere(levels)).vertices.T
        nose = 0.5 * np.exp(-(x**2 + z**2) / 0.1) * (y < 0)
        return Mesh(np.column_stack([0.8 * x, y - nose, z * (1.2 + 0.2 * y * (z < 0))]), mesh.triangles)

    def jaw(mesh):
        return np.outer(np.clip(-mesh.vertices[:, 1:], 0, 1).prod(axis=1), [0, 0, -0.3])

    add_key(add_mesh("Source", head(3)), "jawOpen", head(3).vertices + jaw(head(3)))
    blender.data.collections.new("Target").objects.link(target := add_mesh("Head", head(4)))
    run_sample("faces.md")
    assert seen(target) == pytest.approx(head(4).vertices + jaw(head(4)), abs=0.05)


def test_every_package_is_installed_by_pip():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    folders = [path.parent for top in ("addon", "cli", "core", "models") for path in (ROOT / top).rglob("__init__.py")]
    assert sorted(listed) == sorted(".".join(["meshkin", *one.relative_to(ROOT).parts]) for one in [ROOT, *folders])


def test_every_file_that_the_architecture_names_exists():
    sources = [f"/{path.relative_to(ROOT).as_posix()}" for top in ROOT.glob("[a-z]*") for path in top.rglob("*.py")]
    named = re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / "docs" / "architecture.md").read_text("utf-8"))
    assert len(named) > 50 and [name for name in named if not any(f"/{name}" in one for one in sources)] == []
