from dataclasses import replace

import numpy as np
import pytest

from explorer.errors import UserError
from explorer.measures.scores import CHOICES
from explorer.methods.autoencoders.sae import SAE
from explorer.methods.controls import RANDOM
from explorer.methods.craft import CRAFT
from explorer.methods.humcd import HUMCD
from explorer.methods.ice import ICE
from explorer.methods.mcd import MCD
from explorer.methods.spec import BankSpec
from explorer.pages.images.gallery import Filters, select_images
from explorer.workspace.banks import segments
from explorer.workspace.names.concept_labels import ConceptLabels
from explorer.workspace.trained_weights import weights_name
from explorer.workspace.workspace import Workspace


def test_concepts_are_fitted_on_training_images_grouped_by_prediction(tiny):
    bank = tiny.banks.get(BankSpec(ICE, 5))
    for target in bank.targets:
        for concept in bank.leading_concepts(target, 5):
            for patch in bank.patches_of(target, concept):
                assert tiny.images.roles[patch.image] == "train"
                assert tiny.predictions.classes[patch.image] == target
    assert (bank.patches[..., 0] >= 0).sum() > 50


def test_crops_are_embedded_once_for_every_k(tiny, monkeypatch):
    monkeypatch.setattr(tiny.model, "embedder", pytest.fail)
    assert tiny.banks.get(BankSpec(CRAFT, 7)).vectors.shape[:2] == (6, 7)


def test_a_few_classes_are_fitted_alone_and_agree_with_the_whole(tiny):
    assert len(tiny.banks.plan(BankSpec(ICE, 3), [4, 1])) == 2
    part = tiny.banks.get(BankSpec(ICE, 3), [4, 1])
    assert tiny.banks.has(BankSpec(ICE, 3), [1])
    assert not tiny.banks.has(BankSpec(ICE, 3))
    np.testing.assert_array_equal(part.vectors, tiny.banks.get(BankSpec(ICE, 3)).vectors[[1, 4]])


def test_a_changed_revision_setting_or_model_never_finds_old_results(tiny):
    assert tiny.scores.scored_ks(BankSpec(ICE)) == [5]
    assert tiny.scores.scored_ks(BankSpec(replace(ICE, revision=99))) == []
    manifest = tiny.manifest
    tiny.store.write_arrays(
        weights_name("x"), tiny.store.read_arrays(weights_name(manifest.model.key))
    )
    for change in (
        {"settings": replace(manifest.settings, fit_images=7)},
        {"model": replace(manifest.model, key="x")},
    ):
        replace(manifest, **change).write(tiny.store)
        assert not Workspace(tiny.folder).banks.has(BankSpec(ICE, 5))


def test_an_image_embedded_alone_equals_its_row_in_a_shard(tiny):
    image = int(tiny.images.held_out[4])
    alone = tiny.embeddings.of_photo(tiny.photos.open(image))
    np.testing.assert_allclose(alone.pooled, tiny.embeddings.of_image(image).pooled, atol=1e-5)
    assert alone.pooled.dtype == np.float32


def test_a_method_says_why_it_cannot_run(tiny, monkeypatch):
    monkeypatch.setattr(segments, "find_spec", lambda name: None)
    with pytest.raises(UserError, match="transformers extra"):
        tiny.banks.plan(BankSpec(HUMCD, 5))
    monkeypatch.setattr(tiny.model, "nonnegative_features", False)
    assert "non-negative" in tiny.banks.obstacle(ICE)
    assert tiny.banks.obstacle(SAE) is None


def test_humcd_fits_another_k_from_the_shipped_regions_without_sam(caltech, monkeypatch):
    monkeypatch.setattr(segments, "find_spec", lambda name: None)
    target = caltech.images.classes.index("helicopter")
    for task in caltech.banks.plan(BankSpec(HUMCD, 4), [target]):
        task.run()
    bank = caltech.banks.get(BankSpec(HUMCD, 4), [target])
    assert bank.leading_concepts(target, 4) == [0, 1, 2, 3]
    assert bank.spans[0] > 4


def test_names_belong_to_one_bank_and_class_and_survive_reopening(tiny):
    ConceptLabels(tiny, BankSpec(ICE, 5), 2).rename(1, "  tail   rotor ")
    reopened = Workspace(tiny.folder)
    assert ConceptLabels(reopened, BankSpec(ICE, 5), 2).titles([0, 1]) == [
        "Concept 1",
        "2 · tail rotor",
    ]
    for method, k, target in ((CRAFT, 5, 2), (ICE, 6, 2), (ICE, 5, 3)):
        assert ConceptLabels(reopened, BankSpec(method, k), target).names() == {}
    with pytest.raises(UserError, match="40 characters"):
        ConceptLabels(tiny, BankSpec(ICE, 5), 2).rename(1, "x" * 41)
    ConceptLabels(tiny, BankSpec(ICE, 5), 2).rename(1, "")
    assert ConceptLabels(reopened, BankSpec(ICE, 5), 2).names() == {}


def test_a_shared_concepts_name_shows_for_every_class(tiny):
    ConceptLabels(tiny, BankSpec(SAE, 5), 0).rename(17, "wheel")
    assert ConceptLabels(tiny, BankSpec(SAE, 5), 3).names() == {17: "wheel"}


def test_the_gallery_filters_and_sorts(tiny):
    predictions, scores, held_out = (
        tiny.predictions,
        tiny.scores.by_image(BankSpec(CRAFT, 5), tiny.images.held_out),
        tiny.images.held_out,
    )

    def select(**filters):
        return select_images(predictions, scores, Filters(**filters)).tolist()

    assert tiny.images.labels[select()[:6]].tolist() == [0, 1, 2, 3, 4, 5]
    assert select(mistakes=True, order="confident") == predictions.mistakes.tolist() != []
    assert set(tiny.images.labels[select(true=2)]) == {2}
    assert select(order="emd")[0] == held_out[scores["emd"].argmax()]
    differing = held_out[scores[CHOICES] != predictions.classes[held_out]]
    assert sorted(select(disagreements=True)) == differing.tolist()
    assert select(true=1, predicted=1, mistakes=True) == []


def test_a_seed_or_option_makes_another_bank_and_renames_nothing_else(tiny):
    before = set(tiny.store.names("*/*.safetensors"))
    specs = [
        BankSpec(RANDOM, 2),
        BankSpec(RANDOM, 2, seed=1),
        BankSpec(CRAFT, 2),
        BankSpec(CRAFT, 2, options=(("penalty", 0),)),
    ]
    plain, reseeded, penalised, free = map(tiny.banks.get, specs)
    assert not np.allclose(plain.vectors, reseeded.vectors)
    assert (penalised.projection.ridge > 0, free.projection.ridge) == (True, 0)
    made = set(tiny.store.names("*/*.safetensors")) - before
    assert made == {tiny.banks.task(spec).name for spec in specs}
    for spec in specs:
        header = tiny.banks.task(spec).details()["spec"]
        assert BankSpec.varied(tiny.method(header["method"]), header["k"], header) == spec


def test_mcd_takes_as_many_cells_as_the_settings_allow(tiny):
    settings = replace(tiny.manifest.settings, sampled_cells=40)
    replace(tiny.manifest, settings=settings).write(tiny.store)
    fewer = Workspace(tiny.folder)
    assert fewer.key != tiny.key
    # A quarter are dropped as outliers.
    assert len(fewer.banks.prepared(BankSpec(MCD), 0).arrays()["inliers"]) == 30
