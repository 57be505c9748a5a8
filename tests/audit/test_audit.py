"""The audit, on discs whose colour or whose background gives their class away."""

import json
import re

import numpy as np
import pytest
from pandas import DataFrame
from PIL import Image, ImageOps
from scipy.stats import spearmanr

import explorer
from explorer.app.fragments.context import PageContext
from explorer.app.fragments.page_record import draw_fragment
from explorer.audit.audit import Audit
from explorer.audit.columns import read_column, tracking_test
from explorer.audit.photo_tests import without_object
from explorer.concepts.explanation import contrast
from explorer.data.alterations import TESTS
from explorer.data.datasets.sample import CLASSES
from explorer.workspace.altered_photos import AlteredPhotos
from explorer.workspace.model import Model
from explorer.workspace.workspace import Workspace

COLOURS = {"red": (1, 0, 0), "green": (0, 1, 0), "<b>blue": (0, 0, 1)}
SIDE, TRAINING, HELD_OUT = 64, 18, 8


def planted(folder, cue, seed, **options):
    """In training only the `cue` follows the class. On held-out photos the disc always does."""
    random, rows, colours = np.random.default_rng(seed), [], np.array(list(COLOURS.values()))
    for each in ("photos", "masks"):
        (folder / "data" / each).mkdir(parents=True)
    for number in range(3 * (TRAINING + HELD_OUT)):
        target, is_held_out = number % 3, number >= 3 * TRAINING
        disc = colours[target if is_held_out or cue == "disc" else number // 3 % 3]
        ground = colours[target if cue == "background" else number // 3 % 3]
        radius, centre = random.uniform(11, 17), random.uniform(18, 46, (2, 1, 1))
        mask = np.hypot(*(np.indices((SIDE, SIDE)) - centre)) < radius
        pixels = np.where(mask[..., None], 20 + 220 * disc, 80 + 80 * ground)
        pixels = (pixels + random.normal(0, 6, pixels.shape)).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / "data" / "photos" / f"{number}.png")
        Image.fromarray(mask).save(folder / "data" / "masks" / f"{number}.png")
        rows.append(
            {
                "image": f"photos/{number}.png",
                "mask": f"masks/{number}.png",
                "label": list(COLOURS)[target],
                "split": "test" if is_held_out else "train",
                "radius": round(radius, 2),
                "paper": "RGB"[ground.argmax()],
                "is_red": int(target == 0),
                "is_large": int(radius > 14),
            }
        )
    table = DataFrame(rows).assign(shuffled=lambda table: random.permutation(table.paper))
    table.to_csv(folder / "data" / "labels.csv", index=False)
    options = {"columns": ["label"], "group": "none", "methods": []} | options
    data = folder / "data" / "labels.csv"
    return explorer.build_workspace(folder / "w", data, model="tiny", size=SIDE, **options)


@pytest.fixture(scope="module")
def discs(tmp_path_factory):
    return planted(tmp_path_factory.mktemp("discs"), "disc", 0)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("cue", "verdict"), [("background", "caught"), ("disc", "cleared")])
def test_only_a_model_that_learnt_the_background_is_caught(tmp_path, cue, verdict, seed):
    workspace = Workspace(planted(tmp_path, cue, seed).folder)
    altered, images, test = AlteredPhotos(workspace), workspace.images.scored, TESTS["no-object"]
    erased, control = (altered.outcome(altered.embedded(t, images)) for t in (test, test.control))
    assert erased.accuracy(erased.before).share > 0.75
    found = without_object(
        workspace.images.labels[images], erased.before, erased.after, control.after
    )
    assert found.verdict == verdict


def test_the_findings_lead_with_a_learnt_background(tmp_path, discs):
    models = planted(tmp_path, "background", 0), discs
    caught, cleared = (model.audit("no-object") for model in models)
    assert caught["findings"][0].startswith("The model goes partly by something other than")
    assert any(text.startswith("The model needs the marked object") for text in cleared["findings"])
    assert caught["tests"][0]["accuracy"] > 0.75 > 0.6 > cleared["tests"][0]["accuracy"]


def test_one_answer_for_everything_is_not_taken_for_knowledge():
    truth = np.array([0] * 30 + [1] * 10)
    assert without_object(truth, truth, 0 * truth, truth) == ("cleared", 0.75, 0, 1)
    assert without_object(truth, truth, 0 * truth, 0 * truth).verdict == "unclear"
    assert without_object(truth, truth, truth, truth).verdict == "caught"


def test_the_bars_that_moved_are_those_of_the_cards(discs):
    def swapped(photo):
        return Image.merge("RGB", photo.split()[::-1])

    own, same, mirror, named = discs.audit([swapped, lambda p: p, ImageOps.mirror, "mirror"])[
        "tests"
    ]
    assert (own["test"], own["changed"], same["changed"], same["concepts"]) == (
        "swapped",
        16,
        0,
        [],
    )
    assert mirror | {"test": "mirror"} == named
    workspace, bars = Workspace(discs.folder), []
    bank, head = Audit(workspace).atlas.bank, workspace.head
    for image in workspace.images.scored.tolist():
        pair = [workspace.embeddings.of_image(image)]
        pair.append(workspace.embeddings.of_photo(swapped(workspace.photos.open(image))))
        old, new = (each.logits.argmax() for each in pair)
        if old != new:
            cards = (contrast(bank, head, each, new, old) for each in pair)
            size = bank.vectors.shape[1]
            bars.append([np.bincount(card.concepts, card.contributions, size) for card in cards])
    before, after = np.mean(bars, axis=0)
    first, chief = own["concepts"][0], (after - before).argmax()
    assert first["id"] == discs.concepts("pursuit").id[chief]
    assert (first["before"], first["after"]) == pytest.approx(
        (before[chief], after[chief]), abs=0.01
    )


def test_the_command_writes_one_document_and_a_new_bank_needs_no_model(
    discs, run, tmp_path, monkeypatch
):
    printed = run("audit", discs, "--json", "--out", tmp_path / "audit.html")
    record, html = json.loads(printed.out), (tmp_path / "audit.html").read_text("utf-8")
    assert len(record["findings"]) == 6
    assert [test["images"] for test in record["tests"]] == [3 * HELD_OUT] * 8
    table = discs.images().query("split == 'held-out'")
    for each in record["masks"]:
        masks = table[table["class"] == each["class"]]["mask"]
        area = np.mean([np.asarray(Image.open(discs.folder.parent / "data" / m)) for m in masks])
        # The photo is enlarged to 67 pixels, and cropped to 64.
        assert each["area_inside"] == pytest.approx(area * (67 / 64) ** 2, abs=0.005)
    large = {row["value"]: row for row in record["columns"] if row["column"] == "is_large"}
    for value, part in table.groupby("is_large"):
        right = (part["class"] == part.prediction).mean()
        assert (large[str(value)]["images"], large[str(value)]["accuracy"]) == (len(part), right)
    tracked = {each["column"] for each in record["tracking"]}
    assert "paper" in tracked
    assert not tracked & {"shuffled", "is_red"}

    assert "This file holds your photos" in html
    assert "whole held-out photos" in printed.err
    assert "<b>blue" not in html.lower()
    assert all(re.match("data:|#", found) for found in re.findall('(?:src|href)="(.*?)"', html))

    workspace = Workspace(discs.folder)
    workspace.store.remove("audit")
    monkeypatch.setattr(Model, "embedder", lambda _: pytest.fail("the model was run"))
    assert discs.audit() == record
    for view, text in {"tests": "bars moved", "masks": "pink", "columns": "where paper is"}.items():
        page = draw_fragment(PageContext(workspace=workspace), "mistakes", {"view": view})
        assert text in page.html
    assert "choose from mirror" in run("audit", discs, "--tests", "flip", status=2).err


@pytest.mark.parametrize(
    ("task", "columns"), [("attributes", ["is_red", "is_large"]), ("regression", ["is_red"])]
)
def test_attributes_and_amounts_are_audited_too(tmp_path, run, task, columns):
    opened, out = planted(tmp_path, "disc", 0, task=task, columns=columns), tmp_path / "audit.html"
    record = json.loads(run("audit", opened, "--tests", "no-object", "--json", "--out", out).out)
    (erased,) = record["tests"]
    assert {each["class"] for each in erased["classes"]} == set(columns)
    assert erased["changed"] > erased["control"]["changed"]
    if task == "regression":
        assert erased["accuracy"] is None
        assert erased["error"] > erased["error_before"]
    else:
        assert erased["accuracy"] < erased["accuracy_before"]
    assert len(record["findings"]) >= 5


def test_photos_without_labels_or_masks_get_what_can_be_known(
    pictures, tiny_weights, tmp_path, run
):
    given = {"architecture": "tiny", "class_names": list(CLASSES), "preprocessing": "architecture"}
    opened = explorer.build_workspace(
        tmp_path / "w", pictures / "bus", model=tiny_weights, size=SIDE, methods=[], **given
    )
    printed = run("audit", opened, "--tests", "grey", "--json", "--out", tmp_path / "audit.html")
    record = json.loads(printed.out)
    assert (record["tests"][0]["accuracy"], record["masks"], record["columns"]) == (None, [], [])
    assert any("--masks" in text for text in record["findings"])
    assert any("no labels" in text for text in record["findings"])


def test_a_column_is_read_as_values_or_quarters_or_left_out():
    assert read_column(["2", "10", "2.0", "n/a"]).values == ["2", "10", "(blank)"]
    assert read_column(list(map(str, range(12)))).values[:2] == ["0 to 2", "3 to 5"]
    assert list(read_column(["+", "-", ""]).variables()) == ["-"]
    assert read_column([f"note {n}" for n in range(40)]) is None


def test_tracking_is_judged_within_classes_and_holds_its_level():
    random, classes = np.random.default_rng(0), np.arange(40) % 2
    amounts = random.exponential(size=40) * (random.random(40) < 0.3) + 5 * classes
    noisy = amounts + random.normal(0, 0.1, 40)
    assert tracking_test(amounts, noisy, 0 * classes)[0] == pytest.approx(
        spearmanr(amounts, noisy)[0]
    )
    assert tracking_test(amounts, noisy, classes)[1] < 0.001
    confounded = (random.random(40) + 5 * classes for _ in range(200))
    chances = np.array([tracking_test(amounts, column, classes)[1] for column in confounded])
    assert 0.01 < (chances < 0.05).mean() < 0.09
