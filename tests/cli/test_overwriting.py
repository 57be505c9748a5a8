"""A command overwrites only its own earlier output, unless it is told to replace."""

import numpy as np
import pytest

import explorer

BOAT = "boat/image_0001.png"
WRITERS = {
    "report.html": ("report", "--methods", "ice", "--out"),
    "mine.safetensors": ("edit", "--remove", "1", "--weights"),
    "arrays.npz": ("export", "--method", "ice", "--out"),
    "numbers.csv": ("explain", BOAT, "--out"),
    "outputs.svg": ("explain", BOAT, "--plot"),
    "scores.svg": ("benchmark", "--plot"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_somebody_elses_file_is_kept(run, tiny, tmp_path, name):
    (path := tmp_path / name).write_bytes(b"a month of work")
    command, *flags = WRITERS[name]
    assert "add --replace" in run(command, tiny, *flags, path, status=2).err
    assert path.read_bytes() == b"a month of work"


def test_an_earlier_output_is_overwritten_until_it_is_edited(run, tiny, tmp_path):
    path = tmp_path / "numbers.csv"
    for method in ("ice", "craft"):
        run("explain", tiny, BOAT, "--method", method, "--out", path)
    ours = path.read_bytes()
    path.write_bytes(ours + b"my notes")
    run("explain", tiny, BOAT, "--out", path, status=2)
    run("explain", tiny, BOAT, "--method", "craft", "--out", path, "--replace")
    assert path.read_bytes() == ours


def test_numbered_files_are_checked_before_any_is_written(run, tiny, tmp_path):
    (tmp_path / "numbers-2.csv").touch()
    told = run("explain", tiny, BOAT, BOAT, "--out", tmp_path / "numbers.csv", status=2).err
    assert "numbers-2.csv exists" in told
    assert not (tmp_path / "numbers-1.csv").exists()


def test_a_name_that_is_too_long_is_one_sentence(run, tiny, tmp_path):
    path = tmp_path / f"{'x' * 300}.csv"
    assert "Cannot write" in run("explain", tiny, BOAT, "--out", path, status=2).err


def test_an_import_does_not_take_a_namesakes_place(run, tiny, tmp_path):
    def importances():
        return set(explorer.open_workspace(tiny.folder).concepts("my-concepts").importance)

    for number in (1, 2):
        (tmp_path / f"run{number}").mkdir()
        arrays = {
            "concept_vectors": tiny.head.weight[:, None],
            "importances": np.full((6, 1), number),
        }
        np.savez(tmp_path / f"run{number}/concepts.npz", **arrays, projection="linear")
    for _ in range(2):
        run("import", tiny, tmp_path / "run1/concepts.npz")
    assert "add --replace" in run("import", tiny, tmp_path / "run2/concepts.npz", status=2).err
    with pytest.raises(explorer.UserError, match="replace=True"):
        explorer.open_workspace(tiny.folder).import_concepts("my-concepts", arrays, "linear")
    assert importances() == {1}
    run("import", tiny, tmp_path / "run2/concepts.npz", "--replace")
    assert importances() == {2}


def test_a_report_names_a_photo_without_its_folders(run, tiny, tmp_path):
    photo = tiny.photos.root / BOAT
    run("report", tiny, "--methods", "ice", "--image", photo, "--out", tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    assert photo.name in html
    assert str(tmp_path) not in html
