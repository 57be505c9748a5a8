import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import explorer
from explorer.cards.puzzles import make_puzzle, opening_image

PACKAGE = Path(explorer.__file__).parent
LAYERS = [
    "data",
    "models",
    "concepts",
    "methods",
    "measures",
    "storage",
    "workspace",
    "setup",
    "jobs",
    "views",
    "figures",
    "study",
    "api",
    "app",
    "cli",
]


def imports(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from ((path.name, f"{node.module}.{alias.name}") for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((path.name, alias.name) for alias in node.names)


def test_a_package_imports_only_from_those_before_it():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)
    for position, layer in enumerate(LAYERS):
        later = tuple(f"explorer.{name}." for name in LAYERS[position + 1 :])
        assert [found for found in imports(layer) if f"{found[1]}.".startswith(later)] == []


def test_only_the_app_imports_streamlit_and_nothing_imports_pickle():
    def users(library):
        return {layer for layer in LAYERS for _, name in imports(layer) if name.startswith(library)}

    assert users("streamlit") == {"app"}
    assert users("pickle") == set()


def test_browsing_embedded_images_imports_neither_torch_nor_scikit_learn(tiny):
    make_puzzle(tiny, opening_image(tiny))
    script = f"""
import os, sys
from streamlit.testing.v1 import AppTest
from explorer.cli.serve import ROUTER
from streamlit.util import calc_hash
os.environ["SURF_WORKSPACE"] = {str(tiny.folder)!r}
app = AppTest.from_file(str(ROUTER), default_timeout=120).run()
for page in ("images", "concepts", "parsimony"):
    app._page_hash = calc_hash(page)
    assert app.run().get("bidi_component")
    assert not app.exception and not app.error
print(sorted({{"torch", "sklearn", "matplotlib"}} & set(sys.modules)))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.strip() == "[]", result.stderr


def module_imports():
    """Each module's name, and the package's modules that it imports anywhere, even for types."""
    files = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
        for path in PACKAGE.rglob("*.py")
        if path.name != "__init__.py"
    }
    graph = {}
    for name, path in files.items():
        found = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                found |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
            elif isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
        graph[name] = found & files.keys()
    return graph


def test_no_files_import_each_other_in_a_circle():
    graph = module_imports()
    assert "explorer.workspace.banks.banks" in graph["explorer.workspace.workspace"]
    TopologicalSorter(graph).prepare()


def test_figures_import_no_workspace():
    assert [found for found in imports("figures") if "explorer.workspace" in found[1]] == []
