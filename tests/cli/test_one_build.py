"""The one build under the command and Python: its findings, its dry run and its round trip."""

import errno
import inspect
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
from support import own_model

import explorer
from explorer.audit.doubts import LabelDoubts
from explorer.cli.build import build
from explorer.data.datasets.sample import CLASSES
from explorer.workspace.label_decisions import (
    follow_renamed_classes,
    read_decisions,
    write_decision,
)
from explorer.workspace.manifest import MAYBE_TRAINED_ON
from explorer.workspace.workspace import Workspace

QUICK = ("--methods", "random")


@pytest.fixture
def patients(pictures):
    """A table of the pictures: 15 patients with one of each class."""
    rows = [
        {"file": f"{folder.name}/{path.name}", "kind": folder.name, "patient": f"p{n}", "age": n}
        for folder in sorted(pictures.iterdir())
        for n, path in enumerate(sorted(folder.iterdir()))
    ]
    pd.DataFrame(rows).to_csv(pictures / "table.csv", index=False)
    return pictures / "table.csv"


def test_python_takes_every_option_of_the_command():
    renamed = {"arch": "architecture", "prompt": "prompts"}
    flags = {renamed.get(name, name) for name in inspect.signature(build).parameters}
    # Python overwrites a file unasked, as its other calls do.
    assert flags - set(inspect.signature(explorer.build_workspace).parameters) == {"overwrite"}


def test_python_keeps_a_built_in_model_as_the_command_does(tiny):
    explorer.build_workspace(tiny.folder, sample=True, methods=[])
    assert Workspace(tiny.folder).manifest == tiny.manifest


def test_the_findings_are_data_and_the_command_prints_the_same(run, patients, tmp_path, capsys):
    table = pd.read_csv(patients)
    table.loc[0, "kind"] = "Boat "
    table["split"] = ["test" if age > 11 else "train" for age in table.age]
    table.loc[1, "split"] = "test"
    table.to_csv(patients, index=False)
    (patients.parent / table.file[2]).write_bytes(b"not a picture")

    built = explorer.build_workspace(tmp_path / "a", patients, "tiny", columns=["kind"], methods=[])
    findings = built.findings
    assert (findings.images, findings.classes) == (44, {"Boat": 14, "bus": 15, "helicopter": 15})
    assert (findings.split["held-out"], findings.split["related"]) == (9, 1)
    assert findings.merged_spellings == [["Boat", "boat"]]
    assert findings.shared_groups == ["p1"]
    assert list(findings.skipped) == [table.file[2]]
    assert [caveat.kind for caveat in findings.caveats] == ["unscored"]
    told = capsys.readouterr().err
    options = ("--data", patients, "--model", "tiny", "--columns", "kind", *QUICK)
    printed = run("build", tmp_path / "b", *options).err
    for line in str(findings).splitlines():
        assert line in told
        assert "group=" in line or line in printed


def test_a_dry_run_makes_nothing_and_its_table_builds_the_same_workspace(run, patients, tmp_path):
    table, given = tmp_path / "found.csv", ["--data", str(patients), "--columns", "kind"]
    script = "import sys, atexit; atexit.register(lambda: print('torch' in sys.modules));"
    script += "from explorer.cli.main import main; main()"
    dry = [
        "build",
        "-w",
        tmp_path / "w",
        *given,
        "--model",
        "resnet18",
        "--dry-run",
        "--out",
        table,
    ]
    printed = subprocess.check_output([sys.executable, "-c", script, *dry], text=True)
    assert "Classes: boat (15), bus (15), helicopter (15)." in printed
    assert printed.endswith("False\n")
    assert not (tmp_path / "w").exists()

    run("build", tmp_path / "w", *given, "--model", "tiny", *QUICK)
    run("build", tmp_path / "again", "--data", table, "--model", "tiny", *QUICK)
    first, again = Workspace(tmp_path / "w"), Workspace(tmp_path / "again")
    assert (again.images, again.key) == (first.images, first.key)

    assert "add --dry-run" in run("build", first, "--out", table, status=2).err
    assert "--replace" in run("build", first, "--dry-run", "--out", patients, status=2).err
    assert "under 'kind'" in run("build", first, "--dry-run").out


def test_a_dry_run_of_parquet_leaves_the_photos_beside_its_table(pictures, tmp_path):
    paths = sorted(pictures.glob("*/*"))[::3]
    rows = [{"image": {"bytes": path.read_bytes()}, "label": path.parent.name} for path in paths]
    pd.DataFrame(rows).to_parquet(file := tmp_path / "set.parquet")
    found = explorer.build_workspace(tmp_path / "w", file, dry_run=True, out=tmp_path / "t.csv")
    again = explorer.build_workspace(tmp_path / "w", tmp_path / "t.csv", dry_run=True)
    assert found.classes == again.classes == {"boat": 5, "bus": 5, "helicopter": 5}
    assert not (tmp_path / "w").exists()


def test_the_corrected_table_changes_only_the_corrected_labels(
    run, patients, tiny_weights, tmp_path
):
    folder, table = tmp_path / "w", tmp_path / "downloads" / "labels.csv"
    choices = ("--columns", "kind", "--upright", "--only-classes", "--pixel-range", "0,4095")
    model = (*own_model(tiny_weights, CLASSES), "--head", "own")
    run("build", folder, "--data", patients, *choices, *model, *QUICK)
    before = Workspace(folder)
    assert before.manifest.model.caveats == (MAYBE_TRAINED_ON,)

    table.parent.mkdir()
    table.write_text(LabelDoubts(before).corrected_table())
    run("build", folder, "--data", table, *QUICK)
    same = Workspace(folder)
    assert (same.images, same.manifest.model) == (before.images, before.manifest.model)

    image = int(before.images.held_out[0])
    LabelDoubts(same).decide(image, 1)
    table.write_text(LabelDoubts(same).corrected_table())
    run("build", folder, "--data", table, *QUICK)
    after = Workspace(folder)
    rows = [
        explorer.open_workspace(folder).images().set_index("image").sort_index(),
        pd.read_csv(patients, dtype=str).set_index("file").sort_index(),
    ]
    assert list(rows[0].index[rows[0]["class"] != rows[1].kind]) == [before.images.names[image]]
    assert list(rows[0].patient) == list(rows[1].patient)
    roles = [dict(zip(w.images.names, w.images.roles, strict=True)) for w in (before, after)]
    assert roles[0] == roles[1]
    assert after.images.decoding == before.images.decoding
    stored = after.manifest.labelling
    assert (stored.head, stored.only_classes, stored.upright) == ("own", True, True)
    assert stored.pixel_range == [0, 4095]
    assert after.manifest.model.caveats == (MAYBE_TRAINED_ON,)

    run("build", tmp_path / "new", "--data", table, *model, *QUICK)
    assert Workspace(tmp_path / "new").manifest.model.caveats == (MAYBE_TRAINED_ON,)


def test_a_failed_write_leaves_a_data_frames_labels_whole(pictures, tmp_path, monkeypatch):
    paths = sorted(pictures.glob("*/*"))
    frame = pd.DataFrame({"image": paths, "label": [path.parent.name for path in paths]})
    folder = explorer.build_workspace(tmp_path / "w", frame, "tiny", methods=[]).folder
    (kept,) = folder.glob("given/*.csv")
    whole = kept.read_bytes()

    def full(file):
        os.ftruncate(file, 10)
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(explorer.UserError, match="No space left"):
            explorer.build_workspace(folder, frame, methods=[])
    assert kept.read_bytes() == whole

    kept.write_bytes(whole[: whole.index(b"helicopter/")])
    with pytest.raises(explorer.UserError, match="data frame's labels, is missing or damaged"):
        explorer.build_workspace(folder, methods=[])
    assert len(explorer.build_workspace(folder, frame, methods=[]).classes) == 3


def test_a_decision_follows_its_class_to_a_renamed_folder(pictures, tmp_path):
    before = Workspace(
        explorer.build_workspace(tmp_path / "w", pictures, "tiny", methods=[]).folder
    )
    LabelDoubts(before).decide(before.images.index["bus/image_0001.png"], 0)
    shutil.move(pictures / "boat", pictures / "ship")
    after = Workspace(explorer.build_workspace(before.folder, methods=[]).folder)
    assert LabelDoubts(after).decisions() == {after.images.index["bus/image_0001.png"]: "ship"}
    assert ",boat," not in LabelDoubts(after).corrected_table()


def test_decisions_follow_swapped_names_but_not_corrections(tiny):
    before = replace(tiny.images, strata=tiny.images.labels.tolist())
    boats = [image for image, label in enumerate(before.strata) if label == 1]
    write_decision(tiny.store, before, 0, 1)
    for image in boats:
        write_decision(tiny.store, before, image, 2)
    corrected = [1, *(2 if label == 1 else label for label in before.strata[1:])]
    follow_renamed_classes(tiny.store, before, after := replace(before, strata=corrected))
    assert read_decisions(tiny.store, after) == {0: "boat"} | dict.fromkeys(boats, "bus")

    swapped = replace(after, classes=["airplane", "boat", "car", "bus", "helicopter", "truck"])
    follow_renamed_classes(tiny.store, after, swapped)
    assert read_decisions(tiny.store, swapped) == {0: "boat"} | dict.fromkeys(boats, "car")
