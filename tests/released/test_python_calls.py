"""Every call, argument and attribute of the released Python API."""

import numpy as np
import pytest
from PIL import Image
from released import replaying
from released.comparing import EMBEDDED, assert_holds
from released.replaying import CLASSES, estimates, result_values

import explorer

BOAT = "boat/image_0001.png"


def test_the_six_names_are_exported():
    names = {"Concepts", "UserError", "build_workspace", "open_workspace", "register_method"}
    assert {*names, "surf_score"} <= set(explorer.__all__)
    assert isinstance(explorer.__version__, str)


def test_plain_arrays_score_the_same(expected):
    assert_holds(replaying.plain_scores(), expected["python"]["surf_score"])
    weight = np.eye(3)
    scores = explorer.surf_score(weight, weight, np.zeros(3), weight[:, None], np.ones((3, 1)))
    assert scores["mae"].mean == 0


def test_an_opened_workspace_has_its_attributes_and_scores(untouched, expected):
    sample, released = explorer.open_workspace(folder=untouched / "sample"), expected["python"]
    assert (sample.folder, sample.classes) == (untouched / "sample", CLASSES)
    assert sample.accuracy == pytest.approx(released["accuracy"])
    assert_holds(estimates(sample.score(method="ice", k=3)), released["score"])
    assert_holds(estimates(sample.score("svd", 3)), released["svd"])
    assert sample.score().keys() >= released["score"].keys()
    own = explorer.open_workspace(str(untouched / "own"))
    assert "nothing was trained" in own.note
    assert list(own.skipped) == ["bus/torn.jpg"]
    with pytest.raises(explorer.UserError):
        sample.score("no-such-method")


def test_a_name_a_file_and_a_pillow_image_are_explained(untouched, expected):
    sample, file = explorer.open_workspace(untouched / "sample"), untouched / "sample/photos" / BOAT
    with Image.open(file) as photo:
        for image in (BOAT, file, str(file), photo):
            result = sample.explain(image=image, method="ice", k=3, classes=["boat", "bus"])
            assert_holds(result_values(result), expected["python"]["explain"], EMBEDDED)
    assert "keel" in result._repr_html_()
    result.save(path=untouched / "card.png")
    assert (untouched / "card.png").read_bytes().startswith(b"\x89PNG")
    assert len(sample.explain(BOAT).contributions) == 2
    assert explorer.open_workspace(untouched / "regression").explain(BOAT, "ice").prediction is None


def test_a_live_module_is_recognised_in_a_later_session(untouched, expected):
    live = explorer.open_workspace(untouched / "live", model=replaying.live_module())
    result = live.explain(untouched / "wide.jpg", "ice")
    assert_holds(result_values(result), expected["python"]["live"], EMBEDDED)


def test_concepts_are_imported_from_a_file_or_a_dictionary(untouched, expected):
    sample, file = explorer.open_workspace(untouched / "sample"), untouched / "exported.npz"
    sample.import_concepts("from-file", file)
    with np.load(file) as arrays:
        plain = {key: arrays[key] for key in ("concept_vectors", "importances")}
    sample.import_concepts(name="from-arrays", concepts=plain, projection="nnls")
    for name in ("from-file", "from-arrays"):
        assert_holds(estimates(sample.score(name)), expected["python"]["score"])


def test_a_registered_method_gets_the_same_data(stored, expected):
    def find(data, k):
        assert data.embeddings.shape == (len(data.cells), len(data.weight))
        assert isinstance(data.bias, float)
        found = replaying.principal_directions(data, k)
        return explorer.Concepts(
            vectors=found.vectors, importances=found.importances, projection="linear", ridge=0
        )

    explorer.register_method(name="pinned-svd", find_concepts=find)
    scores = explorer.open_workspace(stored / "sample").score("pinned-svd", k=3)
    assert_holds(estimates(scores), expected["python"]["svd"], EMBEDDED)


def test_workspaces_are_built_with_every_released_keyword(stored):
    names = ["helicopter", "boat", "bus"]
    live = explorer.build_workspace(
        stored / "first", stored / "pictures", replaying.live_module(), class_names=names
    )
    assert sorted(live.classes) == sorted(names)
    built = explorer.build_workspace(
        folder=stored / "second",
        data=stored / "sample/photos/parts.csv",
        model=stored / "mine.safetensors",
        sample=False,
        architecture="tiny",
        class_names=CLASSES,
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
