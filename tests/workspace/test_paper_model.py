"""Caltech-101's second workspace, whose model follows the paper's recipe."""

from dataclasses import replace

import numpy as np
import pytest

from explorer.errors import Unavailable, UserError
from explorer.measures.surf import METRICS
from explorer.methods.registry import MCD
from explorer.methods.spec import BankSpec
from explorer.models.choice import ModelChoice
from explorer.models.recipe import PAPER, PAPER_MODEL, RESNET50
from explorer.setup import opening
from explorer.setup.creating import PAPER_SETTINGS
from explorer.setup.opening import open_workspace
from explorer.setup.paper_table import SCORED_KS
from explorer.setup.request import Request
from explorer.setup.shipping import (
    SHIPPED,
    SHIPPED_MODELS,
    copy_shipped_results,
    ship,
    shipped_names,
    start_from_shipped,
)
from explorer.storage.store import Store
from explorer.workspace.manifest import Manifest
from explorer.workspace.trained_weights import weights_name
from explorer.workspace.workspace import Workspace

CHOICE = ModelChoice(spec=PAPER_MODEL)
ASSETS = SHIPPED_MODELS[PAPER_MODEL]


@pytest.fixture
def second(photos, tmp_path):
    request = Request(folder=tmp_path / "second", caltech101=photos, model=CHOICE)
    return open_workspace(request).workspace


def test_what_is_shipped_is_what_the_code_asks_for(tmp_path):
    start_from_shipped(Store(tmp_path), tmp_path, PAPER_MODEL)
    copy_shipped_results(Store(tmp_path))
    shipped = Workspace(tmp_path)
    assert ASSETS.names("*/**/*.safetensors") == sorted(shipped_names(shipped))
    assert (shipped.manifest.model.recipe, shipped.manifest.settings) == (PAPER, PAPER_SETTINGS)
    assert shipped.images == Workspace(SHIPPED.root).images
    trained_on = shipped.images.first_of_each_class(PAPER.images_per_class, "validation", "train")
    assert len(trained_on) == 6941
    assert not np.isin(trained_on, shipped.images.held_out).any()
    for method, ks in SCORED_KS.items():
        assert shipped.scores.scored_ks(BankSpec(method)) == list(ks)


def test_shipping_it_again_gives_the_assets(tmp_path):
    source, again = Store(tmp_path / "source"), Store(tmp_path / "again")
    start_from_shipped(source, tmp_path, PAPER_MODEL)
    copy_shipped_results(source)
    ship(Workspace(source.root), again)
    files = ASSETS.names("**/*.*")
    assert again.names("**/*.*") == files
    assert Manifest.read(again) == Manifest.read(ASSETS)
    assert "images.json" not in files


def test_the_shipped_logits_and_scores_are_recomputed_from_the_photos(second):
    places = np.arange(0, len(second.images.held_out), 90)
    views = second.photos.pixels(second.images.held_out[places])
    pooled = second.model.embedder().embed(views)["pooled"]
    logits = second.head.logits(pooled)
    np.testing.assert_allclose(logits, second.predictions.held_out_logits[places], atol=0.01)
    for spec in map(BankSpec, second.starting_methods):
        surrogate = second.banks.get(spec).surrogate_logits(pooled, second.head.bias)
        shipped = second.scores.by_image(spec).emd[places]
        np.testing.assert_allclose(METRICS["emd"](logits, surrogate), shipped, atol=5e-3)


def test_a_new_one_opens_with_nothing_to_fit(second):
    specs = [BankSpec(method) for method in second.starting_methods]
    assert [t.name for s in specs for t in (*second.banks.plan(s), *second.scores.plan(s))] == []


def test_it_has_a_folder_of_its_own_and_takes_over_no_other(second, caltech, tiny):
    assert Request(model=CHOICE).location.name == "caltech101-paper-recipe"
    assert Request().location.name == "caltech101"
    assert open_workspace(Request(folder=second.folder)).workspace.key == second.key
    for other, model in ((caltech, CHOICE), (tiny, CHOICE), (second, ModelChoice(spec=RESNET50))):
        with pytest.raises(UserError, match="choose another folder"):
            open_workspace(Request(folder=other.folder, model=model))
        assert Workspace(other.folder).manifest == other.manifest


def test_damaged_weights_are_put_back_without_training(second):
    path = second.folder / weights_name(second.manifest.model.key)
    sound = path.read_bytes()
    path.write_bytes(sound[:-1000] + bytes(1000))
    open_workspace(Request(folder=second.folder))
    assert path.read_bytes() == sound


@pytest.mark.parametrize(
    "change", [{"sample": True}, {"head": "new"}, {"model": replace(CHOICE, finetune=True)}]
)
def test_it_is_not_put_to_other_images_or_changed(change):
    with pytest.raises(UserError, match="finished model of Caltech-101"):
        Request(**{"model": CHOICE} | change)


def test_the_sample_never_stands_in_for_it(monkeypatch, tmp_path):
    def offline(folder):
        raise Unavailable("No connection.")

    monkeypatch.setattr(opening.caltech101, "download", offline)
    with pytest.raises(Unavailable, match="No connection"):
        open_workspace(Request(folder=tmp_path / "second", model=CHOICE))


def test_mcd_takes_as_many_cells_as_the_settings_allow(tiny):
    settings = replace(tiny.manifest.settings, sampled_cells=40)
    replace(tiny.manifest, settings=settings).write(tiny.store)
    fewer = Workspace(tiny.folder)
    assert fewer.key != tiny.key
    # A quarter are dropped as outliers.
    assert len(fewer.banks.prepared(BankSpec(MCD), 0).arrays()["inliers"]) == 30


def test_more_segmented_images_reuse_the_shipped_regions(second, caltech):
    first, more = second.segments.tasks_of(0)
    assert (first.name, first.done) == (caltech.segments.task(0).name, True)
    assert more.name != first.name
