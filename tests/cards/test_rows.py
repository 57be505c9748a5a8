"""What a row shows: one region, true colours, honest names, and maps that add up."""

import gc
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from explorer.cards.card import explanation_card, make_card, rows_of, sharing_concepts
from explorer.cards.checked_card import checked_card, remainder_map
from explorer.cards.concept import fallback_name, shown_examples, withheld_classes
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.card import cards_html
from explorer.cards.pictures import Pictures, Whole, named_picture, picture_bytes, picture_name
from explorer.cards.printing import cards_file
from explorer.cards.regions import marked, region_of, square_around
from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import Framing, Size
from explorer.errors import UserError
from explorer.figures import palette
from explorer.methods.craft import CRAFT
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.study.study import Study


def explained_by(workspace, method, k=5, place=0):
    embedding = workspace.embeddings.of_image(int(workspace.images.held_out[place]))
    return ExplainedImage(workspace, embedding, BankSpec(method, k))


def spot(row, column, shape=(7, 7)):
    heatmap = np.zeros(shape)
    heatmap[row, column] = 0.01
    return region_of(heatmap)


def test_marking_leaves_the_evidence_as_it_is_and_fades_the_rest():
    photo = Image.new("RGB", (224, 224), (200, 90, 10))
    pixels = np.asarray(marked(photo, spot(1, 5)))
    kept = np.argwhere((pixels == (200, 90, 10)).all(axis=2))
    assert kept.mean(axis=0) == pytest.approx([47.5, 175.5], abs=0.5)
    assert 0.7 * 32**2 < len(kept) < 32**2
    assert pixels[200, 20].tolist() == [215, 169, 135]
    assert pixels.sum(axis=2).min() < 150


def test_a_concept_that_is_nowhere_has_no_outline():
    pixels = np.asarray(marked(Image.new("RGB", (50, 50)), region_of(-np.ones((7, 7)))))
    assert np.unique(pixels).tolist() == [131]


def test_an_example_is_a_square_around_its_largest_piece():
    heatmap = np.zeros((7, 14))
    heatmap[0, 0], heatmap[3:5, 9:11] = 1, 0.9
    left, top, right, bottom = square_around(region_of(heatmap), aspect=2)
    assert [left + right, top + bottom] == pytest.approx([20 / 14, 8 / 7], abs=0.02)
    assert [2 * (right - left), bottom - top] == pytest.approx([96 / 224] * 2)
    assert square_around(spot(6, 6), aspect=1)[2:] == pytest.approx([1, 1])


def test_an_example_of_a_wide_view_is_cut_where_the_view_has_it(tiny):
    size = Size(64, 128)
    framing = Framing(size=size, resize=size, fit="stretch")
    photos = replace(tiny.photos, preprocessing=replace(tiny.photos.preprocessing, framing=framing))
    pictures, region = Pictures(photos, 0), spot(2, 5, (4, 8))
    box = square_around(region, 2)
    part = pictures.view("plain", 896).resize(
        (192, 192), box=tuple(np.multiply(box, [896, 448] * 2))
    )
    expected = marked(part, region, box)
    found = pictures.patch(Patch(0, 0, 0, 80), 192, region)
    assert np.abs(np.asarray(found, float) - np.asarray(expected)).mean() < 1


def test_a_concept_has_one_region_whatever_the_class_or_k(tiny):
    regions = {}
    for k, target in ((1, 0), (5, 0), (5, 1), (9, 2)):
        for _, concept in make_card(explained_by(tiny, PURSUIT, k), target).concepts:
            regions.setdefault(concept.index, []).append(concept.region)
    assert max(map(len, regions.values())) >= 3
    assert {len(set(found)) for found in regions.values()} == {1}


def test_examples_are_marked_but_craft_keeps_its_crops(tiny):
    for method, is_marked in ((ICE, True), (CRAFT, False)):
        examples = shown_examples(tiny, BankSpec(method), 0, 0)
        assert {bool(example.region) for example in examples} == {is_marked}


def test_two_classes_with_shared_concepts_have_each_row_once(tiny):
    explained = explained_by(tiny, PURSUIT, 12)
    cards = [checked_card(explained, target) for target in (0, 1)]
    rows = rows_of(cards)
    for place, card in enumerate(cards):
        terms = [row.bars[place].value for row in rows if row.bars[0].kind == "term"]
        assert sum(terms) == pytest.approx(explained.surrogate_logits[place], abs=1e-5)
        assert rows[-1].bars[place].value == card.model_logit
    (html,) = cards_html(cards, Pictures(tiny.photos, 0))
    assert html.count('role="group"') == len(cards[0].concepts)
    anonymous = [make_card(explained, target, alias="A") for target in (0, 1)]
    own = [make_card(explained_by(tiny, ICE), target) for target in (0, 1)]
    assert len(sharing_concepts(anonymous)) == len(sharing_concepts(own)) == 2


def test_a_bar_shows_its_side_and_says_when_the_likeness_is_loose(tiny):
    explained = explained_by(tiny, ICE)
    explanation = replace(
        explained.explanation(0),
        contributions=np.array([4, -3, 2, -1, 0.0]),
        scores=np.array([1, 1, 1, -1, 0.0]),
        presence=np.array([0.9, 0.51, 0.49, 0.1, np.nan]),
        bias=0.25,
        offset=0.5,
        typical=True,
    )
    start, *bars, others, total = explanation_card(explained, explanation, "Made up").bars
    assert (start.label, start.value, others.label, total.value) == (
        "A typical photo",
        0.75,
        "1 other",
        2.75,
    )
    assert [bar.colour for bar in bars] == [palette.FOR, palette.AGAINST] * 2
    assert [bar.concept.relation for bar in bars] == ["like", "like", "loosely like", "unlike"]


def test_a_card_has_three_rows_but_prints_no_pictures_for_a_concept_without_a_bar(tiny):
    explained = explained_by(tiny, ICE)
    explanation = replace(explained.explanation(0), contributions=np.array([4, 0.004, 0, 0, 0]))
    card = explanation_card(explained, explanation, "Made up")
    first, _, _ = (bar.concept for bar in card.bars if bar.concept)
    printed = cards_file([card], Pictures(tiny.photos, 0), "svg").decode()
    assert printed.count("<image") == 2 + len(first.examples)


def test_a_fallback_name_is_of_the_class_that_the_concept_speaks_for(tiny):
    spec = BankSpec(PURSUIT)
    bank = tiny.banks.get(spec)
    names = [fallback_name(tiny, spec, 0, index) for index in range(bank.vectors.shape[1])]
    index, name = next((index, name) for index, name in enumerate(names) if name)
    favoured = bank.importances[:, index].argmax()
    assert name == f"typical of {tiny.titles[favoured]}"
    bank.importances[favoured - 1, index] = 2 * bank.importances[favoured, index]
    assert fallback_name(tiny, spec, 0, index) == ""


@pytest.mark.parametrize("method", [PURSUIT, ICE, CRAFT])
def test_an_unexplained_map_has_its_bars_value_or_is_not_offered(tiny, method):
    def gap_of(explained):
        return checked_card(explained, 1).bars[-2].value

    # A gap that is printed as zero has no picture, so take the photos with the largest.
    photos = [explained_by(tiny, method, place=place) for place in range(8)]
    for explained in sorted(photos, key=lambda each: abs(gap_of(each)))[-3:]:
        heatmap, gap = remainder_map(explained, explained.explanation(1)), gap_of(explained)
        assert heatmap.mean() == pytest.approx(gap, abs=0.005)
        assert checked_card(explained, 1).remainder.region == region_of(np.sign(gap) * heatmap)
    # As with a head that reads a class token, which is not the mean of the cells.
    token = replace(explained.embedding, pooled=explained.embedding.cells[0, 0].astype(np.float32))
    assert checked_card(replace(explained, embedding=token), 1).remainder is None


def test_faces_are_withheld_unless_the_photo_is_of_one(tiny):
    classes = ["ant", "Faces", "Faces_easy"]
    assert withheld_classes(classes) == withheld_classes(classes, 0) == {1, 2}
    assert not withheld_classes(classes, 2)

    def classes_shown(withheld):
        card = checked_card(replace(explained_by(tiny, PURSUIT), withheld=withheld), 0)
        rows = [card.remainder, *(concept for _, concept in card.concepts)]
        return {tiny.images.labels[each.patch.image] for row in rows for each in row.examples}

    first = min(classes_shown(frozenset()))
    assert first not in classes_shown(frozenset([first]))


@pytest.mark.parametrize("alias", ["Class 1", None], ids=["anonymous", "upload"])
def test_pictures_that_must_not_be_named_open_large_all_the_same(tiny, alias):
    card, photo = make_card(explained_by(tiny, ICE), 0, alias=alias), tiny.photos.open(3)
    (html,) = cards_html([card], Pictures(tiny.photos, 3 if alias else photo, url=picture_name))
    kept = named_picture(re.search(r"kept-\w+\.jpg", html)[0], 0)
    expected = Whole(3, 896, region=card.concepts[0][1].region)
    anybodys = Pictures(tiny.photos)
    assert picture_bytes(anybodys, kept) == picture_bytes(anybodys, expected)
    if not alias:
        del photo
        gc.collect()
        with pytest.raises(UserError, match="upload yours again"):
            picture_bytes(anybodys, kept)


def test_a_study_frozen_with_the_old_cards_keeps_the_words_that_describe_them(study):
    def first_caption():
        return next(arm for arm in Study.open(study.folder).arms if arm.example).tour[0][1]

    assert "Each row is a concept" in first_caption()
    stored = json.loads((file := study.folder / "study.json").read_bytes()) | {"format": 2}
    for arm in stored["arms"]:
        del arm["tour"]
    file.write_text(json.dumps(stored))
    assert "Each coloured region" in first_caption()
