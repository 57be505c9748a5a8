import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from explorer.audit import confusions
from explorer.audit.confusions import slice_test
from explorer.audit.doubts import out_of_fold_doubts


def test_a_slice_by_hand():
    # Each class has one error among two images, and the slice holds both errors.
    wrong = np.array([True, False, True, False])
    assert slice_test(wrong, wrong, np.array([0, 0, 1, 1])) == pytest.approx((1, 0.25))


@given(st.integers(0, 1000))
def test_in_one_class_it_is_fishers_exact_test(seed):
    inside, wrong = np.random.default_rng(seed).random((2, 40)) < 0.4
    table = [[(a & b).sum() for b in (wrong, ~wrong)] for a in (inside, ~inside)]
    assert slice_test(inside, wrong, np.zeros(40, int)).p == pytest.approx(
        fisher_exact(table, alternative="greater").pvalue
    )


def test_only_a_planted_slice_is_found_and_none_once_errors_are_shuffled():
    random, labels = np.random.default_rng(0), np.arange(4).repeat(100)
    present = [random.random(400) < 0.2 for _ in range(40)] + [labels == 3]
    wrong = random.random(400) < 0.05 + 0.4 * (labels == 3) + 0.5 * present[7]
    assert [
        each.concept for each in confusions.tested_slices(present, wrong, labels) if each.p < 0.05
    ] == [7]
    shuffles = (
        confusions.tested_slices(present, random.permutation(wrong), labels) for _ in range(20)
    )
    assert sum(min(each.p for each in found) < 0.05 for found in shuffles) <= 1


def test_changed_labels_come_first_with_their_true_class_and_a_lone_class_is_not_doubted():
    random, true = np.random.default_rng(0), np.array([*np.arange(3).repeat(50), 3])
    embeddings, labels = np.eye(8)[true] + 0.2 * random.normal(size=(151, 8)), true.copy()
    labels[[3, 60, 120]] = 1, 2, 0
    scores, suggested, preferred = out_of_fold_doubts(embeddings, labels)
    assert sorted(np.argsort(-scores)[:3]) == [3, 60, 120]
    assert suggested[[3, 60, 120]].tolist() == [0, 1, 2]
    assert np.flatnonzero(preferred).tolist() == [3, 60, 120]
    assert scores[-1] == 0
