"""The folders are layers, and no modules import each other, even inside a function."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Each may import only those before it. The longest prefix of a module's name is its layer.
LAYERS = [
    "core.errors",
    "core.runtime",
    "core.options",
    "core.geometry",
    "core.io",
    "core.analysis",
    "core.matching",
    "core.transfer",
    "core.checks",
    "core.training",
    "core",
    "addon.scene",
    "addon.transfer",
    "addon.files",
    "addon.ui",
    "addon.operators",
    "addon",
    "models",
    "cli",
]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for folder in ("core", "addon", "cli", "models")
    for path in (ROOT / folder).rglob("*.py")
}


def imports_of(module):
    package = ".".join(["meshkin", *MODULES[module].relative_to(ROOT).parts[:-1]])
    for node in ast.walk(ast.parse(MODULES[module].read_bytes())):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                names = [name.removeprefix("meshkin.") for name in (f"{base}.{alias.name}", base)]
                yield from [name for name in names if name in MODULES and node.level][:1]


def layer_of(module):
    return LAYERS.index(max((name for name in LAYERS if f"{module}.".startswith(f"{name}.")), key=len))


@pytest.fixture(scope="module")
def graph():
    return {module: set(imports_of(module)) for module in MODULES}


def test_no_import_points_upward(graph):
    assert "core.matching.hypotheses" in graph["core.matching.pipeline"]
    assert not [(module, other) for module in graph for other in graph[module] if layer_of(other) > layer_of(module)]


def test_there_is_no_cycle(graph):
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)


def test_nothing_in_the_zip_imports_a_library_that_only_the_commands_have():
    libraries = set()
    for path in (path for module, path in MODULES.items() if module.startswith(("core", "addon"))):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                libraries |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                libraries.add(node.module.partition(".")[0])
    assert "scipy" in libraries and not libraries & {"pydantic", "rich", "typer"}
