"""Cards and charts as a browser lays them out, with no server and no script of ours."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from explorer.benchmark.charts.errors import class_chart, class_rows, confusion_chart
from explorer.cards.card import make_card, side_by_side
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.card import cards_html
from explorer.cards.pictures import Pictures
from explorer.data.decoding.framing import Framing, Size
from explorer.figures.palette import SERIES_COLOURS
from explorer.methods.autoencoders.sae import SAE
from explorer.methods.ice import ICE
from explorer.methods.registry import METHODS
from explorer.methods.spec import BankSpec
from explorer.paths import ASSETS

BOXES = "all => all.map(each => each.getBoundingClientRect().toJSON())"


@pytest.fixture
def image(tiny):
    return int(tiny.images.held_out[0])


@pytest.fixture
def cards(tiny, image):
    def cards(*specs, targets=(0, 1)):
        embedding = tiny.embeddings.of_image(image)
        readings = [ExplainedImage(tiny, embedding, spec) for spec in specs or [BankSpec(ICE)]]
        return side_by_side([make_card(each, c) for c in targets for each in readings])

    return cards


@pytest.fixture
def show(page, tiny, image):
    def show(cards, width=1440, aspect=1):
        size, style = Size(64, 64 * aspect), (ASSETS / "theme" / "cards.css").read_text("utf-8")
        framing = Framing(size=size, resize=size, fit="stretch")
        photos = replace(
            tiny.photos, preprocessing=replace(tiny.photos.preprocessing, framing=framing)
        )
        faces = "".join(cards_html(cards, Pictures(photos, image, link={})))
        page.set_viewport_size({"width": width, "height": 900})
        page.set_content(
            f"<!doctype html><style>body{{font-family:sans-serif}}{style}</style>{faces}"
        )
        return page.locator(".surf-card").first

    return show


def overlap(boxes):
    return any(
        min(a["right"], b["right"]) - max(a["left"], b["left"]) > 0.5
        and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 0.5
        for a, b in combinations(boxes, 2)
    )


def test_a_folded_row_and_its_pictures_open_by_keyboard_with_no_script(
    page, show, cards, tiny, image
):
    card = show(cards(BankSpec(ICE, 12), targets=[0]))
    assert card.get_attribute("data-image") == tiny.images.names[image]
    assert (card.get_attribute("data-method"), card.get_attribute("data-k")) == ("ice", "12")
    page.keyboard.press("Tab")
    expect(card.locator(".surf-concept").first).to_be_focused()
    row = card.locator(".surf-others .surf-concept").first
    expect(row).to_be_hidden()
    card.locator(".surf-others > summary").press("Enter")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    picture = row.locator(".surf-region img")
    expect(picture).to_be_in_viewport(ratio=1)
    assert picture.bounding_box()["width"] > 600
    page.mouse.click(5, 5)
    assert picture.bounding_box()["width"] < 100


@pytest.mark.parametrize(("method", "aspect"), [(ICE, 1), (SAE, 2)])
def test_cards_fit_and_their_parts_keep_apart(page, tiny, show, cards, method, aspect):
    name = "the long thin tail boom and its rotor"
    explained = ExplainedImage(tiny, tiny.embeddings.of_image(0), BankSpec(method))
    explained.labels(0).rename(cards(explained.spec)[0].leading[0][1].index, name)
    card = show(cards(explained.spec), aspect=aspect)
    for width in (1440, 1024, 780, 520, 390):
        page.set_viewport_size({"width": width, "height": 900})
        parts = card.locator(
            ":is(.surf-picture, .surf-relation, .surf-name, .surf-measure):visible"
        )
        assert not overlap(parts.evaluate_all(BOXES))
        assert page.evaluate("document.documentElement.scrollWidth") == width
        tracks = page.locator(".surf-track:visible").evaluate_all(BOXES)
        (track,) = {round(box["width"]) for box in tracks}
        assert track > (120 if method is ICE else 55)
        assert len({round(box["left"]) for box in tracks}) == (1 if method is ICE else 2)
        region = card.locator(".surf-region").first.bounding_box()
        assert region["width"] / region["height"] == pytest.approx(aspect, abs=0.02)
        label = card.locator(".surf-name", has_text=name)
        assert label.evaluate("it => it.scrollWidth <= it.clientWidth")


def plot(page, figures):
    page.set_viewport_size({"width": 1024 - 2 * 36, "height": 900})
    page.set_content("<div></div>" * len(figures))
    page.add_script_tag(content=get_plotlyjs())
    for place, figure in zip(page.locator("body > div").all(), figures, strict=True):
        place.evaluate("(it, json) => Plotly.newPlot(it, JSON.parse(json))", to_json_plotly(figure))


def test_every_class_keeps_its_name_and_no_dots_overlap_at_1024_pixels(page):
    titles, labels = [f"Cougar body {n}" for n in range(101)], np.arange(101)
    rows = [class_chart(labels + 1.0, labels, titles, "mae", r) for r in range(class_rows(labels))]
    pairs = np.indices((24, 24)).reshape(2, -1).repeat(40, axis=1)
    plot(page, [*rows, confusion_chart(*pairs, titles, "True class", "Model's class")])
    names = page.locator("body > div:has(.barlayer .point) .xtick text")
    assert sorted(names.all_text_contents()) == sorted(titles)
    assert not overlap(names.evaluate_all(BOXES))
    dots = page.locator(".scatterlayer .point").evaluate_all(BOXES)
    assert len(dots) == 24 * 23
    assert not overlap(dots)


def test_saes_line_stands_out_on_white():
    channels = np.array(list(bytes.fromhex(SERIES_COLOURS[METHODS.index(SAE)][1:]))) / 255
    luminance = ((channels + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]
    assert 1.05 / (luminance + 0.05) >= 3
