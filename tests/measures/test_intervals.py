import numpy as np
import pytest
from scipy import stats

from explorer.arrays import average_ranks
from explorer.measures.intervals import RESAMPLES, balancing_weights, bootstrap_mean
from explorer.measures.paired import paired_difference


def test_each_class_weighs_the_same():
    values, strata = np.array([1.0, 2, 3, 10]), np.array([0, 0, 0, 1])
    assert bootstrap_mean(values, strata).mean == (2 + 10) / 2
    np.testing.assert_allclose(balancing_weights(strata), [2 / 3, 2 / 3, 2 / 3, 2])


@pytest.mark.parametrize("sizes", [(200, 200, 1), (2,) * 30, (50, 10, 5)])
def test_the_interval_covers_the_true_mean_however_small_a_class_is(sizes):
    random, strata = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    means, covered = np.linspace(0, 1, len(sizes)), 0
    for _ in range(60):
        estimate = bootstrap_mean(random.normal(means[strata]), strata)
        covered += estimate.low <= 0.5 <= estimate.high
    assert covered >= 53


def test_a_large_class_does_not_decide_a_paired_difference():
    strata = np.repeat([0, 1], [90, 10])
    gaps = np.where(strata == 0, 1.0, -1.0)
    assert paired_difference(gaps, 0 * gaps).p < 0.001
    balanced = paired_difference(gaps, 0 * gaps, strata)
    assert balanced.mean == 0
    assert balanced.p > 0.9


def test_the_interval_is_scipys():
    values = np.random.default_rng(0).exponential(size=40)
    theirs = stats.bootstrap([values], np.mean, n_resamples=RESAMPLES, method="percentile", rng=3)
    assert bootstrap_mean(values, seed=3)[1:] == pytest.approx(theirs.confidence_interval, 1e-12)


@pytest.mark.parametrize("shape", [(1,), (9,), (4, 3, 12)])
def test_ranks_are_scipys(shape):
    values = np.random.default_rng(0).integers(5, size=shape).astype(float)
    np.testing.assert_array_equal(average_ranks(values), stats.rankdata(values, axis=-1))
    values.flat[0] = np.nan
    np.testing.assert_array_equal(average_ranks(values), stats.rankdata(values, axis=-1))
