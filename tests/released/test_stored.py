"""Workspaces and exports that the release stored open whole, with the same numbers."""

import shutil

import pytest
from released.comparing import EMBEDDED, assert_holds, stored_files
from released.replaying import BUILD_OWN, arrays, command, output

WORKSPACES = ("sample", "own", "live", "attributes", "regression")


def lines_about(answers, workspace):
    lines = {line: answer for line, answer in answers.items() if f" -w {workspace} " in line}
    assert lines
    return lines.items()


@pytest.mark.parametrize("workspace", WORKSPACES)
def test_commands_give_the_released_keys_and_numbers(untouched, expected, workspace):
    for line, answer in lines_about(expected["reading"], workspace):
        assert_holds(output(untouched, line), answer, at=line)


@pytest.mark.parametrize("workspace", ["sample", "own", "attributes", "regression"])
def test_a_new_photo_reaches_the_network_as_it_did(untouched, expected, workspace):
    for line, answer in lines_about(expected["embedding"], workspace):
        assert_holds(output(untouched, line), answer, EMBEDDED, at=line)


@pytest.mark.parametrize(
    "line",
    [*(f"build -w {name}" for name in WORKSPACES), f"{BUILD_OWN} --methods ice,exact,craft"],
)
def test_building_again_changes_nothing(untouched, line):
    command(untouched, line)


@pytest.mark.parametrize(("workspace", "method"), [("sample", "craft"), ("own", "ice")])
def test_lost_embeddings_come_back_under_their_names(stored, expected, workspace, method):
    names = stored_files(stored / workspace / "embeddings").keys()
    shutil.rmtree(stored / workspace / "embeddings")
    line = f"export -w {workspace} --method {method} --out arrays.npz"
    assert_holds(output(stored, line), expected["reading"][line], EMBEDDED)
    assert stored_files(stored / workspace / "embeddings").keys() <= names


def test_another_k_is_fitted_from_the_stored_crops_and_segments(untouched):
    report = output(untouched, "benchmark -w sample --methods craft,humcd --k 2 --json")
    assert [(row["method"], row["k"]) for row in report["rows"]] == [("craft", 2), ("humcd", 2)]


def test_names_show(untouched, expected):
    for workspace, image, method, k, name in expected["names"]:
        line = f"explain {image} -w {workspace} --method {method} --k {k} --classes boat"
        assert name in command(untouched, line)
    line = "explain boat/image_0001.png -w sample --method craft --classes boat"
    assert "hull" not in command(untouched, line)


def test_a_released_export_imports_with_its_score(untouched, expected):
    report = output(untouched, "import exported.npz -w sample --name again --json")
    original = expected["reading"]["benchmark -w sample --methods ice,svd --k 3,5 --csv"][0]
    scores = {key: original[key] for key in ("k", "mae", "emd", "top1", "rank_corr")}
    assert_holds(report["rows"][0], scores | {"method": "again"})
    assert report.keys() >= {"source", "model", "task", "accuracy", "evaluation_images"}
    today = output(untouched, "export -w sample --method ice --k 3 --out arrays.npz")
    assert_holds(today, arrays(untouched / "exported.npz"))
