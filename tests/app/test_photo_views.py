"""Other views of the photo on Images, paged and doubted photos, and an edit's tests."""

import re

import numpy as np
from driving import work

from explorer.audit import doubts
from explorer.audit.confusions import confusions
from explorer.data.alterations import Original, box_erased
from explorer.figures.wording import percent
from explorer.pages.images.erasing import box_in
from explorer.pages.mistakes import wrong_answers


def test_an_erased_photo_gets_the_real_models_answer(look, tiny):
    image = int(tiny.images.held_out[0])
    name, framing = tiny.images.names[image], tiny.photos.preprocessing.framing
    photo = box_erased(Original(tiny.photos.open(image), framing), 30, 60, 194, 120)
    pooled = tiny.model.embedder().embed([tiny.model.pixels(photo)])["pooled"][0]
    logits = np.array([tiny.embeddings.of_image(image).logits, tiny.head.logits(pooled)])
    target = logits[0].argmax()
    was, now = map(percent, tiny.images.outputs.probabilities(logits)[:, target].tolist())
    page = look("images", image=name, erase="30,60,999,120", compare="ice").replace("&lt;", "<")
    assert f"says {tiny.titles[logits[1].argmax()]}." in page
    assert f"{tiny.titles[target]} goes from {was} to {now}." in page.replace("&gt;", ">")
    assert page.count('class="surf-card"') == 8
    assert box_in("30, 60, 999, 120") == (30, 60, 194, 120)
    for nonsense in ("1,2,3", "0,0,0,9", "224,0,9,9", "-1,0,9,9"):
        assert "Nothing was erased. Give the box" in look("images", erase=nonsense)


def test_what_the_crop_cut_off_is_shown_on_request(look):
    assert "Show what was cut off" in look("images")
    page = look("images", whole=1)
    assert "the model saw only the outlined part" in page
    assert "Show what the model saw" in page
    assert "data-erasable" not in page


def test_a_weak_probe_suggests_nothing_on_the_page_or_in_the_command(look, run, tiny, monkeypatch):
    for least, suggests in ((-1, True), (1.1, False)):
        monkeypatch.setattr(doubts, "LEAST_KAPPA", least)
        printed = run("mistakes", tiny, "--labels", "--json").out
        assert ('"suggested": null' in printed, '"suggested": "' in printed) == (
            not suggests,
            suggests,
        )
        page = look("mistakes", view="labels")
        assert re.search(r"agrees with \d+ of 90 labels", page)
        assert ("Correct to" in page) == ("no correction" not in page) == suggests


def test_every_photo_of_a_confusion_is_on_some_page(look, tiny, monkeypatch):
    monkeypatch.setattr(wrong_answers, "_PHOTOS", 1)
    names = [tiny.images.names[image] for image in confusions(tiny)[0].images]
    assert len(names) > 1
    for place, name in enumerate(names, 1):
        page = look("mistakes", photos=place)
        assert f"Page {place} of {len(names)}" in page
        assert [each for each in names if f'title="{each}"' in page] == [name]


def test_the_atlas_puts_an_edit_to_the_tests(look, tiny):
    for _ in range(4):
        look("atlas", remove=3), work(tiny)
    assert "corners: changed" in look("atlas", remove=3)
