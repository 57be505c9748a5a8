"""Timing what a person does in a real browser, from the input to the painted result."""

import itertools
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from harness import print_times
from playwright.sync_api import Locator, Page

# The clock starts at the last input event, and stops at the frame after the pictures have changed.
_WATCH = """(selector) => {
    const pictures = () => [...document.querySelectorAll(selector)].map(e => e.outerHTML).join();
    const frame = () => new Promise(requestAnimationFrame);
    const before = pictures();
    let start;
    for (const kind of ["pointerup", "keyup", "change"])
        addEventListener(kind, event => start = event.timeStamp, {capture: true, once: true});
    window.painted = (async () => {
        const deadline = performance.now() + 30000;
        while (!pictures() || pictures() == before) {
            if (performance.now() > deadline) throw new Error("Nothing was painted.");
            await frame();
        }
        await frame();
        return performance.now() - start;
    })();
}"""
_IDLE = "document.querySelector('[data-testid=stApp]')?.dataset.testScriptState == 'notRunning'"
_CARDS, _PATCHES = ".surf-card header", ".surf-framed"


def _open(page: Page, address: str, selector: str) -> None:
    page.goto(address)
    page.wait_for_selector(selector, timeout=600_000)


def _time(page: Page, selector: str, act: Callable[[], object]) -> float:
    page.wait_for_function(_IDLE)
    time.sleep(0.4)
    page.evaluate(_WATCH, selector)
    act()
    return page.evaluate("window.painted")


def _click(page: Page, target: Locator) -> Callable[[], None]:
    """A bare mouse click, since Playwright's own keeps the page busy with checks."""
    target.hover()
    box = target.bounding_box()
    assert box
    return partial(page.mouse.click, box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def _time_options(page: Page, name: str, selector: str, places: Iterable[int]) -> list[float]:
    times = []
    for place in places:
        page.wait_for_function(_IDLE)
        page.locator(f".st-key-address-{name} input").click()
        times.append(_time(page, selector, _click(page, page.get_by_role("option").nth(place))))
    return times


def time_browsing(page: Page, address: str, methods: Sequence[str], label: str = "") -> None:
    """`methods` are fitted at K = 5, and come first in the list of methods."""
    _open(page, f"{address}/images?method={methods[0]}", ".st-key-scatter .point")
    tiles = (page.locator(f".st-key-tile-{place} button") for place in range(1, 25))
    photo = ".surf-card .surf-photo"
    print_times(f"Another image{label}", [_time(page, photo, _click(page, tile)) for tile in tiles])

    titles = [name.casefold() for name in methods]
    page.locator(".st-key-address-method input").click()
    listed = [text.casefold() for text in page.get_by_role("option").all_inner_texts()]
    page.keyboard.press("Escape")
    places = [listed.index(title) for title in (*titles[1:], titles[0])]
    times = _time_options(page, "method", _CARDS, itertools.islice(itertools.cycle(places), 20))
    print_times(f"Another method{label}", times)

    _open(page, f"{address}/concepts?method={methods[0]}&class=accordion", _PATCHES)
    times = []
    for place in range(1, 21):
        page.wait_for_function(_IDLE)
        page.locator(".st-key-address-class input").click()
        option = page.locator(f"[role=option][aria-posinset='{place + 1}']")
        page.get_by_role("listbox").evaluate(f"list => list.scrollTop = {37 * place}")
        times.append(_time(page, _PATCHES, _click(page, option)))
    print_times(f"Another class{label}", times)


def time_slider(page: Page, address: str, method: str, label: str = "") -> None:
    """Clicks on K from 4 to 18, each of which is new, and then on some of them again."""
    _open(page, f"{address}/parsimony?method={method}", _CARDS)
    slider = page.locator(".st-key-address-k")
    track = slider.get_by_test_id("stSliderTickBar").bounding_box()
    thumb = slider.get_by_role("slider").bounding_box()
    assert track
    assert thumb
    for title, ks in (
        ("A new K", (12, 8, 14, 6, 16, 4, 18, 7)),
        ("A fitted K", (12, 8, 14, 6) * 3),
    ):
        places = [track["x"] + track["width"] * (k - 1) / 29 for k in ks]
        middle = thumb["y"] + thumb["height"] / 2
        times = [_time(page, _CARDS, partial(page.mouse.click, x, middle)) for x in places]
        print_times(f"{title}, {method}{label}", times)


def time_uploads(page: Page, address: str, photos: Sequence[Path], label: str = "") -> None:
    """The first loads the model, and is left out."""
    _open(page, f"{address}/images", _CARDS)
    page.get_by_role("button", name="Upload a photo").click()
    upload = page.locator("input[type=file]").set_input_files
    times = [_time(page, ".surf-card .surf-photo", partial(upload, photo)) for photo in photos]
    print_times(f"An uploaded photo{label}", times[1:])
