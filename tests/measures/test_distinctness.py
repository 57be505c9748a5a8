import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cosine

from explorer.concepts.bank import Bank
from explorer.concepts.explanation import unillustrated_share
from explorer.concepts.patches import no_patches
from explorer.concepts.projections import Linear
from explorer.data.output_types import CLASSES
from explorer.measures.distinctness import distinctness, matched_cosine
from explorer.measures.scores import Batch, bank_answers, score_answers
from explorer.models.head import Head

EAST, NORTH, BETWEEN = [1.0, 0.0], [0.0, 2.0], [3.0, 3.0]


def test_distinctness_by_hand():
    patches, concepts = np.array([EAST, EAST, NORTH, BETWEEN]), np.array([0, 0, 1, 1])
    half = np.sqrt(0.5)
    assert distinctness(patches, concepts, np.arange(4)) == pytest.approx((1 + half) / 2 - half / 2)
    # The first and last share an image, so one of the two close pairs across concepts is left out.
    shared = distinctness(patches, concepts, np.array([0, 1, 2, 0]))
    assert shared == pytest.approx((1 + half) / 2 - half / 3)
    assert distinctness(patches, np.zeros(4), np.arange(4)) is None


@given(st.integers(0, 1000))
def test_distinctness_matches_a_loop_over_pairs(seed):
    random = np.random.default_rng(seed)
    patches, concepts = random.normal(size=(18, 5)), np.arange(3).repeat(6)
    images = np.concatenate([random.permutation(8)[:6] for _ in range(3)])
    pairs = {True: [], False: []}
    for i, j in zip(*np.triu_indices(18, 1), strict=True):
        if images[i] != images[j]:
            pairs[concepts[i] == concepts[j]].append(1 - cosine(patches[i], patches[j]))
    expected = np.mean(pairs[True]) - np.mean(pairs[False])
    assert distinctness(patches, concepts, images) == pytest.approx(expected)


def test_matching_ignores_order_scale_and_sign_and_counts_a_missing_concept():
    assert matched_cosine(np.array([EAST, NORTH]), -3 * np.array([NORTH, EAST])) == pytest.approx(1)
    assert matched_cosine(np.array([EAST, NORTH]), np.array([NORTH])) == pytest.approx(0.5)
    assert matched_cosine(np.empty((0, 2)), np.empty((0, 2))) is None


def test_the_unillustrated_share_by_hand():
    factors, weight = np.eye(3)[:2], np.array([2.0, -1.0, 4.0])
    # The concepts show +2 and -4, and the third coordinate adds 2 unseen.
    embeddings = np.array([[1, 4, 0.5], [1, 4, 0], [0, 0, 1], [0, 0, 0]])
    assert unillustrated_share(factors, weight, embeddings) == pytest.approx(
        [0.25, 0, 1, 0], abs=1e-9
    )


def test_two_cards_are_compared_only_on_mistakes():
    head = Head(np.eye(2, dtype=np.float32), np.zeros(2, dtype=np.float32))
    # This surrogate doubles the second class's logit.
    parts = [
        Bank.for_class(c, 1, Linear(), np.eye(2)[[c]], np.array([1.0 + c]), no_patches(1))
        for c in range(2)
    ]
    embeddings, labels = np.array([[3, 1], [3, 2], [1, 2], [3, 2.0]]), np.array([1, 1, 0, 0])
    batches = [Batch(each, head.logits(each)) for each in np.split(embeddings, 2)]
    _, summary = score_answers(
        bank_answers(Bank.join(parts), head, batches, CLASSES), labels=labels
    )
    assert summary.metrics["two_cards"].mean == pytest.approx(200 / 3)
