"""The `mistakes` and `compare` commands, and their data frames."""

import html
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from pandas import DataFrame
from PIL import Image, ImageDraw, ImageOps
from support import own_model

import explorer
from explorer.app.fragments.context import PageContext
from explorer.app.fragments.page_record import draw_fragment
from explorer.audit.comparison_text import comparison_text
from explorer.audit.doubts import LabelDoubts
from explorer.audit.model_comparison import ModelComparison
from explorer.data.datasets.sample import CLASSES
from explorer.data.image_set import ImageSet
from explorer.workspace.predictions import Predictions, predict
from explorer.workspace.workspace import Workspace


def built(folder, data, **options):
    return explorer.build_workspace(
        folder, data, **{"model": "tiny", "methods": ["pursuit"]} | options
    )


def own(weights):
    return {
        "model": weights,
        "architecture": "tiny",
        "class_names": list(CLASSES),
        "preprocessing": "architecture",
    }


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
    gaps = [each["on_mistakes"] - (each["on_right"] or 0) for each in first["concepts"]]
    assert gaps == sorted(gaps, reverse=True)
    assert gaps[-1] > 0
    assert first["constant"] == pytest.approx(cards[0]["bias"], abs=1e-3)
    assert opened.mistakes()["count"].sum() == len(wrong)


def test_a_decision_reaches_a_table_that_builds_and_no_file_changes(
    pictures, tiny_weights, tmp_path, run
):
    sorted((pictures / "bus").iterdir())[0].rename(pictures / "boat" / "stray.png")
    given = {path: path.read_bytes() for path in pictures.glob("*/*")}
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
    now = {path: path.read_bytes() for path in pictures.rglob("*") if path.is_file()}
    del now[pictures / "corrected.csv"]
    assert now == given


def test_doubtful_labels_puts_the_changed_ones_first_with_their_true_class(
    pictures, tiny_weights, tmp_path
):
    truth = {"boat/stray.png": "bus", "bus/stray.png": "helicopter"}
    for name, true in truth.items():
        sorted((pictures / true).iterdir())[0].rename(pictures / name)
    opened = built(tmp_path / "w", pictures, **own(tiny_weights), methods=[])
    table = opened.doubtful_labels()
    assert dict(zip(table.image[:2], table.suggested[:2], strict=True)) == truth
    assert table.score.is_monotonic_decreasing
    # Among three classes, a label that is only as likely as the others scores 2/3.
    assert table.score[1] > 2 / 3 > table.score.median()
    assert (table.suggested != table["class"]).all()
    columns = ["image", "split", "class"]
    assert sorted(table[columns].to_numpy().tolist()) == sorted(
        opened.images()[columns].to_numpy().tolist()
    )


def test_one_model_gains_nothing_from_other_labels_or_fewer_outputs(
    pictures, tiny_weights, tmp_path, run
):
    paths = sorted(pictures.glob("*/*"))
    right = DataFrame({"image": paths, "class": [path.parent.name for path in paths]})
    right["split"] = ["train", "train", "test"] * 15
    wrong = right.copy()
    wrong.loc[[2, 5, 8, 11], "class"] = "bus"
    before = built(tmp_path / "wrong", wrong, **own(tiny_weights))
    after = built(tmp_path / "right", right, **own(tiny_weights), only_classes=True)
    assert after.accuracy > before.accuracy
    table = before.compare(after)
    found = table.attrs
    assert (found["changed"], found["fixed"], found["broken"]) == (0, 0, 0)
    assert found["before"] == found["after"] == pytest.approx(after.accuracy)
    assert (found["labels"], found["labels_differ"]) == ("after", 4)
    assert table["class"].value_counts().tolist() == [5, 5, 5]
    assert [each["kind"] for each in found["caveats"]] == ["labels-differ", "outputs-differ"]
    assert json.loads(run("compare", before, after.folder, "--json").out) == found
    said = "labels of right, which differ from the other's on 4 of the photos"
    assert said in run("compare", before, after.folder).out
    context = PageContext(
        workspace=Workspace(before.folder),
        others=lambda: {"key": after.folder},
        open_other=lambda folder: PageContext(workspace=Workspace(folder)),
    )
    page = draw_fragment(context, "mistakes", {"view": "compare", "other": "key"}).html
    assert said in html.unescape(page)


def stub(name, task, classes, labels, logits):
    """As much of a workspace as a comparison's figures read, with every photo held out."""
    names = [f"{n:010}" for n in range(len(labels))]
    strata, values = (labels, []) if task == "classes" else ([0] * len(labels), labels)
    images = ImageSet(classes, names, names, ["evaluation"] * len(names), strata, values, task)
    return SimpleNamespace(
        folder=Path(name),
        images=images,
        all_names=classes,
        titles=classes,
        predictions=Predictions(images, **predict(images, [np.array(logits, float)])),
    )


def test_classes_that_only_one_has_take_no_part():
    first = stub("a", "classes", ["cat", "dog"], [0, 0, 1, 1], [[1, 0], [0, 1], [0, 1], [0, 1]])
    logits = [[0, 9, 1], [0, 0, 1], [1, 0, 0], [0, 1, 0]]
    second = stub("b", "classes", ["Dog", "fox", "Cat"], [2, 2, 2, 1], logits)
    found = ModelComparison(first, second)
    assert (len(found), found.left_out, found.relabelled) == (3, 1, 2)
    assert [each.tolist() for each in found.merits] == [[True, False, False], [True, True, False]]
    assert found.changed.tolist() == [False, True, False]
    assert list(found.by_class) == [0]


@pytest.mark.parametrize(
    ("task", "merits"), [("attributes", [[1, 1], [0, 1]]), ("regression", [[1, 3], [2, 1]])]
)
def test_attributes_and_amounts_are_judged_on_the_shared_ones(task, merits):
    first = stub("a", task, ["x", "y"], [[1, 1], [1, 1], [0, 0]], [[5, 2], [5, -3], [5, 5]])
    second = stub("b", task, ["y", "z"], [[1, 0], [0, 0], [None, 0]], [[-1, 7], [-1, 7], [1, 7]])
    found = ModelComparison(first, second)
    assert (len(found), found.left_out, found.relabelled) == (2, 1, 2)
    assert [each.tolist() for each in found.merits] == merits
    assert list(found.by_class) == [1]


def test_the_class_that_moves_most_goes_by_its_share_unless_it_is_tiny():
    labels = np.repeat([0, 1, 2], [100, 6, 1])
    answers = labels.copy()
    answers[:8], answers[100:104], answers[106] = 1, 0, 0
    pair = (
        stub(name, "classes", ["big", "small", "lone"], labels.tolist(), np.eye(3)[each])
        for name, each in (("a", answers), ("b", labels))
    )
    text = comparison_text(ModelComparison(*pair))
    assert "It fixes 13 and breaks 0." in text
    assert "with 5 photos or more, small moves most, from 2 of 6 to 6 of 6." in text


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
        *("--labels", "none", "--methods", "bias-only"),
    )
    assert "no labels" in run("mistakes", tmp_path / "w", status=2).err
    assert "no labels" in run("mistakes", tmp_path / "w", "--labels", status=2).err
    assert "no photo in common" in run("compare", tiny, tmp_path / "w", status=2).err


def test_the_printed_labels_are_the_most_doubtful_ones_in_order(tiny, run):
    record = json.loads(run("mistakes", tiny, "--labels", "--json").out)
    printed = run("mistakes", tiny, "--labels").out
    places = [printed.index(each["image"]) for each in record["labels"][:5]]
    assert places == sorted(places)
    assert ("suggested" in printed.split()) == record["probe"]["suggests"]
