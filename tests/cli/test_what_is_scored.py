"""Which images a user's scores rest on, and whose answers they are set against."""

import json
import re
import shlex
import shutil

import numpy as np
import pytest
from support import own_model

import explorer
from explorer.arrays import softmax
from explorer.data.datasets.sample import CLASSES
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace


@pytest.fixture
def build(run, pictures, tiny_weights, tmp_path):
    def build(*arguments, data=pictures, status=0):
        given = ("--data", data, *own_model(tiny_weights, CLASSES), "--methods", "ice")
        return run("build", tmp_path / "own", *given, *arguments, status=status).err

    return build


def test_every_held_out_image_is_scored_and_none_advises_k(build, run, pictures, tmp_path):
    for path in sorted((pictures / "boat").iterdir())[5:]:
        path.unlink()
    build()
    report = json.loads(run("benchmark", tmp_path / "own", "--methods", "ice", "--json").out)
    errors = explorer.open_workspace(tmp_path / "own").errors("ice")
    assert report["evaluation_images"] == len(errors) == 1 + 3 + 3
    assert report["rows"][0]["mae"] == pytest.approx(errors.groupby("class")["mae"].mean().mean())

    workspace = Workspace(tmp_path / "own")
    advising = workspace.images.advising
    assert not {*advising} & {*workspace.images.held_out, *workspace.images.having("train")}
    pooled, bank = workspace.embeddings.pooled(advising), workspace.banks.get(BankSpec(ICE))
    gaps = np.abs(
        bank.surrogate_logits(pooled, workspace.head.bias) - workspace.head.logits(pooled)
    )
    stored = workspace.scores.by_image(BankSpec(ICE), advising)["mae"]
    np.testing.assert_allclose(stored, gaps.mean(axis=1), rtol=1e-4)


def test_answers_are_the_whole_models_unless_asked_otherwise(build, run, tiny, pictures, tmp_path):
    shutil.rmtree(pictures / "bus")
    shutil.copytree(tiny.photos.root / "car", pictures / "bus")
    build()
    own = explorer.open_workspace(tmp_path / "own")
    images = own.images()
    whole = softmax(tiny.head.logits(own.embeddings("all")))
    assert list(images["prediction"]) == [CLASSES[c] for c in whole.argmax(axis=1)]
    np.testing.assert_allclose(images["confidence"], whole.max(axis=1), atol=1e-4)
    held_out = images[images["split"] == "held-out"]
    assert len(held_out) == len(own.embeddings("held-out")) == images["scored"].sum()
    assert own.accuracy == pytest.approx((held_out["prediction"] == held_out["class"]).mean())

    car = images["image"][images["prediction"] == "car"].iloc[0]
    explained = json.loads(run("explain", own, car, "--json").out)
    assert explained["prediction"] == own.explain(car).prediction == "car"
    assert "SURF covers the 3" in explained["note"]
    for form in ("--json", "--csv", "--latex", "--intervals"):
        printed = run("benchmark", own, "--methods", "ice", form).out
        assert "SURF covers the 3" in " ".join(printed.split())

    build("--only-classes")
    assert "car" not in set(explorer.open_workspace(own.folder).images()["prediction"])


def test_copies_of_training_photos_are_not_scored(build, pictures, tmp_path):
    root = tmp_path / "split"
    shutil.copytree(pictures, root / "train")
    shutil.copytree(pictures, root / "test")
    assert "Every held-out image" in build(data=root, status=2)
    for path in root.glob("train/*/image_000[12].png"):
        path.unlink()
    said = build(data=root)
    assert "being copies of training images: 39 of 45" in said
    assert "may have been trained on them" not in said
    scored = explorer.open_workspace(tmp_path / "own").errors("ice")["image"]
    assert {name[-8:] for name in scored} == {"0001.png", "0002.png"}


def test_a_split_made_here_cannot_vouch_for_their_own_head(build):
    assert "may have been trained on them" in build()
    assert "may have been trained on them" not in build("--head", "new")


def test_a_file_is_refused_with_preprocessings_that_can_be_pasted(
    run, pictures, tiny_weights, tmp_path
):
    given = ("--data", pictures, *own_model(tiny_weights, CLASSES)[:-2], "--methods", "bias-only")
    said = run("build", tmp_path / "own", *given, "--size", 224, "--mean", 0, status=2).err
    offers = re.findall(r"^  (--.*)$", said, re.MULTILINE)
    assert len(offers) == 4
    said = run("build", tmp_path / "own", *given, *shlex.split(offers[0], comments=True)).err
    assert re.search(r"Preprocessing: .*256.*bilinear.*224.*mean 0.485", said)


def test_only_build_changes_what_a_workspace_is_of(build, run, tiny, pictures, tmp_path):
    build("--head", "new")
    before = Workspace(tmp_path / "own")
    assert "changed" not in run("benchmark", before, "--methods", "ice").err
    shutil.copy(tiny.photos.root / "car/image_0001.png", pictures / "bus/added.png")
    assert "Images added: bus/added.png" in run("benchmark", before, "--methods", "ice").err
    assert Workspace(before.folder).key == before.key
    run("build", before, "--methods", "bias-only")
    assert "bus/added.png" in Workspace(before.folder).images.names


def test_a_path_that_the_system_refuses_is_one_sentence(run, tiny, tmp_path):
    assert "Error: Cannot" in run("site", tiny, "--out", tmp_path / ("x" * 300), status=2).err
    assert "Error: " in run("benchmark", "~Downloads", status=2).err
