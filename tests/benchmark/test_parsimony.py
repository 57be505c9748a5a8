from types import SimpleNamespace

import numpy as np
import pytest

from explorer.benchmark.parsimony import advise, clearly_below
from explorer.benchmark.rows import MethodCurve
from explorer.benchmark.tables import advice_in_words, advice_sentence, choosing_k_table
from explorer.measures.intervals import Estimate
from explorer.methods.ice import ICE

KS = (1, 2, 3, 5, 10, 15, 20, 30)
SWING = np.resize([-1.0, 1.0], 100)


def errors(*means, noise=0.0):
    """Every second K is noisy, so that neighbours differ by a swing of `noise` on each image."""
    return {
        k: m + noise * SWING * (place % 2)
        for place, (k, m) in enumerate(zip(KS, means, strict=False))
    }


def said(emd, mae=None):
    advice = advise({"emd": emd} | ({"mae": mae} if mae else {}), "emd")
    curve = MethodCurve(method="m", title="M", summaries=dict.fromkeys(emd), advice=advice)
    return advice.k, advice_in_words(curve)


@pytest.mark.parametrize(
    ("emd", "k", "words"),
    [
        (errors(0.9, 0.7, 0.5, *[0.2] * 5), 5, "No larger K lowers EMD by a clear 5%"),
        (
            errors(0.9, 0.7, 0.5, 0.3, 0.25, 0.2, 0.15, 0.1),
            5,
            "It has 75% of the whole fall in EMD, on photos kept apart from the scored ones",
        ),
        (
            errors(0.89, 0.88, 0.87, 0.85, 0.8, 0.75, 0.7, 0.6),
            30,
            "EMD is still falling at the largest K scored",
        ),
        (errors(0.9, 0.895, *[0.89] * 6), 1, "No larger K lowers EMD by a clear 5%"),
        (errors(0.9, 0.8, noise=1), 1, "No larger K lowers EMD by a clear 5%"),
        (
            errors(0.5, 0.6, 0.7),
            1,
            "No larger K lowers EMD by a clear 5%. K = 3 hurts, with EMD 40% higher",
        ),
        (errors(0.5), 1, "Only one K is scored"),
        (errors(9e-8, 3e-8, 1e-8), 1, "No error at any K"),
    ],
)
def test_a_curve_gets_one_answer_and_its_reason(emd, k, words):
    assert said(emd) == (k, words)


def test_a_curve_that_turns_up_again_says_so_for_each_metric():
    emd = errors(0.4, 0.2, 0.128, 0.125, 0.15, 0.16, 0.18, 0.192)
    mae = errors(3, 2, 1, 1, 1, 1, 1, 2)
    assert said(emd, mae) == (
        3,
        "No larger K lowers EMD by a clear 5%. K = 30 hurts, with EMD 50% and MAE 100% higher",
    )


def test_pairing_sees_a_steady_gain_that_overlapping_intervals_would_hide():
    hardness = np.random.default_rng(0).exponential(size=50)
    better = 0.9 * hardness
    assert hardness.mean() - better.mean() < hardness.std() / np.sqrt(50)
    assert clearly_below(better, hardness)
    assert not clearly_below(np.roll(better, 1), hardness)


@pytest.mark.parametrize(
    ("lowest", "nothing", "lead"),
    [
        (0.84, 0.85, "ICE is hardly better than saying nothing at any K"),
        (0.84, 0.80, "ICE is no better than saying nothing at any K"),
        (0.70, 0.85, "For ICE, choose K = "),
        (0.84, None, "For ICE, choose K = "),
    ],
)
def test_no_k_is_advised_for_a_method_that_says_nothing(lowest, nothing, lead):
    emd = errors(0.85, 0.85, lowest)
    summaries = {
        k: SimpleNamespace(metrics={"emd": Estimate(*[each.mean()] * 3)}, directions=k)
        for k, each in emd.items()
    }
    advice = advise({"emd": emd}, "emd")
    curve = MethodCurve(method="m", title="M", summaries=summaries, advice=advice, nothing=nothing)
    assert advice_sentence(curve, ICE).startswith(lead)
    assert ("surf-best" in choosing_k_table([curve])) == ("choose" in lead)
