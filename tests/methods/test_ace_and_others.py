"""What sets ACE, CDISCO as released and C-SHAP on attributes apart."""

from dataclasses import replace

import numpy as np
import pytest
from planted import CLASSES, VECTORS, planted_source

from explorer.data.decoding.superpixels import cut_outs, superpixel_masks
from explorer.data.output_types import ATTRIBUTES
from explorer.methods.ace import ACE
from explorer.methods.cdisco_released import CDISCO_RELEASED
from explorer.methods.cshap import CSHAP
from explorer.methods.spec import BankSpec

SOURCE = planted_source()
FIRST = replace(SOURCE, groups=SOURCE.groups[:1])


def fit(method, source, k=3):
    return method.fit(source, method.prepare(source), k)


def test_each_vector_answers_a_different_planted_concept():
    answers = fit(ACE, FIRST).vectors[0] @ VECTORS[0].T
    assert sorted(answers.argmax(axis=1)) == [0, 1, 2]


def test_tcav_is_one_where_the_head_likes_a_concept_and_zero_where_it_does_not():
    weight = np.tile(VECTORS[0, 0] - VECTORS[0, 1], (CLASSES, 1)).astype(np.float32)
    bank = fit(ACE, replace(FIRST, readout=replace(SOURCE.readout, weight=weight)))
    planted = (bank.vectors[0] @ VECTORS[0].T).argmax(axis=1).tolist()
    assert [bank.importances[0, planted.index(concept)] for concept in (0, 1)] == [1, 0]


def test_superpixels_follow_colour_and_are_cut_out_on_grey():
    pixels = np.zeros((112, 112, 3), np.uint8)
    disc = np.hypot(*np.indices((112, 112)) - 56) < 30
    pixels[disc] = (255, 0, 0)
    masks = superpixel_masks(pixels, 9)
    assert (masks.sum(axis=0) == 1).all()
    (middle,) = cut_outs(pixels, masks[masks[:, 112, 112]])
    assert middle.shape == (112, 112, 3)
    assert (middle[56, 56].tolist(), middle[0, 0].tolist()) == ([255, 0, 0], [117] * 3)


def test_a_real_network_embeds_the_superpixels(tiny):
    bank = tiny.banks.get(BankSpec(ACE, 2), [0])
    images = bank.patches[..., 0]
    assert set(images[images >= 0]) <= set(tiny.banks.groups[0].images)
    assert (bank.usage > 0).sum() == 2


def test_released_cdisco_scores_the_columns_of_the_basis():
    pooled = np.concatenate([group.pooled() for group in SOURCE.groups]).astype(np.float64)
    source = replace(SOURCE, readout=replace(SOURCE.readout, weight=SOURCE.readout.weight + 0.2))
    rows = np.linalg.svd(pooled)[2]
    rows *= np.sign(rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)])[:, None]
    scores = (source.readout.weight.repeat(12, axis=0) * pooled) @ rows
    expected = (scores[:12].mean(axis=0) - scores[12:].mean(axis=0)) / scores[12:].std(axis=0)
    np.testing.assert_allclose(CDISCO_RELEASED.prepare(source)["z_scores"][0], expected, atol=1e-3)


def test_an_attributes_shapley_values_add_up_to_the_answers_that_are_recovered():
    head = replace(SOURCE.readout, bias=np.full(CLASSES, -2, np.float32))
    prepared = CSHAP.prepare(replace(SOURCE, readout=head, outputs=ATTRIBUTES))
    assert (head.logits(SOURCE.groups[0].pooled()) > 0).mean(axis=0).tolist() == [1, 0, 0]
    assert prepared["recovered"] == pytest.approx(1)
    np.testing.assert_allclose(prepared["shapley"].sum(axis=1), 1 / CLASSES, atol=0.01)
