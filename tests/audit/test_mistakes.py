import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from explorer.audit import confusions
from explorer.audit.confusions import slice_test
from explorer.audit.doubts import Doubts, out_of_fold_doubts, probe_worth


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


def test_the_probes_worth_is_cohens_kappa_over_the_labels_that_it_judged():
    # It answers 0, 0, 0, 1, 1, 1, and the last photo was in no fold.
    labels, suggested = np.array([0, 0, 0, 0, 1, 1, 2]), np.array([1, 1, 1, 1, 0, 0, 2])
    worth = probe_worth(Doubts(np.zeros(7), suggested, np.arange(7) == 3), labels)
    assert worth.agrees == (5, 6)
    assert worth.chance == (3 * 4 + 3 * 2) / 36
    assert abs(worth.kappa - 2 / 3) < 1e-9


def test_a_weak_probe_and_shuffled_labels_earn_no_suggestion():
    random, labels = np.random.default_rng(0), np.arange(3).repeat(60)
    signal, noise = np.eye(8)[labels], random.normal(size=(180, 8))
    cases = [(0.2, labels), (0.9, labels), (0.2, random.permutation(labels))]
    strong, weak, shuffled = (
        probe_worth(out_of_fold_doubts(signal + spread * noise, given), given)
        for spread, given in cases
    )
    assert [each.may_suggest for each in (strong, weak, shuffled)] == [True, False, False]
    assert "no correction" not in strong.text
    assert "Below 78% its doubts tend to be its own mistakes" in weak.text
    assert "mere guessing" in shuffled.text
