import ast
import re
import subprocess
import sys
import tomllib
from functools import cache
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from explorer.cards.puzzles import make_puzzle, opening_image
from explorer.pages import MENU
from explorer.paths import PACKAGE, PAGES_FOLDER

CORE = [
    "data",
    "models",
    "concepts",
    "methods",
    "measures",
    "storage",
    "workspace",
    "figures",
    "cards",
]
SUBJECTS = ["benchmark", "atlas", "audit", "layers", "study"]
ORDER = [*CORE, "jobs", *SUBJECTS, "api", "app", "pages", "cli"]


@cache
def imports():
    """Returns each module's name, with all that it imports anywhere, even for types."""
    found = {}
    for package, folder in (("explorer", PACKAGE), ("explorer.pages", PAGES_FOLDER)):
        for path in folder.rglob("*.py"):
            name = ".".join([package, *path.relative_to(folder).with_suffix("").parts])
            found[name] = set()
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.ImportFrom):
                    relative = "." * node.level + (node.module or "")
                    base = resolve_name(relative, name.rpartition(".")[0])
                    found[name] |= {base, *(f"{base}.{alias.name}" for alias in node.names)}
                elif isinstance(node, ast.Import):
                    found[name] |= {alias.name for alias in node.names}
    return found


def package_of(module):
    return module.split(".")[1]


def own_imports():
    """Yields (importer, imported) for the project's own modules."""
    for name, found in imports().items():
        yield from ((name, each) for each in sorted(found & imports().keys()))


def test_a_package_imports_only_from_those_before_it():
    """So the core imports no subject. A subject's commands stand with the other commands."""
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == {*ORDER} - {"pages"}
    backward = [
        (name, imported)
        for name, imported in own_imports()
        if {package_of(name), package_of(imported)} <= {*ORDER}
        and ORDER.index(package_of(imported)) > ORDER.index(package_of(name))
        and not (package_of(name) in SUBJECTS and name.endswith((".command", ".commands")))
        and (package_of(name), imported) != ("app", "explorer.pages")
    ]
    assert backward == []


def test_earlier_layers_are_imported_only_by_their_page_and_the_list_of_what_is_shipped():
    users = {name for name, imported in own_imports() if package_of(imported) == "layers"}
    outside = {name for name in users if "layers" not in name.split(".")}
    assert outside == {"explorer.cli.ship"}


def test_every_folder_of_pages_is_in_the_menu_and_imports_no_other():
    assert {path.parent.name for path in PAGES_FOLDER.glob("*/__init__.py")} == set(MENU)
    for name, imported in own_imports():
        if imported.startswith("explorer.pages."):
            assert name.split(".")[:3] == imported.split(".")[:3]


def test_only_the_app_imports_streamlit_and_nothing_imports_pickle():
    def users(library):
        return {package_of(name) for name, found in imports().items() if library in found}

    assert users("streamlit") == {"app", "pages"}
    assert users("pickle") == set()


def test_no_files_import_each_other_in_a_circle():
    graph = {name: found & imports().keys() for name, found in imports().items()}
    assert "explorer.workspace.banks.banks" in graph["explorer.workspace.workspace"]
    TopologicalSorter(graph).prepare()


def test_figures_import_no_workspace():
    pairs = {(package_of(name), package_of(imported)) for name, imported in own_imports()}
    assert ("figures", "workspace") not in pairs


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


def test_every_install_hint_names_an_extra_of_the_project():
    project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text("utf-8"))["project"]
    files = [*PACKAGE.rglob("*.py"), *PAGES_FOLDER.rglob("*.py")]
    sources = {file: file.read_text("utf-8") for file in files}
    assert [file.name for file, text in sources.items() if "pip install" in text] == ["errors.py"]
    hinted = re.findall(r"install_hint\(['\"](\w+)", "".join(sources.values()))
    assert set(hinted) == project["optional-dependencies"].keys() - {"dev"}
