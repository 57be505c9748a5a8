"""The precomputed Caltech-101 workspace in assets/."""

from importlib.util import find_spec

import numpy as np
import pytest
from support import require

from explorer.audit.audit import Audit
from explorer.audit.findings import findings
from explorer.benchmark.checks.picture_match import PictureMatch
from explorer.cli.ship import SCORED_KS, shipped_names
from explorer.data.datasets import caltech101
from explorer.data.image_set import split_folders
from explorer.errors import Unavailable, UserError
from explorer.measures.scores import Batch, bank_answers, score_answers
from explorer.methods.exact import EXACT
from explorer.methods.pursuit import PURSUIT
from explorer.methods.registry import CONTROLS
from explorer.methods.spec import BankSpec
from explorer.models.loading.choice import ModelChoice
from explorer.models.training.recipe import PAPER, PAPER_MODEL, RESNET50
from explorer.paths import ASSETS
from explorer.storage.task_runner import all_tasks
from explorer.workspace.banks.examples import examples_of
from explorer.workspace.building.opening import open_workspace
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.building.presets import CALTECH101
from explorer.workspace.building.shipping import SHIPPED
from explorer.workspace.workspace import Workspace


def test_every_shipped_result_is_there_and_none_is_stale(caltech):
    assert SHIPPED.names("*/**/*.safetensors") == sorted(shipped_names(caltech))


def test_the_assets_are_small_and_hold_no_photo():
    files = [path for path in ASSETS.rglob("*") if path.is_file()]
    sizes = [path.stat().st_size for path in files]
    assert sum(sizes) < 65e6
    assert max(sizes) < 50e6
    assert {path.suffix for path in files} == {
        ".safetensors",
        ".json",
        ".css",
        ".svg",
        ".js",
        ".csv",
    }


def test_the_shipped_split_is_what_the_code_makes(caltech):
    root, images = caltech.photos.root, caltech.images
    assert (
        split_folders(root, caltech101.class_names(root), hold_out={caltech101.HELICOPTER})
        == images
    )
    assert (len(images.classes), len(images.names)) == (101, 8677)
    assert np.bincount(images.labels[images.having("evaluation")]).tolist() == [6] * 101
    assert images.index[caltech101.HELICOPTER] in images.held_out


def test_the_shipped_logits_are_recomputed_from_the_photos(caltech):
    evaluation, predictions = caltech.images.having("evaluation"), caltech.predictions
    shipped = predictions.held_out_logits[np.isin(caltech.images.held_out, evaluation)]
    logits = caltech.head.logits(caltech.embeddings.pooled(evaluation))
    np.testing.assert_allclose(logits, shipped, atol=5e-3)
    assert (
        predictions.held_out_logits.argmax(1) == predictions.classes[caltech.images.held_out]
    ).all()


@pytest.mark.parametrize("method", [*SCORED_KS, *CONTROLS], ids=lambda method: method.name)
def test_the_shipped_scores_are_recomputed_from_the_photos(caltech, method):
    assert caltech.banks.has(BankSpec(method, 5))
    assert caltech.scores.has(BankSpec(method, 5))
    evaluation = caltech.images.having("evaluation")
    embeddings = caltech.embeddings.pooled(evaluation)
    presence = caltech.banks.presence(BankSpec(method, 5), evaluation)
    batch = Batch(embeddings, caltech.head.logits(embeddings), presence)
    bank, outputs = caltech.banks.get(BankSpec(method, 5)), caltech.images.outputs
    _, summary = score_answers(bank_answers(bank, caltech.head, [batch], outputs))
    shipped = caltech.scores.summary(BankSpec(method, 5)).metrics
    for name, estimate in summary.metrics.items():
        assert estimate == pytest.approx(shipped[name], abs=0.4 if name == "top1" else 2e-3), name
    if method.name == "perfect":
        assert summary.metrics["mae"].high < 1e-5


@pytest.mark.parametrize("method", SCORED_KS, ids=lambda method: method.name)
def test_patches_come_only_from_training_images(caltech, method):
    images = caltech.banks.get(BankSpec(method, 5)).patches[..., 0]
    assert {caltech.images.roles[image] for image in np.unique(images[images >= 0])} == {"train"}


def test_exact_is_exact_on_every_held_out_image(caltech):
    scores = caltech.scores.by_image(BankSpec(EXACT, 5), caltech.images.held_out)
    assert scores["mae"].max() < 1e-3
    assert scores["emd"].max() < 1e-4
    assert caltech.scores.summary(BankSpec(EXACT, 5)).metrics["two_cards"].mean == 100


def test_real_patches_match_their_scores_better_than_shuffled_ones(caltech):
    require(find_spec("transformers"), "install the transformers extra")
    match, spec = PictureMatch(caltech, caltech.banks), BankSpec(PURSUIT)
    match.images = dict(list(match.images.items())[:3])
    bank = caltech.banks.get(spec)
    real = match.by_class(spec, bank.patches_of)
    shuffled = match.by_class(spec, lambda target, concept: bank.patches_of(target, concept - 100))
    assert real.mean() > shuffled.mean() + 0.1


def test_the_shipped_examples_are_what_the_photos_give(caltech):
    spec = BankSpec(PURSUIT)
    bank = caltech.banks.get(spec)
    shipped = examples_of(caltech).of(spec, 0, 7)[:4]
    for example in shipped:
        cells = caltech.embeddings.of_image(example.patch.image).cells
        heatmap = bank.heatmaps(cells, 0, np.array([7]))[..., 0]
        np.testing.assert_allclose(example.heatmap, heatmap / heatmap.max(), atol=0.02)
    usual = np.median([each.likeness for each in shipped])
    assert usual == pytest.approx(bank.example_likeness[7], abs=1e-3)


def test_the_model_follows_the_papers_recipe_on_every_training_image():
    shipped = Workspace(SHIPPED.root)
    assert (shipped.manifest.model.recipe, shipped.manifest.settings) == (
        PAPER,
        CALTECH101.settings,
    )
    trained_on = shipped.images.first_of_each_class(PAPER.images_per_class, "validation", "train")
    assert len(trained_on) == len(shipped.images.names) - len(shipped.images.held_out) == 6941


@pytest.mark.parametrize("name", [PAPER_MODEL, RESNET50])
def test_both_of_its_names_open_it(caltech, name):
    request = BuildOptions(folder=caltech.folder, model=ModelChoice(spec=name))
    assert open_workspace(request).workspace.key == caltech.key


def test_it_takes_over_no_other_workspace(tiny):
    with pytest.raises(UserError, match="choose another folder"):
        open_workspace(BuildOptions(folder=tiny.folder, model=ModelChoice(spec=PAPER_MODEL)))
    assert BuildOptions(model=ModelChoice(spec=PAPER_MODEL)).location != BuildOptions().location


@pytest.mark.parametrize("change", [{"sample": True}, {"head": "new"}])
def test_it_is_not_put_to_other_images_or_changed(change):
    with pytest.raises(UserError, match="finished model of Caltech-101"):
        BuildOptions(model=ModelChoice(spec=PAPER_MODEL), **change)


def test_the_sample_never_stands_in_for_it_when_it_is_named(monkeypatch, tmp_path):
    def offline(folder):
        raise Unavailable("No connection.")

    monkeypatch.setattr(caltech101, "download", offline)
    with pytest.raises(Unavailable, match="No connection"):
        open_workspace(BuildOptions(folder=tmp_path / "new", model=ModelChoice(spec=PAPER_MODEL)))


def test_the_shipped_views_are_what_the_network_gives(caltech):
    image = caltech.images.index[caltech101.HELICOPTER]
    assert caltech.embeddings.view_task(image, "mirrored").done
    shipped = caltech.embeddings.of_image(image, "mirrored")
    fresh = caltech.embeddings.of_photo(caltech.photos.open(image), "mirrored")
    np.testing.assert_allclose(shipped.logits, fresh.logits, atol=5e-3)
    np.testing.assert_allclose(shipped.cells, fresh.cells, atol=0.05)


def test_the_audit_needs_no_work_and_its_answers_are_the_real_models(caltech):
    audit = Audit(caltech)
    assert all_tasks(audit.plan()) == []
    assert len(findings(audit)) == 6
    outcome = next(test.outcome for test in audit.tests if test.name == "grey")
    assert outcome.tested.tolist() == caltech.images.scored.tolist()
    assert outcome.before.tolist() == caltech.predictions.answers[outcome.tested].tolist()
    for row in np.flatnonzero(outcome.is_changed)[:2]:
        grey = caltech.photos.open(outcome.tested[row]).convert("L").convert("RGB")
        assert caltech.embeddings.of_photo(grey).logits.argmax() == outcome.after[row]
