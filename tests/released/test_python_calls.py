"""Every call, argument and attribute of the released Python API."""

import numpy as np
import pytest
from PIL import Image
from released import replaying
from released.comparing import assert_holds
from released.replaying import BOAT, CLASSES, LATEST, LIVE_CLASSES, means, only

import explorer


def test_the_six_names_are_exported():
    names = {"Concepts", "UserError", "build_workspace", "open_workspace", "register_method"}
    assert {*names, "surf_score"} <= set(explorer.__all__)
    assert isinstance(explorer.__version__, str)


def test_plain_arrays_score_the_same(expected):
    assert_holds(replaying.plain_scores(), expected["surf_score"])
    weight = np.eye(3)
    scores = explorer.surf_score(weight, weight, np.zeros(3), weight[:, None], np.ones((3, 1)))
    assert scores["mae"].mean == 0


def test_an_opened_workspace_has_its_attributes_and_scores(stored):
    sample = explorer.open_workspace(folder=stored / "sample")
    assert (sample.folder, sample.classes) == (stored / "sample", CLASSES)
    assert 0 < sample.accuracy <= 1
    for scores in (sample.score(), sample.score(method="ice", k=3), sample.score("svd", 3)):
        assert means(scores).keys() == {"mae", "emd", "top1", "rank_corr"}
    own = explorer.open_workspace(str(stored / "own"))
    assert "nothing was trained" in own.note
    assert list(own.skipped) == ["bus/torn.jpg"]
    with pytest.raises(explorer.UserError):
        sample.score("no-such-method")


@only(LATEST)
def test_tables_arrays_and_figures_have_their_names(stored):
    sample = explorer.open_workspace(stored / "sample")
    assert {*sample.images()} >= {"image", "split", "class", "prediction", "confidence"}
    assert {*sample.errors(method="ice", k=3)} >= {"image", "mae", "emd", "top1", "rank_corr"}
    assert {*sample.concepts(method="ice", k=3)} >= {"id", "vector", "name", "patches"}
    cells = sample.embeddings(split="held-out", cells=True)
    assert sample.head_weight.shape == (len(sample.head_bias), cells.shape[-1])
    asked = {"methods": ["ice", "svd"], "k": 3, "seeds": 1, "against": "ice"}
    assert "provenance" in sample.benchmark(**asked, layer=None).attrs
    assert "tabular" in sample.latex(**asked, columns=["emd"], intervals=False)
    sample.chart(**asked, kind="scores", metric="emd").save(stored / "scores.svg")
    assert sample.explain(BOAT, versus="bus").contrast
    edited = sample.remove_concepts(ids=["boat:1"], folder=stored / "less", method="ice", k=3)
    assert (edited.head_weight != sample.head_weight).any()
    sample.forget(method="mine")
    with pytest.raises(explorer.UserError):
        sample.score("mine")


@only(LATEST)
def test_a_name_a_file_and_a_pillow_image_are_explained(stored):
    sample, file = explorer.open_workspace(stored / "sample"), stored / "sample/photos" / BOAT
    with Image.open(file) as photo:
        results = [
            sample.explain(image=image, method="ice", k=3, classes=["boat", "bus"])
            for image in (BOAT, file, str(file), photo)
        ]
    for result in results:
        np.testing.assert_allclose(result.model_logits, results[0].model_logits, atol=1e-3)
        assert result.prediction == result.classes[result.model_logits.argmax()]
        total = result.contributions["bus"].sum() + result.biases["bus"]
        assert total == pytest.approx(result.surrogate_logits[CLASSES.index("bus")], abs=1e-5)
        assert len(result.concepts["bus"]) == len(result.heatmaps["bus"])
        assert result.errors.keys() >= {"mae", "emd"}
    assert "keel" in result._repr_html_()
    result.save(path=stored / "card.png")
    assert (stored / "card.png").read_bytes().startswith(b"\x89PNG")
    assert len(sample.explain(BOAT).contributions) == 2
    assert explorer.open_workspace(stored / "regression").explain(BOAT, "ice").prediction is None


def test_a_live_module_is_recognised_in_a_later_session(stored):
    live = explorer.open_workspace(stored / "live", model=replaying.live_module())
    assert live.explain(stored / "wide.jpg", "ice").prediction in LIVE_CLASSES
    again = explorer.build_workspace(
        stored / "live",
        stored / "pictures",
        replaying.live_module(),
        class_names=LIVE_CLASSES,
        size=64,
        # The changelog's upgrade step.
        resize=int(64 / 0.95),
        interpolation="bicubic",
        mean=(0.485, 0.456, 0.406),
        std=(0.229, 0.224, 0.225),
    )
    np.testing.assert_array_equal(again.head_weight, live.head_weight)


def test_concepts_are_imported_from_a_file_or_a_dictionary(stored):
    sample, file = explorer.open_workspace(stored / "sample"), stored / "exported.npz"
    sample.import_concepts("from-file", file)
    with np.load(file) as arrays:
        plain = {key: arrays[key] for key in ("concept_vectors", "importances")}
    sample.import_concepts(name="from-arrays", concepts=plain, projection="nnls")
    for name in ("from-file", "from-arrays"):
        assert_holds(means(sample.score(name)), means(sample.score("ice", 3)))


@only(LATEST)
def test_a_registered_method_gets_the_same_data(stored):
    def find(data, k):
        assert data.embeddings.shape == (len(data.cells), len(data.weight))
        assert isinstance(data.bias, float)
        found = replaying.principal_directions(data, k)
        return explorer.Concepts(
            vectors=found.vectors, importances=found.importances, projection="linear", ridge=0
        )

    explorer.register_method(name="pinned-svd", find_concepts=find)
    sample = explorer.open_workspace(stored / "sample")
    assert sample.score("pinned-svd", k=3)["mae"] == pytest.approx(
        sample.score("svd", 3)["mae"], 1e-3
    )


@only(LATEST)
def test_workspaces_are_built_with_every_released_keyword(stored):
    names = ["helicopter", "boat", "bus"]
    live = explorer.build_workspace(
        stored / "first",
        stored / "pictures",
        replaying.live_module(),
        class_names=names,
        resize=64,
        mean=0,
        std=1,
    )
    assert sorted(live.classes) == sorted(names)
    built = explorer.build_workspace(
        folder=stored / "second",
        data=stored / "sample/photos/parts.csv",
        model=stored / "mine.safetensors",
        sample=False,
        architecture="tiny",
        class_names=CLASSES,
        preprocessing="architecture",
        size=64,
        mean=(0.5, 0.5, 0.5),
        std=(0.2, 0.2, 0.2),
        task="attributes",
        columns=["wheels", "wings"],
        methods=["ice"],
        k=2,
        retrain=True,
    )
    assert built.classes == ["wheels", "wings"]
    assert built.score("ice", 2).keys() >= {"mae", "agreement"}
