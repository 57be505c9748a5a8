"""The example notebooks, run from top to bottom."""

import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebooks")


def executed(name, folder, check):
    notebook = nbformat.read(EXAMPLES / name, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    return [cell for cell in notebook.cells[:-1] if cell.cell_type == "code"]


def shown(cells):
    return [kind for cell in cells for output in cell.outputs for kind in output.get("data", ())]


def test_a_new_method_reaches_a_table_and_a_figure_in_under_25_lines(folder):
    cells = executed("new_method.ipynb", folder, "assert table.emd_p.notna().sum() == 3")
    assert sum(bool(line) for cell in cells for line in cell.source.splitlines()) < 25
    assert "Clusters" in (folder / "table.tex").read_text()
    assert (folder / "curves.pdf").read_bytes().startswith(b"%PDF")
    assert "image/svg+xml" in shown(cells)


def test_debugging_finds_the_stamp_and_removes_most_of_its_effect(folder):
    check = "assert before[1] - before[0] > max(3, 2 * (after[1] - after[0])), (before, after)"
    cells = executed("debugging.ipynb", folder, check)
    assert any("surf-card" in str(cell.outputs) for cell in cells)


def test_class_names_reach_cards_and_an_saes_score_in_under_20_lines(caltech, tmp_path):
    for name in ("panda", "chair"):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for photo in sorted((caltech.photos.root / name).iterdir())[:10]:
            shutil.copy(photo, tmp_path / "photos" / name)
    check = """
errors = table.set_index("method").emd
assert workspace.accuracy == 1 and errors["batch-topk"] < errors["bias-only"], errors
"""
    cells = executed("zero_shot.ipynb", tmp_path, check)
    assert sum(bool(line) for cell in cells for line in cell.source.splitlines()) < 20
    assert any("surf-card" in str(cell.outputs) for cell in cells)
