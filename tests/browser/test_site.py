"""The static site, opened from a disk."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from browsing import cards_at, choose
from playwright.sync_api import expect
from walking import Walk


def test_every_page_works_from_a_disk_and_fetches_nothing_else(page, run, tiny, tmp_path):
    site = tmp_path / "a site"
    run("site", tiny, "--out", site, "--methods", "ice,pursuit", "--images", 3)
    fetched, walk = [], Walk(page)
    page.on("request", lambda request: fetched.append(request.url))
    page.goto((site / "index.html").as_uri() + "?method=ice")
    page.get_by_role("radio", name="Class 1").click()
    page.get_by_role("button", name="Reveal").click()
    expect(page.locator(".surf-answer")).to_contain_text(re.compile("Your guess was|You guessed"))
    expect(page.locator("footer")).to_contain_text("drawn sample")

    walk.wander("home", steps=5)
    choose(page, "Method", "pursuit")

    page.get_by_role("link", name="Images").click()
    expect(method := page.get_by_label("Method", exact=True)).to_have_value("pursuit")
    walk.wander("images", steps=8)
    tile = page.locator(".surf-thumbnail").nth(2)
    choose(page, "Method", "pursuit")
    tile.click()
    choose(page, "Method", "ice")
    card = page.locator(
        f'.surf-card[data-method="ice"][data-image="{tile.get_attribute("data-image")}"]'
    )
    expect(card).to_have_count(2)
    page.reload()
    expect(card).to_have_count(2)

    choose(page, "Method", "pursuit")
    page.get_by_role("link", name="Concepts").click()
    expect(page.locator(".surf-example").first).to_be_visible()
    page.get_by_role("link", name="Benchmark").click()
    expect(page.locator(".surf-table")).to_contain_text("Pursuit")
    page.get_by_role("link", name="Choosing K").click()
    expect(method).to_have_value("pursuit")
    choose(page, "Method", "ice")
    expect(page.locator(".surf-plot .scatterlayer").first).to_be_visible()
    page.get_by_role("slider").press("End")
    expect(cards_at(page, 30)).to_have_count(2)
    page.go_back()
    expect(cards_at(page, 5)).to_have_count(2)
    assert all(url.startswith(site.as_uri()) for url in fetched)
    assert all(Path(unquote(urlsplit(url).path)).is_file() for url in fetched)
