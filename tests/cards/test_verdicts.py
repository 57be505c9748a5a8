"""Each sentence is read back, and its names and numbers are checked against the logits."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import explorer
from explorer.cards import verdicts
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.puzzles import Puzzle
from explorer.cards.verdicts import could_the_cards_tell, reasons, trust_warning, weigh
from explorer.data.output_types import AMOUNTS, ATTRIBUTES
from explorer.jobs.building import build_orders, drop_order, order_plan, place_order
from explorer.layers.depth import how_deep
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec

TITLES = ["A", "B", "C", "D"]
NUMBER = r"([+−]?\d+\.\d\d)"
# Small steps make ties, and large ones clear margins.
LOGIT = st.integers(-8, 8).map(lambda n: n / 16) | st.integers(-40, 40).map(lambda n: n / 4)
LOGITS = st.lists(LOGIT, min_size=4, max_size=4).map(np.array)


def near(text):
    return pytest.approx(float(text.replace("−", "-")), abs=0.006)


@settings(max_examples=200)
@given(LOGITS, LOGITS, st.integers(-40, 40))
def test_a_verdict_is_true_of_the_numbers_and_no_shift_of_all_logits_changes_it(model, bars, shift):
    verdict = weigh("M", TITLES, model, dict(enumerate(bars)))
    text, answer = verdict.text, model.argmax()
    lead = bars[answer] - np.delete(bars, answer).max()
    if chosen := re.search(rf"put (\w) {NUMBER} ahead of (\w)", text):
        first, second = TITLES.index(chosen[1]), TITLES.index(chosen[3])
        assert bars[first] == bars.max()
        assert bars[first] - bars[second] == near(chosen[2])
        assert (first == answer) == (", and the model" in text) != (", but the model" in text)
    else:
        tied = re.search(rf"can't tell (\w) from (\w), at {NUMBER} and {NUMBER}", text)
        first, second = TITLES.index(tied[1]), TITLES.index(tied[2])
        assert (bars[first], bars[second]) == (near(tied[3]), near(tied[4]))
    assert bool(chosen) == (abs(lead) >= 0.1)
    (other,) = {first, second} - {answer}
    preferred = re.search(rf"the model prefers (\w) by {NUMBER}", text)
    assert (preferred[1], model[answer] - model[other]) == (TITLES[answer], near(preferred[2]))
    assert ("near tie" in text) == (model[answer] - model[other] < 0.5)
    if far := re.search(rf"for (\w) add up to {NUMBER}, far from the model's {NUMBER}", text):
        assert (far[1], bars[answer], model[answer]) == (TITLES[answer], near(far[2]), near(far[3]))
        assert abs(bars[answer] - model[answer]) > 0.5
    assert (verdict.outcome == "agree") == (lead >= 0.1 and not far)
    shifted = weigh("M", TITLES, model + shift, dict(enumerate(bars + shift)))
    assert shifted.outcome == verdict.outcome


@settings(max_examples=50)
@given(LOGITS, LOGIT)
def test_an_attribute_is_judged_by_its_sign_and_an_amount_not_at_all(model, total):
    verdict = weigh("M", TITLES, model, {1: total}, ATTRIBUTES)
    assert ("calls it present" in verdict.text) == (model[1] > 0)
    assert ("call B present" in verdict.text) == (total >= 0.1)
    assert ("call B absent" in verdict.text) == (total <= -0.1)
    assert (verdict.outcome == "disagree") == (abs(total) >= 0.1 and (total > 0) != (model[1] > 0))
    assert weigh("M", TITLES, model, {1: total}, AMOUNTS).outcome == "open"


def test_bars_that_win_with_a_sliver_of_the_logit_are_not_said_to_agree():
    verdict = weigh("M", TITLES, np.array([4.19, 2, -3, -3]), {0: 0.25, 1: 0.05})
    assert verdict.outcome == "weak"
    assert verdict.text == (
        "M's bars put A 0.20 ahead of B, and the model prefers A by 2.19. But the bars for A add "
        "up to +0.25, far from the model's +4.19."
    )


def test_the_reveal_and_both_cards_agree_and_the_reasons_are_the_longest_bars(tiny):
    leads = set()
    for spec in (BankSpec(ICE), BankSpec(PURSUIT, 1), BankSpec(PURSUIT)):
        for image in tiny.images.held_out[::2]:
            explained = ExplainedImage(tiny, tiny.embeddings.of_image(image), spec)
            first, second = pair = explained.ranking[:2]
            own, rival = map(explained.explanation, pair)
            puzzle = Puzzle(image, "plain", explained.embedding, (second, first), None)
            lead, _, text = could_the_cards_tell(explained, puzzle, False).partition(". ")
            (foot,) = {verdicts.card_verdict(explained, each) for each in (own, rival)}
            assert (foot == text) or "hint" not in lead
            assert ("could tell" in lead) == (", and the model" in foot and "far from" not in foot)
            assert ("could not" in lead) == (own.surrogate_logit - rival.surrogate_logit < 0.1)
            assert ("could tell" in lead) == (", and the model" in text and "far from" not in text)
            leads.add(lead)

            said = reasons(explained, first)
            assert said.startswith(f"The model says {tiny.titles[first]}, ")
            longest = sorted(zip(own.contributions, own.concepts + 1, strict=True))[::-1][:2]
            named = [(near(v), int(c)) for c, v in re.findall(rf"Concept (\d+) \({NUMBER}", said)]
            assert [each for each in longest if each[0] >= 0.005] == named
    assert len(leads) > 1


def test_a_poor_score_warns_and_names_the_k_or_the_method_that_would_do(tiny, monkeypatch):
    errors = {("ice", 5): 0.5, ("pursuit", 5): 0.2}
    monkeypatch.setattr(verdicts, "stored_error", lambda _, s: errors.get((s.name, s.k), 0.9))
    tiny.scores.summary(BankSpec(PURSUIT))
    assert trust_warning(tiny, BankSpec(ICE)).endswith("would do, for any method.")
    assert trust_warning(tiny, BankSpec(ICE, 4)) == ""

    errors["pursuit", 7] = 0.1
    tiny.scores.summary(BankSpec(PURSUIT, 7))
    assert trust_warning(tiny, BankSpec(PURSUIT, 7)) == ""
    assert trust_warning(tiny, BankSpec(PURSUIT)) == (
        "Do not rely on the cards of Pursuit at K = 5: on the held-out images they have a SURF-EMD "
        "of 0.200. K = 7 would do, with a SURF-EMD of 0.100."
    )
    assert "K of ICE would do, but Pursuit at K = 7 has" in trust_warning(tiny, BankSpec(ICE))


def test_build_explain_and_the_report_pass_the_warning_on(tiny, run, monkeypatch, tmp_path):
    monkeypatch.setattr(verdicts, "POOR_EMD", 0)
    warning, photo = trust_warning(tiny, BankSpec(ICE)), next(tiny.photos.root.glob("bus/*"))
    assert warning.startswith("Do not rely")
    assert warning in " ".join(run("build", tiny, "--methods", "ice").err.split())
    found = explorer.build_workspace(tiny.folder, methods=["ice"]).findings
    assert found.warnings == [warning]
    assert str(found).endswith(warning)
    place_order(tiny.folder, {})
    order_plan(key := build_orders()[-1].key)[0].run()
    assert warning in build_orders()[-1].found["warnings"]
    drop_order(key)
    printed = run("explain", tiny, photo, photo, "--method", "ice").out
    assert printed.startswith("The model says ")
    assert warning in printed
    run("report", tiny, "--methods", "ice", "--out", tmp_path / "report.html")
    assert warning in (tmp_path / "report.html").read_text("utf-8")


def test_layers_and_benchmark_judge_by_one_rule(caltech, monkeypatch):
    # Pursuit has 0.176 at layer4.1, which is under a quarter of the baseline's, and yet poor.
    assert "Benchmark's best is" in how_deep(caltech, 5)
    assert "back to" not in how_deep(caltech, 5)
    monkeypatch.setattr(verdicts, "POOR_EMD", 0.2)
    assert "take Pursuit back to layer4.1" in how_deep(caltech, 5)
    monkeypatch.setattr(verdicts, "POOR_EMD", 0.001)
    assert "Do not rely" in how_deep(caltech, 5)
