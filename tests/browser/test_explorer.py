"""Journeys through the running app, on the real photos."""

import re

import pytest
from PIL import Image
from playwright.sync_api import expect
from support import serving


@pytest.fixture(scope="module")
def address(caltech):
    with serving("serve", "-w", caltech.folder) as server:
        yield server.address


def settled(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def test_open_guess_reveal_pick_an_image_and_move_k(page, address):
    page.goto(address)
    titles = page.locator(".surf-card header b")
    expect(titles).to_have_text(["Class 1", "Class 2"])
    expect(page.locator(".surf-leading .surf-patch")).to_have_count(24)
    page.get_by_role("radio", name="Class 1").click()
    expect(page).to_have_url(re.compile("guess=1"))
    page.get_by_role("button", name="Reveal").click()
    expect(page.get_by_text("Could the cards have told you?")).to_be_visible()
    assert sorted(titles.all_inner_texts()[:2]) == ["Airplane", "Helicopter"]
    expect(page.locator(".surf-card", has_text="The taller total")).to_contain_text("Airplane")

    page.get_by_role("link", name="Images").click()
    tile = page.locator(".st-key-tile-3 button")
    name = tile.text_content().split(",")[0]
    tile.click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    expect(page.locator(".surf-waterfall")).to_have_count(2)
    page.reload()
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    settled(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Cards (PNG)").click()
    assert Image.open(download.value.path()).width == 2100

    page.get_by_role("link", name="Parsimony").click()
    expect(page.get_by_text("CRAFT, K = 5")).to_have_count(2)
    settled(page)
    page.get_by_role("slider", name="Concepts a class (K)").press("ArrowRight")
    expect(page).to_have_url(re.compile("k=6"))
    expect(page.get_by_role("button", name="Compute it").first).to_be_visible()
    expect(page.get_by_text("CRAFT, K = 6")).to_have_count(2)
    expect(page.locator(".surf-card").first.locator(".surf-bar")).to_have_count(8)


def test_a_patch_opens_its_source_image(page, address):
    page.goto(f"{address}/concepts?class=panda&method=ice")
    patch = page.locator(".surf-framed a").first
    name = patch.get_attribute("title")
    patch.click()
    expect(page.get_by_role("heading", name=name)).to_be_in_viewport()
    expect(page.get_by_text("This is a training image.")).to_be_visible()
    assert name.startswith("panda/")


@pytest.mark.parametrize(
    ("chart", "query"),
    [
        ("split", "sort=mae"),
        ("by-class", "true=.*sort=emd"),
        ("confusion-model", "true=.*predicted="),
    ],
)
def test_the_benchmarks_charts_click_through_to_images(page, address, chart, query):
    page.goto(f"{address}/benchmark")
    expect(page.get_by_text("C-SHAP-Eval (CE)")).to_be_visible()
    settled(page)
    mark = page.locator(f".st-key-{chart} .point").first
    mark.scroll_into_view_if_needed()
    mark.hover(force=True)
    expect(page.locator(".hovertext")).to_be_visible()
    mark.click(force=True)
    expect(page).to_have_url(re.compile(f"/images\\?.*{query}"))
    expect(page.locator(".st-key-tile-0 button")).to_be_visible()
