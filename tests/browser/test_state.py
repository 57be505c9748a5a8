"""The page, its address and its history agree, however fast somebody acts."""

import re
import time

import numpy as np
from browsing import cards_at, choose, drag_k, settled
from playwright.sync_api import expect
from support import encoded, serving, sign_in

import explorer


def test_back_returns_to_the_earlier_puzzle_as_it_was(page, address):
    page.goto(address)
    page.get_by_role("radio", name="Class 2").click()
    page.get_by_role("button", name="Reveal").click()
    said = page.locator(".surf-answer").filter(has_text="The model said").inner_text()
    page.get_by_role("button", name="Another one").dblclick()
    expect(
        page.get_by_text(re.compile(r"Image 2 of \d+: one of the model's mistakes"))
    ).to_be_visible()
    expect(page.locator(".surf-answer")).to_be_empty()
    page.go_back()
    expect(page.locator(".surf-answer")).to_have_text(said, use_inner_text=True)
    page.go_back()
    expect(page.get_by_role("radio", name="Class 2")).to_be_checked()
    expect(page.locator(".surf-answer")).to_be_empty()


def test_one_action_is_one_history_entry_on_images_and_benchmark(page, address):
    page.goto(f"{address}/images")
    page.locator(".surf-thumbnail").nth(2).click()
    chosen, entries = page.url, page.evaluate("history.length")
    choose(page, "True class", "panda")
    expect(page.locator(".surf-card").first).to_have_attribute("data-image", re.compile("^panda/"))
    assert page.evaluate("history.length") == entries + 1
    page.go_back()
    expect(page).to_have_url(chosen)
    expect(page.locator('select[aria-label="True class"]')).to_have_value("")

    page.goto(f"{address}/benchmark")
    page.get_by_role("radio", name="SURF-MAE").click()
    choose(page, "Compare with", "ice")
    expect(page).to_have_url(re.compile("against=ice"))
    page.go_back()
    expect(page).to_have_url(f"{address}/benchmark?metric=mae")
    expect(page.get_by_role("radio", name="SURF-MAE")).to_be_checked()
    settled(page)
    chart = page.get_by_role("img", name="for each class").first
    chart.scroll_into_view_if_needed()
    chart.locator(".point").first.click(force=True)
    expect(page).to_have_url(re.compile(r"/images\?.*sort=mae"))
    expect(page.locator(".surf-card").first).to_be_visible()


def test_the_last_k_wins_against_a_slow_server(page, address):
    def slowly(route):
        time.sleep(0.4 * (route.request.method == "POST"))
        route.continue_() if route.request.method == "POST" else route.fulfill(status=204)

    page.route("**/surf/view/**", slowly)
    page.goto(f"{address}/parsimony?method=pursuit")
    expect(cards_at(page, 5)).to_have_count(1)
    for high, low in ((20, 1), (21, 2), (22, 3)):
        drag_k(page, high), drag_k(page, low)
        expect(cards_at(page, low)).to_have_count(1)
        settled(page)
        assert (page.url.rpartition("k=")[2][0], cards_at(page, low).count()) == (str(low), 1)
        expect(page.get_by_role("slider")).to_have_value(str(low))
    page.unroute_all(behavior="ignoreErrors")


def test_the_reveal_beside_sobol_cards_does_not_say_that_they_add_up(page, address):
    page.goto(f"{address}/?revealed=1")
    expect(page.locator(".surf-answer")).to_contain_text("these bars could not tell you")
    page.get_by_role("link", name="Show them").click()
    expect(page.locator(".surf-answer")).to_contain_text("The cards could not tell you")
    totals = re.findall(r"[+−]\d+\.\d\d", page.locator(".surf-verdict").inner_text())
    for total in totals:
        expect(page.locator(".surf-explanations .surf-total", has_text=total).first).to_be_visible()
    assert len(totals) == 2


def test_the_image_stays_when_the_method_changes_and_an_upload_replaces_it(page, address, caltech):
    page.goto(f"{address}/images?sort=emd")
    card = page.locator(".surf-card").first
    name = card.get_attribute("data-image")
    choose(page, "Method", "ice")
    expect(card).to_have_attribute("data-method", "ice")
    expect(card).to_have_attribute("data-image", name)
    photo = {"name": "mine.png", "mimeType": "image/png", "buffer": encoded(caltech.photos.open(0))}
    with page.expect_file_chooser() as opened:
        page.get_by_label("Upload a photo").click()
    opened.value.set_files(photo)
    expect(card).to_have_attribute("data-image", "mine.png")
    expect(card).to_have_attribute("data-method", "ice")
    assert "image=" not in page.url
    page.reload()
    expect(card).to_have_attribute("data-image", "mine.png")
    page.go_back()
    expect(card).to_have_attribute("data-image", name)


def test_compared_methods_are_named_and_differ_in_colour(page, address):
    page.goto(f"{address}/images?method=pursuit&compare=ice")
    expect(page.locator(".surf-card header > span")).to_contain_text(
        ["Pursuit", "ICE", "ICE", "Pursuit"]
    )
    keys = page.locator(".surf-grouped").first.locator("p i")
    assert len(set(keys.evaluate_all("keys => keys.map(key => key.style.background)"))) == 3


def test_a_mistake_is_labelled_in_words_and_charts_keep_their_labels_at_1024(page, address):
    page.set_viewport_size({"width": 1024, "height": 800})
    page.goto(f"{address}/images?mistakes=True")
    expect(page.locator(".surf-thumbnail").first).to_have_text("mistake")
    page.goto(f"{address}/benchmark")
    chart = page.get_by_role("img", name="for each class").first
    chart.scroll_into_view_if_needed()
    expect(chart.locator(".point").first).to_be_attached()
    assert chart.locator(".xtick text, .ytick text").count() >= 20


def test_a_name_is_saved_on_the_way_out_and_an_import_keeps_its_k(page, tiny):
    halves = {
        "concept_vectors": np.stack([tiny.head.weight] * 2, 1),
        "importances": np.ones((6, 2)),
    }
    explorer.open_workspace(tiny.folder).import_concepts("halves", halves, "linear")
    with serving("serve", "-w", tiny.folder) as server:
        sign_in(page, server.address)
        page.goto(f"{server.address}/concepts?method=ice&class=boat")
        fields = page.locator(".surf-naming input")
        page.route("**/surf/view/**", lambda route: route.abort())
        fields.nth(1).fill("mast")
        page.keyboard.press("Enter")
        expect(page.locator(".surf-failed")).to_be_visible()
        page.unroute_all()
        page.keyboard.press("Enter")
        expect(page.get_by_text("Saved: concept 2 is “mast”.")).to_be_visible()
        fields.first.fill("a hull with a long red stripe 船体")
        page.locator(".surf-region summary").first.click()
        page.get_by_role("link", name="Explain it").click()
        named = page.locator(".surf-card", has_text="a hull with a long red stripe 船体")
        expect(named).to_have_count(1)
        page.goto(f"{server.address}/parsimony?method=halves&k=12")
        expect(page.get_by_text("The cards at K = 2")).to_be_visible()
        expect(page.get_by_role("slider")).to_be_disabled()


def test_deleting_one_import_never_takes_the_next(page, tiny, tmp_path, monkeypatch):
    # The page also lists every workspace that the data folder knows.
    monkeypatch.setenv("SURF_DATA_DIR", str(tmp_path / "data"))
    head = {"concept_vectors": tiny.head.weight[:, None], "importances": np.ones((6, 1))}
    for name in ("first", "second"):
        explorer.open_workspace(tiny.folder).import_concepts(name, head, "linear")
    with serving("serve", "-w", tiny.folder) as server:
        sign_in(page, server.address)
        page.goto(f"{server.address}/workspaces")
        page.get_by_role("button", name="Remove").first.click()
        confirming = page.get_by_role("button", name="Delete it")
        confirming.dblclick(delay=300)
        expect(page.get_by_text("first", exact=True)).to_have_count(0)
        settled(page)
        expect(confirming).to_have_count(0)
    assert tiny.methods.stored_names() == ["second"]


def test_a_menu_that_appears_after_a_wait_shows_its_choice(page, tiny):
    with serving("serve", "-w", tiny.folder) as server:
        page.goto(f"{server.address}/layers?method=ice")
        expect(page.get_by_label("Method", exact=True)).to_have_value("ice")
