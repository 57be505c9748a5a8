"""The precomputed Caltech-101 workspace in assets/."""

from importlib.util import find_spec

import numpy as np
import pytest
from support import require

from explorer.data import caltech101
from explorer.data.image_set import split_folders
from explorer.measures.distinctness import distinctness
from explorer.measures.scores import Batch, score_bank
from explorer.methods.registry import CONTROLS, EXACT
from explorer.methods.spec import BankSpec
from explorer.paths import ASSETS
from explorer.setup.shipping import SHIPPED, SHIPPED_METHODS, shipped_names
from explorer.workspace.workspace import Workspace


def test_every_shipped_result_is_there_and_none_is_stale():
    assert SHIPPED.names("*/**/*.safetensors") == sorted(shipped_names(Workspace(SHIPPED.root)))


def test_the_assets_are_small_and_hold_no_photo():
    files = [path for path in ASSETS.rglob("*") if path.is_file()]
    sizes = [path.stat().st_size for path in files]
    assert sum(sizes) < 95e6
    assert max(sizes) < 50e6
    assert {path.suffix for path in files} == {
        ".safetensors",
        ".json",
        ".css",
        ".svg",
        ".md",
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


@pytest.mark.parametrize("method", [*SHIPPED_METHODS, *CONTROLS], ids=lambda method: method.name)
def test_the_shipped_scores_are_recomputed_from_the_photos(caltech, method):
    assert caltech.banks.has(BankSpec(method, 5))
    assert caltech.scores.has(BankSpec(method, 5))
    embeddings = caltech.embeddings.pooled(caltech.images.having("evaluation"))
    everyone = np.ones(len(embeddings), dtype=bool)
    batch = Batch(embeddings, caltech.head.logits(embeddings))
    _, summary = score_bank(
        caltech.banks.get(BankSpec(method, 5)), caltech.head, [batch], balanced=everyone
    )
    shipped = caltech.scores.summary(BankSpec(method, 5)).metrics
    for name, estimate in summary.metrics.items():
        assert estimate == pytest.approx(shipped[name], abs=0.4 if name == "top1" else 2e-3), name
    if method.name == "perfect":
        assert summary.metrics["mae"].high < 1e-5


@pytest.mark.parametrize("method", SHIPPED_METHODS, ids=lambda method: method.name)
def test_patches_come_only_from_training_images(caltech, method):
    images = caltech.banks.get(BankSpec(method, 5)).patches[..., 0]
    assert {caltech.images.roles[image] for image in np.unique(images[images >= 0])} == {"train"}


def test_exact_is_exact_on_every_held_out_image(caltech):
    scores = caltech.scores.by_image(BankSpec(EXACT, 5))
    assert scores.mae.max() < 1e-3
    assert scores.emd.max() < 1e-4
    assert caltech.scores.summary(BankSpec(EXACT, 5)).metrics["two_cards"].mean == 100


def test_the_judge_finds_real_concepts_more_distinct_than_shuffled_patches(caltech):
    require(find_spec("transformers"), "install the distinctness extra")
    target = caltech.images.classes.index("helicopter")
    bank = caltech.banks.get(BankSpec(EXACT, 5))
    patches = [patch for concept in range(5) for patch in bank.patches_of(target, concept)[:6]]
    embeddings, images = caltech.distinctness.embed(patches), np.array(patches)[:, 0]
    real = distinctness(embeddings, np.arange(5).repeat(6), images)
    assert real > distinctness(embeddings, np.tile(np.arange(5), 6), images) + 0.05
