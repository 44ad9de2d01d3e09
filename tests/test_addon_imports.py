"""The add-on's imports point one way, those inside functions included."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

ADDON = Path(__file__).parents[1] / "addon"
LAYERS = ["scene", "transfer", "files", "ui", "operators", "settings", "preferences", "registry"]


def read_imports():
    """For each module, such as "ui.panel", the add-on's modules that it imports."""
    paths = [path for path in ADDON.rglob("*.py") if path.stem != "__init__"]
    modules = {".".join(path.relative_to(ADDON).with_suffix("").parts): path for path in paths}
    graph = {}
    for module, path in modules.items():
        package, names = f"meshkin.addon.{module}".rpartition(".")[0], set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                names |= {base, *(f"{base}.{alias.name}" for alias in node.names)}
        graph[module] = {other for other in modules if f"meshkin.addon.{other}" in names}
    return graph


def layer(module):
    return LAYERS.index(module.partition(".")[0])


def test_no_module_imports_from_a_higher_layer_or_is_in_a_cycle():
    graph = read_imports()
    assert "operators.previews" in graph["operators.view"]  # which is imported inside a function
    assert [(module, other) for module in graph for other in graph[module] if layer(other) > layer(module)] == []
    TopologicalSorter(graph).prepare()


def test_nothing_in_the_zip_imports_a_library_that_only_the_commands_have():
    libraries = set()
    for path in [*ADDON.rglob("*.py"), *ADDON.with_name("core").rglob("*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                libraries |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                libraries.add(node.module.partition(".")[0])
    assert "scipy" in libraries and not libraries & {"pydantic", "rich", "typer"}
