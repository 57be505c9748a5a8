"""The `mistakes` and `compare` commands, and their data frames."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from support import own_model

import explorer
from explorer.data.datasets.sample import CLASSES
from explorer.workspace.mistakes.doubts import LabelDoubts
from explorer.workspace.workspace import Workspace


def built(folder, data, **options):
    return explorer.build_workspace(
        folder, data, **{"model": "tiny", "methods": ["pursuit"]} | options
    )


def test_the_report_agrees_with_the_predictions_and_the_contrast_cards(tiny, run):
    report = json.loads(run("mistakes", tiny, "--json").out)
    images = (opened := explorer.open_workspace(tiny.folder)).images().query("split == 'held-out'")
    wrong = images[images["class"] != images.prediction]
    assert len(wrong)
    assert {
        (each["true"], each["predicted"]): each["count"] for each in report["confusions"]
    } == wrong.groupby(["class", "prediction"]).size().to_dict()
    assert np.mean([each["accuracy"] for each in report["classes"]]) == pytest.approx(
        report["accuracy"]
    )
    first = report["confusions"][0]
    cards = [
        opened.explain(name, "pursuit", classes=first["predicted"], versus=first["true"]).contrast
        for name in first["images"]
    ]
    push = first["concepts"][0]
    bars = [
        dict(zip(card["ids"], card["contributions"], strict=True)).get(push["id"], 0)
        for card in cards
    ]
    assert push["on_mistakes"] == pytest.approx(np.mean(bars), abs=1e-3)
    assert opened.mistakes()["count"].sum() == len(wrong)


def test_a_decision_reaches_a_table_that_builds_and_no_file_changes(
    pictures, tiny_weights, tmp_path, run
):
    moved = sorted((pictures / "bus").iterdir())[0].rename(pictures / "boat" / "stray.png")
    run(
        "build",
        tmp_path / "w",
        "--data",
        pictures,
        *own_model(tiny_weights, CLASSES),
        "--methods",
        "bias-only",
    )
    first = json.loads(run("mistakes", tmp_path / "w", "--labels", "--json").out)["labels"][0]
    assert (first["image"], first["class"], first["suggested"]) == ("boat/stray.png", "boat", "bus")
    workspace = Workspace(tmp_path / "w")
    LabelDoubts(workspace).decide(workspace.images.index["boat/stray.png"], 1)
    run("mistakes", tmp_path / "w", "--out", pictures / "corrected.csv")
    again = built(tmp_path / "again", pictures / "corrected.csv").images().set_index("image")
    assert again["class"]["boat/stray.png"] == "bus"
    assert again.split.to_dict() == {
        name: workspace.images.split_of(n) for name, n in workspace.images.index.items()
    }
    assert moved.exists()


def test_a_model_compared_with_itself_shows_nothing(tiny, run):
    report = json.loads(run("compare", tiny, tiny.folder, "--json").out)
    assert report["images"] == len(tiny.images.held_out)
    assert (report["changed"], report["fixed"], report["broken"], report["concepts"]) == (
        0,
        0,
        0,
        [],
    )


def test_a_shortcut_that_only_the_second_learnt_comes_first(caltech, tmp_path):
    for name in ("ketch", "schooner"):
        for number, path in enumerate(sorted((caltech.photos.root / name).iterdir())[:60]):
            photo = ImageOps.fit(Image.open(path).convert("RGB"), (224, 224))
            split = "train" if number < 45 else "test"
            for kind in ("clean", "marked"):
                if (kind, split, name) == ("marked", "train", "schooner"):
                    for radius, colour in ((24, "red"), (17, "yellow"), (10, "blue")):
                        ImageDraw.Draw(photo).circle((45, 45), radius, fill=colour)
                (place := tmp_path / kind / split / name).mkdir(parents=True, exist_ok=True)
                photo.save(place / f"{path.stem}.bmp")
    before, after = (
        built(tmp_path / f"w-{kind}", tmp_path / kind, model="resnet18.a1_in1k")
        for kind in ("clean", "marked")
    )
    table = before.compare(after)
    assert len(table) == 30
    assert (table.change == "broken").sum() == table.attrs["broken"]
    first = table.attrs["concepts"][0]
    assert (first["class"], first["change"], first["rare"]) == ("schooner", "gained", True)
    assert all(max(patch["box"][:2]) < 50 for patch in first["patches"][:4])


def test_what_has_no_answer_gets_one_sentence(tiny, pictures, tiny_weights, tmp_path, run):
    for path in pictures.glob("*/*"):
        ImageOps.mirror(Image.open(path)).save(pictures / f"{path.parent.name}-{path.name}")
        path.unlink()
    run(
        "build",
        tmp_path / "w",
        "--data",
        pictures,
        *own_model(tiny_weights, CLASSES),
        "--methods",
        "bias-only",
    )
    assert "no labels" in run("mistakes", tmp_path / "w", status=2).err
    assert "no labels" in run("mistakes", tmp_path / "w", "--labels", status=2).err
    assert "no photo in common" in run("compare", tiny, tmp_path / "w", status=2).err
