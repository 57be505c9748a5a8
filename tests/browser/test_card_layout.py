"""Cards and charts as a browser lays them out, with no server and no script of ours."""

from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from explorer.benchmark.charts.errors import class_chart, class_rows, confusion_chart
from explorer.cards.card import card_axis, make_card, side_by_side
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.card import card_html
from explorer.cards.html.concept_strips import heatmap_strips
from explorer.cards.pictures import Pictures
from explorer.figures.palette import CONCEPT_COLOURS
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
    def show(cards, width=1440):
        pictures = Pictures(tiny.photos, image, link={})
        faces = (card_html(card, pictures, card_axis(cards)) for card in cards)
        load(page, "".join(faces), width)
        return page.locator(".surf-card").first

    return show


def load(page, html, width=1440):
    style = (ASSETS / "theme" / "cards.css").read_text("utf-8")
    page.emulate_media(reduced_motion="reduce")
    page.set_viewport_size({"width": width, "height": 900})
    page.set_content(
        f"<!doctype html><style>body{{font-family:sans-serif}}{style}</style>"
        f'<div class="surf-grid" style="--columns:1fr 1fr">{html}</div>'
    )


def styles(locator, name):
    return locator.evaluate_all(f"all => all.map(each => getComputedStyle(each).{name})")


def lit(card):
    """The places of the concepts whose bar, patches and region are all at full strength."""
    return [
        place
        for place, concept in enumerate(card.locator(".surf-concept").all())
        if set(styles(concept.locator("> *"), "opacity")) == {"1"}
    ]


def overlap(boxes):
    return any(
        min(a["right"], b["right"]) - max(a["left"], b["left"]) > 0.5
        and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 0.5
        for a, b in combinations(boxes, 2)
    )


def rgb(css):
    return np.array(css.removeprefix("rgb(").removesuffix(")").split(","), float) / 255


def test_a_bar_its_patches_and_its_region_light_each_other(page, show, cards, tiny, image):
    card = show(cards(targets=[0]))
    assert card.get_attribute("data-image") == tiny.images.names[image]
    assert (card.get_attribute("data-method"), card.get_attribute("data-k")) == ("ice", "5")
    concepts = card.locator(".surf-concept")
    concepts.nth(1).locator(".surf-bar").hover()
    assert lit(card) == [1]
    assert float(styles(concepts.first.locator(".surf-region"), "opacity")[0]) < 0.1
    concepts.nth(2).locator(".surf-tile").first.hover()
    assert lit(card) == [2]
    expect(card.locator(".surf-preview:visible")).to_have_count(1)

    spot = concepts.first.locator(".surf-region").evaluate(
        """svg => { const {left, top, width, height} = svg.getBoundingClientRect();
          for (let y = top + 4; y < top + height; y += 4)
            for (let x = left + 4; x < left + width; x += 4)
              if (svg.contains(document.elementFromPoint(x, y))) return [x, y]; }"""
    )
    page.mouse.move(*spot)
    assert lit(card) == [0]


def test_any_bar_opens_by_keyboard_or_click_even_a_folded_one(page, show, cards):
    card = show(cards(BankSpec(ICE, 12), targets=[0]))
    concepts, last = card.locator(".surf-concept"), card.locator(".surf-concept").last
    page.keyboard.press("Tab")
    assert lit(card) == [0]
    concepts.nth(2).locator(".surf-tile").last.focus()
    page.keyboard.press("Tab")
    assert lit(card) == [3]
    expect(concepts.nth(3).locator(".surf-patch").first).to_be_visible()

    expect(last).to_be_hidden()
    card.get_by_text("4 others").click()
    last.locator(".surf-bar").click()
    last.locator(".surf-tile").first.hover()
    assert lit(card) == [11]


@pytest.mark.parametrize("width", [1440, 1024, 390])
def test_cards_fit_and_their_parts_keep_apart(page, tiny, show, cards, width):
    name = "the long thin tail boom and its rotor"
    explained = ExplainedImage(tiny, tiny.embeddings.of_image(0), BankSpec(ICE))
    explained.labels(0).rename(cards()[0].leading[0][1].index, name)
    card = show(cards(), width)
    parts = card.locator(".surf-photo, .surf-legend, .surf-leading figure, .surf-bar")
    assert not overlap(parts.evaluate_all(BOXES))
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert card.bounding_box()["height"] < (720 if width == 390 else 560)
    tracks = {round(box["width"]) for box in page.locator(".surf-track").evaluate_all(BOXES)}
    assert len(tracks) == 1
    assert tracks.pop() > 120
    label = card.locator(".surf-bar > :first-child", has_text=name)
    assert label.evaluate(
        "it => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight"
    )


@pytest.mark.parametrize("method", [ICE, SAE])
def test_on_one_screen_a_colour_and_a_title_each_mean_one_concept(page, tiny, show, cards, method):
    shown = cards(BankSpec(method))
    show(shown)
    concepts = [(c.owner, c.index) for card in shown for _, c in card.concepts]
    colours = styles(page.locator(".surf-concept .surf-track i"), "backgroundColor")
    titles = page.locator(".surf-concept .surf-bar > :first-child").all_inner_texts()
    triples = set(zip(concepts, colours, titles, strict=True))
    assert len(triples) == len(set(concepts)) == len(set(colours)) == len(set(titles)) >= 5
    assert min(np.linalg.norm(rgb(a) - rgb(b)) for a, b in combinations(set(colours), 2)) > 0.2
    if method is SAE:
        patch = shown[0].leading[0][1].patches[0]
        of_class = tiny.titles[tiny.images.labels[patch.image]]
        expect(page.locator("figcaption small").first).to_contain_text(of_class)


def test_cards_keep_their_regions_where_inline_svg_is_stripped(page, show, cards):
    card = show(cards(targets=[0]))
    expect(card.locator(".surf-regions")).to_be_hidden()
    page.locator("svg").evaluate_all("all => all.forEach(each => each.remove())")
    assert (
        card.locator(".surf-regions").bounding_box() == card.locator(".surf-photo").bounding_box()
    )
    assert card.locator(".surf-regions").evaluate("it => it.decode().then(() => true)")


def test_a_faint_concepts_heatmap_is_empty_beside_a_strong_ones(page, tiny):
    heatmaps = np.zeros((1, 7, 7, 2))
    heatmaps[0, 1:6, 1:6] = [8, 0.1]
    strips, legend = heatmap_strips(Pictures(tiny.photos), [0], heatmaps, ["red", "blue"], "ice")
    load(page, "".join([*strips, legend]))
    strong, faint = page.locator(".surf-strip").all()
    assert (strong.locator(".surf-region").count(), faint.locator(".surf-region").count()) == (
        1,
        0,
    )
    expect(page.locator(".surf-legend")).to_have_text("Score2.44.36.1")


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
    channels = np.array(list(bytes.fromhex(CONCEPT_COLOURS[METHODS.index(SAE)][1:]))) / 255
    luminance = ((channels + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]
    assert 1.05 / (luminance + 0.05) >= 3
