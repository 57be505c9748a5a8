"""A user's own workspace: its first page, reviewing labels, comparing, and switching."""

import re
from pathlib import Path

import numpy as np
import pytest
from browsing import choose, settled
from playwright.sync_api import expect
from support import own_model, serving, wait_until

from explorer.data.datasets.sample import CLASSES
from explorer.workspace.building.recent_workspaces import workspace_id


@pytest.fixture
def own(pictures, tiny_weights, tmp_path, run, page):
    """The app on a workspace with one stray photo, beside a second with a new head."""
    sorted((pictures / "bus").iterdir())[0].rename(pictures / "boat" / "stray.png")
    run("build", tmp_path / "second", "--data", pictures, "--model", "tiny", "--methods", "pursuit")
    model = own_model(tiny_weights, CLASSES)
    run("build", tmp_path / "first", "--data", pictures, *model, "--methods", "pursuit")
    with serving("serve", "-w", tmp_path / "first") as server:
        page.goto(server.owners_link)
        yield server.address


def _undo_and_step(page):
    """From the first photo, which was corrected to a bus. The second was kept."""
    menu, tally = page.get_by_label("Your decision"), page.locator(".surf-footnote")
    page.keyboard.press("u")
    expect(page.get_by_text("nothing to undo")).to_be_visible()
    page.keyboard.press("k")
    expect(tally).to_contain_text("2 kept and 0 corrected")
    page.keyboard.press("u")
    expect(tally).to_contain_text("1 kept and 1 corrected")
    expect(menu).to_have_value("bus")

    menu.focus()
    menu.select_option("")
    expect(tally).to_contain_text("1 kept and 0 corrected")
    for key in ("ArrowLeft", "ArrowDown", "End", "b", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.get_by_text("Page 2 of")).to_be_visible()
    expect(tally).to_contain_text("1 kept and 0 corrected")


def _press_faster_than_the_server(page):
    """From the second photo, with one label kept. Only what a button has shown is stored."""
    correct = page.get_by_role("button", name="Correct to")
    for place in (3, 4, 5):
        shown = page.locator("h2").inner_text().rpartition(" ")[2]
        expect(correct).to_have_text(f"C Correct to {shown}")
        name = page.locator(".surf-photo").get_attribute("alt")
        correct.click()
        expect(page.get_by_text(f"Saved: {name} is {shown}.")).to_be_visible()
        expect(page.get_by_text(f"Page {place} of")).to_be_visible()

    held = []
    page.route("**/surf/view/**", lambda route: held.append(route), times=1)
    for key in "ccc":
        page.keyboard.press(key)
    wait_until(lambda: page.wait_for_timeout(10) or held)
    held[0].continue_()
    expect(page.get_by_text("Page 6 of")).to_be_visible()
    # This press began on the sixth photo's button, and ends on the seventh's.
    correct.hover()
    page.mouse.down()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_text("Page 7 of")).to_be_visible()
    page.mouse.up()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_text("Page 8 of")).to_be_visible()
    expect(page.get_by_text("0 kept and 4 corrected")).to_be_visible()


def test_it_opens_on_its_mistakes_and_one_key_corrects_a_label(page, own, tmp_path):
    expect(page.get_by_role("heading", name="Mistakes", exact=True)).to_be_visible()
    expect(page.get_by_text("The helicopter")).to_have_count(0)
    page.get_by_role("radio", name="Doubtful labels").click()
    expect(page.get_by_text("boat/stray.png")).to_be_visible()
    page.keyboard.press("c")
    expect(page.get_by_text("0 kept and 1 corrected")).to_be_visible()
    expect(page).to_have_url(re.compile("at=2"))
    page.get_by_role("button", name="Keep").dblclick()
    expect(page.get_by_text("1 kept and 1 corrected")).to_be_visible()
    page.go_back()
    page.go_back()
    page.reload()
    expect(page.get_by_label("Your decision")).to_have_value("bus")
    with page.expect_download() as download:
        page.get_by_role("button", name="Corrected table").click()
    assert "stray.png,bus," in Path(download.value.path()).read_text()

    _undo_and_step(page)
    _press_faster_than_the_server(page)

    page.get_by_role("radio", name="Another model").click()
    choose(page, "Compare with", workspace_id(tmp_path / "second"))
    expect(page.locator(".surf-card .surf-badge")).to_have_text(["first", "second"])


def test_back_and_forward_follow_a_switch_of_workspace(page, own, tmp_path):
    page.goto(f"{own}/workspaces")
    page.locator(f".st-key-open-{workspace_id(tmp_path / 'second')} button").click()
    for move, name in ((None, "second"), (page.go_back, "first"), (page.go_forward, "second")):
        if move:
            move()
        expect(page.get_by_role("heading", name=f"{name} Open")).to_be_visible()
        settled(page)


def test_import_and_score_scores(page, own, tmp_path):
    vectors = np.random.default_rng(0).random((8, 128))
    np.savez(tmp_path / "mine.npz", concept_vectors=vectors, projection="pursuit", active=3)
    page.goto(f"{own}/workspaces")
    page.locator("input[type=file]").set_input_files(tmp_path / "mine.npz")
    expect(page.get_by_text("mine.npz")).to_be_visible()
    settled(page)
    page.get_by_role("button", name="Import and score").click()
    expect(
        page.get_by_role("row", name=re.compile(r"mine \(K = 3\).*\d\.\d")).first
    ).to_be_visible()
