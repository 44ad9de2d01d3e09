import _thread
import signal
import sys
from dataclasses import replace
from pathlib import Path

import meshkin
import pytest
import scipy
from hypothesis import settings
from meshkin.cli.meshes import read_mesh
from meshkin.core.request import Request
from meshkin.core.runtime.shutdown import leave
from scipy.spatial import cKDTree
from shapes import true_match

settings.register_profile("quick", derandomize=True, max_examples=20, deadline=None, database=None)
settings.load_profile("quick")

DEMO = Path(__file__).parents[1] / "demo"
# For the few limits that a result stands close to. With the oldest libraries it is up to 4% higher.
LEEWAY = 1.1 if scipy.__version__.startswith("1.15.") else 1
STATUS = pytest.StashKey[int]()


def slow(*values):
    """Values for `parametrize` that the quick run leaves out."""
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


@pytest.fixture(scope="session")
def woman():
    return read_mesh(DEMO / "source.glb")


@pytest.fixture(scope="session")
def man():
    return read_mesh(DEMO / "target.ply")


@pytest.fixture(scope="session")
def man_on_woman(woman, man):
    return meshkin.match(woman, man, device="cpu")


@pytest.fixture
def known_match(monkeypatch):
    """Call it to spare this process's operators and commands the matcher, which takes seconds on any mesh.

    `locate` takes the target's vertices to where they belong on the source. By default that is where they are.
    """

    def use(locate=lambda vertices: vertices, confidence=lambda vertices: 1):
        def matched(request, *_, **__):
            vertices = request.target.vertices
            found = true_match(request.source, locate(vertices), confidence(vertices))
            return replace(found, garment=bool(request.garment)).between(request.source, request.target)

        monkeypatch.setattr(Request, "matched", matched)

    return use


@pytest.fixture
def demo_match(known_match, woman, man, man_on_woman):
    """The real match of the demo's bodies, made once. The man must stand where he does, in any number of objects."""
    points, tree = man_on_woman.carry(woman.vertices), cKDTree(man.vertices)
    known_match(
        lambda vertices: points[tree.query(vertices)[1]],
        lambda vertices: man_on_woman.confidence[tree.query(vertices)[1]],
    )


@pytest.fixture
def blender():
    """The real bpy, with an empty scene and the add-on on."""
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True)
    meshkin.register()
    yield bpy
    meshkin.unregister()


@pytest.fixture
def hero(blender, tmp_path):
    """A small .blend with all that a source can have."""
    from commands import add_rigged_egg

    add_rigged_egg()
    blender.ops.wm.save_as_mainfile(filepath=str(tmp_path / "hero.blend"), copy=True)
    return tmp_path / "hero.blend"


@pytest.fixture
def ctrl_c():
    """Presses it as on Windows, where it leaves word for Python and wakes no wait."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # which a run in the background lacks
    yield _thread.interrupt_main
    signal.signal(signal.SIGINT, before)


def pytest_collection_modifyitems(items):
    for item in items:
        if "blender" in item.fixturenames:
            item.add_marker("blender")


def pytest_sessionfinish(session, exitstatus):
    session.config.stash[STATUS] = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    if "bpy" in sys.modules:
        leave(config.stash.get(STATUS, 1))
