"""Building from a user's images, model and concepts."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import own_model

from explorer.data.datasets.sample import CLASSES
from explorer.workspace.model import Model
from explorer.workspace.workspace import Workspace


@pytest.fixture
def build(run, pictures, tiny_weights, tmp_path):
    def build(*arguments, names=CLASSES, data=pictures, status=0):
        model = own_model(tiny_weights, names)
        return run("build", tmp_path / "own", "--data", data, *model, *arguments, status=status).err

    return build


@pytest.fixture
def embedded(monkeypatch):
    """How many images each call has put through a network."""
    counts, embed = [], Model.embed

    def counting(self, pixels):
        counts.append(len(pixels := list(pixels)))
        return embed(self, pixels)

    monkeypatch.setattr(Model, "embed", counting)
    return counts


def test_a_head_that_has_these_classes_is_explained_as_it_is(build, run, tiny, tmp_path):
    said = build(names=[name.upper() for name in CLASSES])
    assert "explained as it is" in said
    assert "Of its 6 outputs, SURF covers the 3 that have images" in said
    image = tiny.photos.root / "car/image_0001.png"
    own, whole = (
        json.loads(run("explain", w, image, "--json").out) for w in (tmp_path / "own", tiny)
    )
    assert own["classes"] == ["boat", "bus", "helicopter"]
    np.testing.assert_allclose(
        own["model_logits"], np.take(whole["model_logits"], [1, 2, 4]), atol=1e-4
    )


def test_other_classes_get_a_new_head_even_with_three_images(build, run, pictures, tmp_path):
    shutil.rmtree(pictures / "bus")
    for path in sorted((pictures / "boat").iterdir())[3:]:
        path.unlink()
    (pictures / "boat").rename(pictures / "bâteau")
    refusal = build(status=2)
    assert "no output named 'bâteau'" in refusal
    assert "add --head new" in refusal
    assert "a new head was trained" in build("--head", "new", "--methods", "ice,cdisco,mcd")
    report = json.loads(run("benchmark", tmp_path / "own", "--json").out)
    assert report["evaluation_images"] == 1 + 3
    assert next(row["mae"] for row in report["rows"] if row["method"] == "perfect") < 1e-4


def test_unlabelled_photos_are_grouped_by_the_models_predictions(build, run, pictures, tmp_path):
    for path in list(pictures.glob("*/*")):
        path.rename(pictures / f"{path.parent.name}-{path.name}")
    assert "have no labels" in build("--labels", "none")
    workspace = Workspace(tmp_path / "own")
    assert (workspace.predictions.classes == workspace.images.labels).all()
    assert json.loads(run("benchmark", workspace, "--json").out)["accuracy"] is None


def test_only_what_changed_is_embedded_again(build, run, pictures, tiny, embedded, tmp_path):
    build()
    folder = tmp_path / "own"
    key = Workspace(folder).key
    embedded.clear()
    (pictures / "bus/image_0001.png").rename(pictures / "bus/renamed.png")
    (pictures / "bus/broken.jpg").write_bytes((pictures / "bus/renamed.png").read_bytes()[:999])
    assert "Skipped bus/broken.jpg: broken.jpg is damaged" in run("build", folder).err
    assert (sum(embedded), Workspace(folder).key) == (0, key)
    assert "bus/renamed.png" in Workspace(folder).images.names

    (pictures / "bus/image_0002.png").rename(pictures / "boat/moved.png")
    shutil.copy(tiny.photos.root / "car/image_0001.png", pictures / "bus/added.png")
    Image.new("RGB", (40, 900), "red").save(pictures / "boat/image_0003.png")
    run("build", folder)
    workspace = Workspace(folder)
    assert (sum(embedded), len(workspace.images.names)) == (2, 46)
    everything = np.arange(46)
    afresh = workspace.model.embedder().embed(workspace.photos.pixels(everything))["pooled"]
    np.testing.assert_allclose(workspace.embeddings.pooled(everything), afresh, atol=1e-4)

    embedded.clear()
    moved = pictures.rename(tmp_path / "elsewhere")
    assert "point to them with --data" in run("benchmark", folder, status=2).err
    run("build", folder, "--data", moved)
    assert (sum(embedded), Workspace(folder).key) == (0, workspace.key)


def test_mistakes_about_the_model_are_named(build, run, pictures, tmp_path):
    assert "6 outputs but 2 class names" in build(names=["a", "b"], status=2)
    other = ("--data", pictures, "--model")
    assert "try 'resnet18'" in run("build", tmp_path / "own", *other, "resnet1B8", status=2).err
    build()
    assert "--retrain" in run("build", tmp_path / "own", *other, "tiny", status=2).err


@pytest.mark.parametrize(
    ("table", "task", "metrics"),
    [("parts.csv", "attributes", {"mae", "agreement"}), ("windows.csv", "regression", {"mae"})],
)
def test_the_other_two_tasks_have_no_softmax(
    build, run, built_tiny, tmp_path, table, task, metrics
):
    build("--task", task, "--methods", "ice,sae,exact", data=built_tiny / "photos" / table)
    folder = tmp_path / "own"
    rows = {r["method"]: r for r in json.loads(run("benchmark", folder, "--json").out)["rows"]}
    assert rows["ice"].keys() & {"mae", "emd", "top1", "rank_corr", "agreement"} == metrics
    assert rows["perfect"]["mae"] < 1e-4 < rows["bias-only"]["mae"]
    assert rows["exact"]["mae"] < 1e-3
    assert rows["perfect"].get("agreement", 100) == 100
    run("export", folder, "--method", "ice", "--split", "evaluation", "--out", tmp_path / "ice.npz")
    arrays = np.load(tmp_path / "ice.npz")
    model, surrogate = arrays["model_logits"], arrays["surrogate_logits"]
    assert rows["ice"]["mae"] == pytest.approx(np.abs(model - surrogate).mean())
    if task == "attributes":
        assert rows["ice"]["agreement"] == pytest.approx(100 * (model * surrogate > 0).mean())
    assert ("%" in run("explain", folder, "bus/image_0001.png").out) == (task == "attributes")
    refused = "cdisco-released" if task == "attributes" else "cshap"
    assert "needs classes" in run("build", folder, "--methods", refused, status=2).err


def test_the_manuals_clusters_are_exported_fitted_and_imported(run, tiny, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/reference/own-concepts.md").read_text("utf-8")
    (recipe,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    run("export", tiny, "--method", "ice", "--out", "train.npz")
    exec(recipe, {})
    printed = run("import", tiny, "mine.npz", "--name", "mine", "--projection", "nnls", "--json")
    mine, bias_only = json.loads(printed.out)["rows"]
    assert (mine["method"], mine["k"]) == ("mine", 20)
    assert mine["mae"] < bias_only["mae"]


@pytest.mark.parametrize("method", ["craft", "cdisco", "sae", "exact"])
def test_an_exported_bank_imports_with_the_same_score(run, tiny, tmp_path, method):
    file = tmp_path / "bank.npz"
    run("export", tiny, "--method", method, "--out", file)
    arrays = dict(np.load(file))
    for key in ["classes", "importances"] + ["concept_vectors"] * (method != "sae"):
        arrays[key] = arrays[key][::-1]
    np.savez(file, **arrays)
    (imported, _) = json.loads(run("import", tiny, file, "--json").out)["rows"]
    (original,) = json.loads(run("benchmark", tiny, "--methods", method, "--json").out)["rows"]
    for key in ("k", "mae", "emd", "top1", "rank_corr"):
        assert imported[key] == pytest.approx(original[key], rel=1e-9)
    assert "my-bank" in run("benchmark", tiny).out
    run(
        "explain", tiny, "bus/image_0001.png", "--method", "my-bank", "--out", tmp_path / "card.png"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"concept_vectors": np.ones((6, 128, 2))}, "expected C=6 × K × D=128 or M × D=128"),
        ({"importances": np.ones((2, 6))}, "has shape (2, 6); expected C=6 × K=2"),
        ({"importances": np.full((6, 2), np.nan)}, "not finite"),
        ({"importances": np.array([{}])}, "without Python objects"),
        ({"projection": "cosine"}, "choose linear, nnls"),
        ({"classes": list("abcdef")}, "must name 'airplane'"),
    ],
)
def test_unusable_concepts_are_refused_and_leave_nothing(run, tiny, tmp_path, change, message):
    sound = {"concept_vectors": np.ones((6, 2, 128)), "importances": np.ones((6, 2))}
    np.savez(tmp_path / "bank.npz", **sound | {"projection": "linear"} | change)
    assert message in run("import", tiny, tmp_path / "bank.npz", status=2).err
    assert tiny.store.names("methods/*") == []
