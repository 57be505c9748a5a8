import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.metrics import balanced_accuracy_score

from explorer.measures import surf
from explorer.measures.intervals import balanced_accuracy, bootstrap_mean
from explorer.measures.scores import CHOICES, PairedOutputs, score_answers


def test_the_metrics_by_hand():
    model, surrogate = np.log([[0.7, 0.2, 0.1]]), np.log([[0.1, 0.2, 0.7]])
    assert surf.mae(model, surrogate) == pytest.approx([2 * np.log(7) / 3])
    assert surf.emd(model, surrogate) == pytest.approx([0.6])
    assert surf.top1(model, surrogate) == [0]
    assert surf.top1(model, model) == [100]
    assert surf.rank_correlation(model, surrogate) == pytest.approx([-1])


@given(st.integers(0, 10**6))
def test_the_metrics_match_scipy_ties_included(seed):
    model, surrogate = np.random.default_rng(seed).integers(-4, 5, (2, 12)).astype(float)
    assert surf.rank_correlation(model, surrogate) == pytest.approx(
        stats.spearmanr(model, surrogate)[0]
    )
    # With unit cost between any two classes, what can stay in place is the overlap.
    overlap = np.minimum(special.softmax(model), special.softmax(surrogate)).sum()
    assert surf.emd(model, surrogate) == pytest.approx(1 - overlap)


def test_a_common_offset_shows_in_mae_alone():
    logits = np.array([[1.0, 2, 3]])
    assert surf.mae(logits, logits + 1000) == [1000]
    assert surf.emd(logits, logits + 1000) == pytest.approx([0])


def test_a_constant_surrogate_has_no_rank_correlation():
    assert surf.rank_correlation(np.array([[1.0, 2, 3]]), np.zeros((1, 3))) == [0]


def test_the_interval_of_coin_tosses_is_the_binomial_laws():
    # A resample of 100 ones among 400 holds Binomial(400, 1/4) ones, whose 2.5% and 97.5% points
    # are 83 and 117.
    assert stats.binom.ppf([0.025, 0.975], 400, 0.25).tolist() == [83, 117]
    mean, low, high = bootstrap_mean(np.arange(400) < 100)
    assert mean == 0.25
    assert (400 * low, 400 * high) == pytest.approx((83, 117), abs=1.01)


def test_balanced_accuracy_matches_scikit_learn():
    labels, predictions = np.array([0, 0, 0, 0, 1, 2]), np.array([0, 0, 0, 1, 1, 0])
    assert balanced_accuracy(predictions, labels) == balanced_accuracy_score(labels, predictions)


def test_a_summary_covers_only_the_scored_images_and_splits_the_error():
    answers = PairedOutputs(np.array([[6.0, 1, 2], [0, 90, 0]]), np.zeros((2, 3)))
    arrays, summary = score_answers([answers], scored=np.array([True, False]))
    assert arrays["mae"].tolist() == [3, 30]
    means = [summary.metrics[name].mean for name in ("mae", "mae_predicted", "mae_others")]
    assert means == [3, 6, 1.5]


@pytest.mark.parametrize(("classes", "bytes_each"), [(256, 1), (257, 2)])
def test_choices_are_stored_narrow(classes, bytes_each):
    logits = np.arange(classes, dtype=float)[None]
    choices = score_answers([PairedOutputs(logits, logits)])[0][CHOICES]
    assert (choices.tolist(), choices.itemsize) == ([classes - 1], bytes_each)
