"""Erasing a box of a photo on Images, with a mouse, keys and a finger."""

import re

from browsing import settled
from playwright.sync_api import expect
from support import serving


def _place(page, left, top):
    """Return where on the screen a point of the view lies, given in its 224 units."""
    box = page.locator(".surf-photo").first.bounding_box()
    return {"x": box["x"] + box["width"] * left / 224, "y": box["y"] + box["height"] * top / 224}


def _shows(page, box):
    expect(page).to_have_url(re.compile(f"erase={box.replace(',', '%2C')}(&|$)"))
    expect(page.locator("#surf-erase-box")).to_have_attribute("data-box", box)


def test_a_box_is_dragged_moved_by_keys_kept_in_the_address_and_drawn_by_a_finger(page, tiny):
    with serving("serve", "-w", tiny.folder) as server:
        page.goto(f"{server.address}/images")
        heading, badges = page.locator(".surf-subject h2"), page.locator(".surf-card .surf-badge")
        expect(heading).to_contain_text("The model says")
        name = page.locator(".surf-file").inner_text()
        settled(page)
        page.mouse.move(**_place(page, 200, 180))
        page.mouse.down()
        page.mouse.move(**_place(page, -20, 40), steps=3)
        page.mouse.up()
        _shows(page, "0,40,200,140")
        expect(badges).to_have_text(["Original", "Box erased"] * 2)
        expect(page.locator(".surf-picture[open]")).to_have_count(0)
        said = heading.inner_text()
        assert re.match("With the box erased.* goes from", said)
        page.reload()
        expect(heading).to_have_text(said)
        page.go_back()
        expect(heading).to_contain_text("The model says")
        expect(page.locator("#surf-erase-box")).to_be_hidden()

        page.get_by_role("link", name="Erase a part").press("Enter")
        _shows(page, "84,84,56,56")
        for key in ("ArrowRight", "ArrowRight", "Shift+ArrowUp"):
            page.keyboard.press(key)
        _shows(page, "100,84,56,48")
        expect(page.locator(".surf-file")).to_have_text(name)
        page.keyboard.press("Delete")
        expect(heading).to_contain_text("The model says")

        page.set_viewport_size({"width": 390, "height": 800})
        page.locator(".surf-photo").scroll_into_view_if_needed()
        finger = page.context.new_cdp_session(page)
        finger.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
        start, middle, end = (_place(page, 20 + step, 20 + 2 * step) for step in (0, 40, 80))
        for kind, points in (("Start", [start]), ("Move", [middle]), ("Move", [end]), ("End", [])):
            finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        _shows(page, "20,20,80,160")
        page.locator(".surf-thumbnail").nth(1).click()
        expect(heading).to_contain_text("The model says")
