import json

import pytest

from explorer.cards.checked_card import checked_card
from explorer.cards.contrast import contrast_card
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.explanation_text import explanation_text
from explorer.concepts.solvers.matching_pursuit import Dictionary
from explorer.errors import UserError
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec


def explained_by(workspace, method):
    embedding = workspace.embeddings.of_image(int(workspace.images.held_out[0]))
    return ExplainedImage(workspace, embedding, BankSpec(method))


def test_the_bars_and_the_unexplained_part_make_the_models_margin(tiny):
    explained = explained_by(tiny, PURSUIT)
    first, second = explained.ranking[:2]
    card = contrast_card(explained, first, second)
    *terms, total, gap, margin = (bar.value for bar in card.bars)
    surrogate, model = explained.surrogate_logits, explained.model_logits
    assert sum(terms) == pytest.approx(total) == surrogate[first] - surrogate[second]
    assert total + gap == pytest.approx(margin) == model[first] - model[second]
    assert card.title == f"Why {tiny.titles[first]} rather than {tiny.titles[second]}"
    assert contrast_card(explained, second, first).title.startswith("Why not ")


def test_a_contrasts_verdict_is_about_its_own_two_classes(tiny):
    explained = explained_by(tiny, PURSUIT)
    first, second = explained.ranking[-2:]
    verdict = contrast_card(explained, first, second).verdict
    margin = explained.model_logits[first] - explained.model_logits[second]
    assert f"the model prefers {tiny.titles[first]} by {margin:.2f}" in verdict


def test_an_anonymous_contrast_keeps_the_models_answer_to_itself(tiny):
    card = contrast_card(explained_by(tiny, PURSUIT), 0, 4, aliases=("Class 1", "Class 2"))
    assert card.title == "Class 1 against Class 2"
    assert {bar.kind for bar in card.bars} == {"term", "total"}


def test_a_contrast_needs_shared_concepts_and_two_classes(tiny):
    with pytest.raises(UserError, match="such as pursuit"):
        contrast_card(explained_by(tiny, ICE), 0, 1)
    with pytest.raises(UserError, match="with itself"):
        contrast_card(explained_by(tiny, PURSUIT), 1, 1)


def test_explain_versus_gives_the_contrast(tiny, run, tmp_path):
    explained = explained_by(tiny, PURSUIT)
    first, second = explained.ranking[0], explained.ranking[-1]
    image, classes = tiny.images.names[tiny.images.held_out[0]], tiny.images.classes
    report = json.loads(run("explain", tiny, image, "--versus", classes[second], "--json").out)
    found, model = report["contrast"], report["model_logits"]
    assert (report["method"], found["class"]) == ("pursuit", classes[first])
    whole = sum(found["contributions"]) + found["bias"] + found["unexplained"]
    assert whole == pytest.approx(model[first] - model[second])
    said = run("explain", tiny, image, "--versus", classes[second], "--out", tmp_path / "c.png")
    assert "rather than" in said.out
    assert (tmp_path / "c.png").stat().st_size


def test_a_photos_cards_and_their_contrast_share_one_pursuit(tiny, monkeypatch):
    tiny.banks.get(BankSpec(PURSUIT))
    explained = ExplainedImage(tiny, tiny.embeddings.of_image(0), BankSpec(PURSUIT))
    calls, pursue = [], Dictionary.pursue
    monkeypatch.setattr(Dictionary, "pursue", lambda *given: calls.append(1) or pursue(*given))
    checked_card(explained, 0), checked_card(explained, 1), contrast_card(explained, 0, 1)
    assert len(calls) == 1


def test_the_printed_sum_starts_as_the_card_does(tiny):
    explained = ExplainedImage(tiny, tiny.embeddings.of_image(0), BankSpec(PURSUIT))
    *_, start, _, _ = explanation_text(explained, [0]).splitlines()
    title, value = start.strip().rsplit(maxsplit=1)
    assert title in [bar.label for bar in checked_card(explained, 0).bars]
    assert float(value) == pytest.approx(explained.explanation(0).constant, abs=1e-3)
