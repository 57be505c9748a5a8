"""Steps that several browser tests take."""

from playwright.sync_api import expect

_SECTIONS = {
    **dict.fromkeys(("Mistakes", "Images", "Concepts", "Atlas"), "Explore"),
    **dict.fromkeys(("Benchmark", "Choosing K", "Layers", "Study"), "Measure"),
}


def settled(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.locator(".surf-view[aria-busy]")).to_have_count(0)


def from_menu(page, title):
    page.get_by_test_id("stHeader").get_by_text(_SECTIONS[title]).first.click()
    page.get_by_role("menuitem", name=title).click()


def choose(page, label, value):
    page.locator(f'select[aria-label="{label}"]').select_option(value)


def cards_at(page, k):
    return page.locator(f'.surf-card[data-k="{k}"]')


def drag_k(page, *ks, release=True):
    box = page.get_by_role("slider").bounding_box()
    for place, k in enumerate(ks):
        x = box["x"] + 8 + (box["width"] - 16) * (k - 1) / 29
        page.mouse.move(x, box["y"] + box["height"] / 2, steps=3)
        if not place:
            page.mouse.down()
    if release:
        page.mouse.up()
