"""Journeys through the running app, on the real photos."""

import re

import pytest
from browsing import cards_at, choose, drag_k, from_menu
from PIL import Image
from playwright.sync_api import expect


@pytest.mark.parametrize("proxied", [False, True], ids=["direct", "behind a path prefix"])
def test_open_guess_reveal_pick_an_image_and_move_k(page, address, proxy, proxied):
    page.goto(f"{proxy(address) if proxied else address}/")
    titles = page.locator(".surf-card header b")
    expect(titles).to_have_text(["Class 1", "Class 2"])
    expect(page.locator(".surf-concept .surf-example")).to_have_count(2 * 5 * 4)
    page.get_by_role("radio", name="Class 1").click()
    expect(page).to_have_url(re.compile("guess=1"))
    page.get_by_role("button", name="Reveal").dblclick()
    expect(page.get_by_text(re.compile("could not tell you"))).to_be_visible()
    expect(titles.last).to_have_text("Why Airplane rather than Helicopter")

    from_menu(page, "Images")
    tile = page.locator(".surf-thumbnail").nth(3)
    name = tile.get_attribute("data-image")
    tile.click()
    expect(page.locator(f'.surf-card[data-image="{name}"]')).to_have_count(2)
    page.reload()
    expect(page.locator(".surf-file", has_text=name)).to_be_visible()
    page.wait_for_function("document.querySelector('.surf-region img').naturalWidth > 0")
    with page.expect_download() as download:
        page.get_by_role("button", name="Cards (PNG)").click()
    assert Image.open(download.value.path()).width == 2100

    from_menu(page, "Choosing K")
    expect(page.get_by_text("The cards at K = 5")).to_be_visible()
    expect(page.locator(".surf-plot .scatterlayer").first).to_be_visible()
    page.get_by_role("slider").press("ArrowRight")
    expect(page).to_have_url(re.compile("k=6"))
    expect(cards_at(page, 6)).to_have_count(2)


def test_cards_and_marker_follow_the_thumb_and_play_sweeps_k(page, address):
    page.goto(f"{address}/parsimony?method=pursuit")
    expect(cards_at(page, 5)).to_have_count(1)
    drag_k(page, 5, 12, release=False)
    expect(cards_at(page, 12)).to_have_count(1)
    expect(page.locator(".surf-marker").first).to_contain_text("K = 12: 0.")
    assert "k=" not in page.url
    drag_k(page, 27)
    page.get_by_role("button", name="Play through K").click()
    expect(cards_at(page, 30)).to_have_count(1)
    page.go_back()
    expect(cards_at(page, 27)).to_have_count(1)


def test_thumbnails_and_three_rows_of_both_cards_are_in_view_and_the_keys_step(page, address):
    page.goto(f"{address}/images")
    tiles, cards = page.locator(".surf-thumbnail"), page.locator(".surf-card")
    third_rows = (cards.nth(place).locator(".surf-concept").nth(2) for place in (0, 1))
    for element in (tiles.first, *third_rows):
        expect(element).to_be_in_viewport(ratio=1)
    for key, place in (("ArrowRight", 1), ("ArrowRight", 2), ("ArrowLeft", 1)):
        page.keyboard.press(key)
        expect(cards.first).to_have_attribute(
            "data-image", tiles.nth(place).get_attribute("data-image")
        )


@pytest.mark.parametrize("path", ["", "images", "concepts", "parsimony", "atlas", "layers"])
def test_a_phone_gets_one_column_with_bars(page, address, path):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{address}/{path}")
    track = page.locator(".surf-track").first
    expect(track).to_be_visible()
    assert track.bounding_box()["width"] > 60
    assert page.locator(".surf-page").evaluate("page => page.scrollWidth") <= 390


def test_a_patch_opens_its_source_image(page, address):
    page.goto(f"{address}/concepts?class=panda&method=ice")
    page.locator(".surf-example summary").first.click()
    page.get_by_role("link", name="Explain it").click()
    expect(page.locator(".surf-file", has_text="panda/")).to_be_in_viewport()
    expect(page.get_by_text("This is a training image.")).to_be_visible()
    page.go_back()
    expect(page.locator('select[aria-label="Class"]')).to_have_value("panda")


def test_the_atlas_finds_the_black_corners_by_words(page, address):
    page.goto(f"{address}/atlas")
    page.get_by_label("Search", exact=True).fill("black corner")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Matching names come first")).to_be_visible()
    entry = page.locator(".surf-entry").nth(1)
    entry.click()
    expect(
        page.locator(f'section[data-concept="{entry.get_attribute("data-concept")}"]')
    ).to_be_visible()
    expect(page.get_by_text("8,677 images, by its score")).to_be_visible()
    choose(page, "Order", "suspects")
    expect(page.get_by_text("a lead and no verdict")).to_be_visible()


def test_layers_shows_the_shipped_depths_and_traces_a_concept(page, address):
    page.goto(f"{address}/layers")
    expect(page.locator(".surf-table")).to_contain_text("layer4.1")
    page.locator(".surf-card .surf-chip").nth(1).click()
    expect(page.locator(".surf-flow")).to_contain_text("above the baseline")


@pytest.mark.parametrize(
    ("chart", "query"),
    [
        ("predicted and other classes", "sort=mae"),
        ("for each class", "true=.*sort=emd"),
    ],
)
def test_charts_click_through_to_images(page, address, chart, query):
    page.goto(f"{address}/benchmark")
    chart = page.get_by_role("img", name=chart).first
    chart.scroll_into_view_if_needed()
    mark = chart.locator(".point").first
    mark.scroll_into_view_if_needed()
    mark.hover(force=True)
    expect(page.locator(".hovertext")).to_be_visible()
    mark.click(force=True)
    expect(page).to_have_url(re.compile(f"/images\\?.*{query}"))
    expect(page.locator(".surf-thumbnail").first).to_be_visible()
