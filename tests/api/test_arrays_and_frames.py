import tracemalloc

import numpy as np
import pytest
import torch
from PIL import Image

import explorer
from explorer.arrays import softmax
from explorer.cards.explained_image import ExplainedImage
from explorer.measures import surf
from explorer.methods.spec import BankSpec

BOAT = "boat/image_0001.png"


def test_embeddings_come_in_the_order_of_the_images(opened):
    images = opened.images()
    assert list(images) == ["image", "split", "scored", "class", "prediction", "confidence"]
    assert (images["class"] == images.image.str.partition("/")[0]).all()
    for split in ("train", "held-out"):
        rows, embeddings = images[images.split == split], opened.embeddings(split)
        logits = embeddings @ opened.head_weight.T + opened.head_bias
        assert list(rows.prediction) == [opened.classes[c] for c in logits.argmax(axis=1)]
        np.testing.assert_allclose(rows.confidence, softmax(logits).max(axis=1), atol=1e-4)
        cells = opened.embeddings(split, cells=True)
        np.testing.assert_allclose(cells.mean(axis=(1, 2)), embeddings, atol=5e-3)
    assert len(opened.embeddings("all")) == len(images)
    assert opened.embeddings("test").shape == (0, opened.head_weight.shape[1])


def test_reading_embeddings_takes_little_more_than_their_size(opened):
    opened.embeddings("all", cells=True)
    tracemalloc.start()
    cells = opened.embeddings("all", cells=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.35 * cells.nbytes


def test_the_concepts_and_errors_are_enough_to_recompute_the_score(opened, tiny):
    concepts, errors = opened.concepts("ice"), opened.errors("ice")
    assert len(concepts) == 30
    vectors = np.stack(concepts.vector).reshape(6, 5, -1)
    scores = explorer.surf_score(
        opened.embeddings("evaluation"),
        opened.head_weight,
        opened.head_bias,
        vectors,
        concepts.importance.to_numpy().reshape(6, 5),
        projection="nnls",
    )
    for name, estimate in opened.score("ice").items():
        assert errors[name].mean() == pytest.approx(estimate.mean, abs=1e-5)
        assert scores[name].mean == pytest.approx(estimate.mean, abs=1e-4)
    splits = opened.images().set_index("image").split
    assert {splits[patch["image"]] for each in concepts.patches for patch in each} == {"train"}
    first = opened.explain(errors.image[0], "ice")
    assert first.errors["emd"] == pytest.approx(errors.emd[0], abs=1e-5)


@pytest.mark.parametrize("method", ["ice", "pursuit"])
def test_a_batch_gives_what_each_image_gives_alone(opened, tiny, method):
    names = list(opened.images().image[::11])
    results = opened.explain(names, method)
    assert [result.image for result in results] == names
    for result in results:
        embedding = tiny.embeddings.of_image(tiny.images.index[result.image])
        alone = ExplainedImage(tiny, embedding, BankSpec(tiny.method(method)))
        assert result.errors["mae"] == pytest.approx(
            surf.mae(alone.model_logits, alone.surrogate_logits), abs=1e-5
        )
        explanation = alone.explanation(alone.ranking[0])
        assert list(result.concepts[result.prediction]) == list(explanation.concepts)
        np.testing.assert_allclose(
            result.contributions[result.prediction], explanation.contributions, atol=1e-5
        )
        np.testing.assert_array_equal(result.heatmaps[result.prediction], explanation.heatmaps)
    assert opened.explain([], method) == []


def test_paths_arrays_and_tensors_are_the_same_image(opened, tiny):
    path = tiny.photos.root / BOAT
    pixels = np.array(Image.open(path).convert("RGB"))
    tensor = torch.from_numpy(pixels).permute(2, 0, 1) / 255
    results = opened.explain([BOAT, path, pixels, pixels / 255, tensor], "ice")
    results += opened.explain(torch.stack([tensor, tensor]), "ice")
    results += [opened.explain(pixels[None], "ice")[0], opened.explain(tensor, "ice")]
    assert len(results) == 9
    for result in results:
        np.testing.assert_allclose(result.model_logits, results[0].model_logits, atol=1e-3)


def test_a_contrast_adds_up_to_the_models_margin(opened):
    result = opened.explain(BOAT, classes="boat", versus="bus")
    contrast, (boat, bus) = result.contrast, result.model_logits[[1, 2]]
    total = sum(contrast["contributions"]) + contrast["bias"] + contrast["unexplained"]
    assert total == pytest.approx(boat - bus, abs=1e-4)
    assert "Boat rather than Bus" in result._repr_html_()


def test_a_files_name_chooses_its_format(opened, run, tmp_path):
    result = opened.explain(BOAT, "ice")
    for name, start in (("card.pdf", b"%PDF"), ("card.SVG", b"<?xml")):
        result.save(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    assert b"/MediaBox [ 0 0 234 " in (tmp_path / "card.pdf").read_bytes()
    files = ("--out", tmp_path / "cli.pdf", "--plot", tmp_path / "logits.svg")
    run("explain", opened, BOAT, "--method", "ice", *files)
    assert (tmp_path / "cli.pdf").read_bytes() == (tmp_path / "card.pdf").read_bytes()
    assert (tmp_path / "logits.svg").read_text("utf-8") == result.chart()._repr_svg_()


def test_an_export_for_fitting_holds_no_held_out_image(opened, run, tmp_path):
    images, out = opened.images(), tmp_path / "bank.npz"
    scored = ("--split", "evaluation", "--out", out)
    assert "fit nothing on them" in run("export", opened, "--method", "ice", *scored).err
    run("export", opened, "--method", "bias-only", "--out", out)
    with np.load(out) as arrays:
        assert list(arrays["images"]) == list(images.image[images.split == "train"])
        np.testing.assert_array_equal(arrays["embeddings"], opened.embeddings())


def test_a_fixed_bank_says_that_it_keeps_its_own_k(opened, run, tmp_path, recwarn):
    run("export", opened, "--method", "pursuit", "--k", 3, "--out", tmp_path / "bank.npz")
    opened.import_concepts("mine", tmp_path / "bank.npz")
    assert opened.score("mine") == opened.score("mine", 3) == opened.score("pursuit", 3)
    assert not recwarn.list
    with pytest.warns(UserWarning, match="exists only at K = 3"):
        opened.score("mine", 5)
    assert "only at K = 3" in run("explain", opened, BOAT, "--method", "mine", "--k", 7).err
    assert "only at K = 3" in run("benchmark", opened, "--methods", "mine", "--k", 7).err


def test_every_mistake_is_a_user_error(opened, tmp_path):
    mistakes = {
        "give one K here": lambda: opened.score(k=[1, 2]),
        "one whole number": lambda: opened.score("ice", 2.5),
        "as a string": lambda: opened.score(["ice"]),
        "Cannot explain 3": lambda: opened.explain(3),
        "Cannot explain None": lambda: opened.explain([BOAT, None]),
        "has shape": lambda: opened.explain(np.zeros((5, 6, 7))),
        "before any normalisation": lambda: opened.explain(-torch.ones(3, 8, 8)),
        "One of classes": lambda: opened.explain(BOAT, classes=[1]),
        "shared dictionary": lambda: opened.explain(BOAT, "ice", versus="bus"),
        "no split 'tests'": lambda: opened.embeddings("tests"),
        "end its name in": lambda: opened.explain(BOAT).save(tmp_path / "card.jpg"),
        "Cannot write": lambda: opened.explain(BOAT).save(tmp_path / "absent" / "card.svg"),
        "from 1 to 20": lambda: opened.benchmark("ice", seeds=0),
        "methods is empty": lambda: opened.benchmark([]),
        "One of k": lambda: opened.benchmark("ice", ["5"]),
        "no metric 'emdd'": lambda: opened.latex("ice", columns="emdd"),
        "no chart 'pie'": lambda: opened.chart("ice", kind="pie"),
        "one method at one K": lambda: opened.chart(["ice", "craft"], kind="classes"),
        "give a path": lambda: opened.import_concepts("mine", 3),
        "rows of one length": lambda: opened.import_concepts("a", {"importances": [[1], [1, 2]]}),
    }
    for cause, mistake in mistakes.items():
        with pytest.raises(explorer.UserError, match=cause):
            mistake()
