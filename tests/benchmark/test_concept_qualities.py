import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr

from explorer.benchmark.checks.picture_match import guesses, picture_match
from explorer.benchmark.checks.stability import matched_cosine
from explorer.concepts.bank import Bank
from explorer.concepts.explanation import unillustrated_share
from explorer.concepts.patches import no_patches
from explorer.concepts.projections import Linear
from explorer.data.output_types import CLASSES
from explorer.measures.scores import Batch, bank_answers, score_answers
from explorer.models.head import Head

EAST, NORTH, BETWEEN = [1.0, 0.0], [0.0, 2.0], [3.0, 3.0]


def test_a_guess_is_the_mean_of_the_four_highest_cosines():
    crops, patches = np.array([[[1, 0], [0.6, 0.8], [0, 1]]]), np.array([[1, 0], [0, 1]])
    assert guesses(crops, patches) == pytest.approx([(1 + 1 + 0.8 + 0.6) / 4])


@given(st.integers(0, 1000))
def test_picture_match_agrees_with_scipys_correlations(seed):
    guessed, scores = np.random.default_rng(seed).normal(size=(2, 12, 3))
    r = [[pearsonr(scores[:, k], guessed[:, j]).statistic for j in range(3)] for k in range(3)]
    each = [row[k] - (sum(row) - row[k]) / 2 for k, row in enumerate(r)]
    assert picture_match(guessed, scores, np.array([1, 2, 5])) == pytest.approx(
        np.average(each, weights=[1, 2, 5])
    )


def test_patches_that_all_say_the_same_earn_nothing_and_one_concept_is_undefined():
    scores = np.random.default_rng(0).random((20, 3))
    same = scores.sum(axis=1, keepdims=True).repeat(3, axis=1)
    assert picture_match(same, scores, np.ones(3)) == pytest.approx(0)
    assert picture_match(scores, scores * [1, 0, 0], np.ones(3)) is None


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
