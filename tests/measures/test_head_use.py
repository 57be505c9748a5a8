from dataclasses import replace

import numpy as np
import pytest

from explorer.concepts.given import given_bank
from explorer.data.output_types import CLASSES
from explorer.measures.bank_checks import pictured_scores, rebuilds_head
from explorer.measures.scores import Batch
from explorer.models.head import Head

RANDOM = np.random.default_rng(0)
WEIGHT, NOISE = RANDOM.normal(size=(3, 40)), RANDOM.normal(size=(3, 30, 40))
TOP_K = {"encoder": WEIGHT, "encoder_bias": np.zeros(3), "active": 2}


@pytest.mark.parametrize(
    ("vectors", "projection", "flagged"),
    [
        (NOISE[:, :4], {"projection": "linear"}, False),
        (NOISE.reshape(-1, 40), {"projection": "pursuit", "active": 5}, False),
        (np.stack([WEIGHT, -WEIGHT], axis=1), {"projection": "nnls"}, True),
        (np.stack([WEIGHT + NOISE[:, 0], NOISE[:, 0]], axis=1), {"projection": "linear"}, True),
        (
            np.concatenate([NOISE, (WEIGHT - NOISE.sum(axis=1))[:, None]], axis=1),
            {"projection": "linear"},
            True,
        ),
        (NOISE[0, :3], {"projection": "topk", **TOP_K}, True),
    ],
    ids=["random", "overcomplete", "both signs", "hidden in two", "hidden in many", "encoder"],
)
def test_a_bank_that_hides_the_head_is_flagged(vectors, projection, flagged):
    arrays = {"concept_vectors": vectors, "importances": np.ones((3, vectors.shape[-2]))}
    bank = given_bank(arrays | projection, "abc", WEIGHT)
    assert rebuilds_head(bank, Head(WEIGHT, np.zeros(3))) == flagged


def test_the_pictured_scores_by_hand():
    """The bars are 2·3 + 1·2 = 8 and 2; the pictures show only the first channel, so 6 and 0."""
    head = Head(np.array([[2.0, 1], [0, 1]]), np.zeros(2))
    arrays = {"concept_vectors": head.weight[:, None], "importances": np.ones((2, 1))}
    factors = np.array([[[1.0, 0]]] * 2)
    bank = replace(
        given_bank(arrays | {"projection": "linear"}, "ab", head.weight), pictured=factors
    )
    embeddings = np.array([[3.0, 2]])
    found = pictured_scores(
        bank, factors, head, [Batch(embeddings, head.logits(embeddings))], CLASSES
    )
    assert found["mismatch"].mean == pytest.approx(2 / 8)
    assert found["pictured_mae"].mean == pytest.approx(2)
    assert found["pictured_emd"].mean == pytest.approx(0, abs=1e-9)
