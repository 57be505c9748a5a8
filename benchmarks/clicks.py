"""Timing what a person does in a real browser, from the input to the painted result."""

import itertools
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from harness import sized
from playwright.sync_api import Locator, Page, expect

# The clock starts at the first input event. It stops at the frame after the elements have changed
# and their pictures have loaded.
_WATCH = """([selector, events]) => {
    const found = () => [...document.querySelectorAll(selector)];
    // Writing out a card's HTML at every frame would itself take milliseconds.
    const shown = () => found().map(each => each.textContent).join();
    const loading = () => found().some(each =>
        [...each.querySelectorAll("img:not([loading=lazy])")].some(image => !image.complete));
    const frame = () => new Promise(requestAnimationFrame);
    const before = shown();
    const hasChanged = () => !["", before].includes(shown());
    let start;
    for (const kind of events)
        addEventListener(kind, event => start ??= event.timeStamp, {capture: true, once: true});
    window.painted = (async () => {
        const deadline = performance.now() + 120000;
        while (start === undefined || loading() || !hasChanged()) {
            if (performance.now() > deadline) throw new Error("Nothing was painted.");
            await frame();
        }
        await new Promise(done => setTimeout(done));
        return performance.now() - start;
    })();
}"""
_CARDS, _ROWS = ".surf-card", ".surf-rows"
_CLICKS, _PAUSE_SECONDS = sized(20, 2), sized(1.0, 0.1)


def _open(page: Page, address: str, selector: str) -> None:
    page.goto(address)
    page.wait_for_selector(selector, timeout=600_000)
    time.sleep(3 * _PAUSE_SECONDS)


def _time(page: Page, selector: str, act: Callable[[], object], event: str) -> float:
    page.evaluate(_WATCH, [selector, [event]])
    act()
    return page.evaluate("window.painted")


def _time_click(page: Page, target: Locator, selector: str = _CARDS) -> float:
    """A person looks, points, and clicks a moment later."""
    time.sleep(_PAUSE_SECONDS)
    target.hover()
    time.sleep(_PAUSE_SECONDS / 4)
    page.mouse.down()
    return _time(page, selector, page.mouse.up, "pointerup")


def _time_choices(page: Page, label: str, selector: str, values: Sequence[str]) -> list[float]:
    menu, times = page.locator(f'select[aria-label="{label}"]'), []
    for value in itertools.islice(itertools.cycle(values), _CLICKS):
        menu.focus()
        time.sleep(_PAUSE_SECONDS)
        times.append(_time(page, selector, partial(menu.select_option, value), "change"))
        menu.blur()
    return times


def time_browsing(page: Page, address: str, methods: Sequence[str]) -> dict[str, list[float]]:
    """Return the milliseconds of each kind of click. `methods` are fitted at K = 5."""
    _open(page, f"{address}/images?method={methods[0]}", _CARDS)
    tiles = page.locator(".surf-thumbnail").all()[1:]
    times = [_time_click(page, tile) for tile in itertools.islice(itertools.cycle(tiles), _CLICKS)]
    found = {"Another image": times}
    found["Another method"] = _time_choices(page, "Method", _CARDS, [*methods[1:], methods[0]])

    _open(page, f"{address}/concepts?method={methods[0]}", _ROWS)
    menu = page.locator('select[aria-label="Class"]')
    classes = menu.evaluate("menu => [...menu.options].map(option => option.value)")
    others = [name for name in classes if name != menu.input_value()]
    return found | {"Another class": _time_choices(page, "Class", _ROWS, others)}


def time_atlas(page: Page, address: str, method: str) -> dict[str, list[float]]:
    _open(page, f"{address}/atlas?method={method}", ".surf-entry")
    rows = itertools.cycle(page.locator(".surf-entry").all()[::-1])
    times = [_time_click(page, row, ".surf-result") for row in itertools.islice(rows, _CLICKS)]
    menu = page.locator('select[aria-label="Relied on by"]')
    classes = menu.evaluate("menu => [...menu.options].map(option => option.value)")[1:]
    by_class = _time_choices(page, "Relied on by", ".surf-listed", classes)
    return {"Another concept": times, "Another class's concepts": by_class}


def time_dragging(page: Page, address: str, method: str) -> list[float]:
    """Drags the thumb from K = 5 upwards without letting go, waiting at each K for its cards."""
    _open(page, f"{address}/parsimony?method={method}", _CARDS)
    box = page.get_by_role("slider").bounding_box()
    assert box

    def move_to(k: int) -> None:
        page.mouse.move(box["x"] + 8 + (box["width"] - 16) * (k - 1) / 29, box["y"] + 8)

    move_to(5)
    page.mouse.down()
    times = [
        _time(page, f'{_CARDS}[data-k="{k}"]', partial(move_to, k), "input")
        for k in range(6, 6 + _CLICKS)
    ]
    page.mouse.up()
    return times


def time_uploads(page: Page, address: str, photos: Sequence[Path]) -> list[float]:
    """Return each upload's milliseconds. The first also loads the model."""
    _open(page, f"{address}/images", _CARDS)
    field, times = page.locator("input[type=file]"), []
    for photo in photos:
        # Version 0.2 has its field in a popover, and keeps a used one until its rerun ends.
        if not field.count():
            page.get_by_role("button", name="Upload a photo").click()
        time.sleep(_PAUSE_SECONDS)
        expect(field).to_have_count(1, timeout=60_000)
        times.append(_time(page, _CARDS, partial(field.set_input_files, photo), "change"))
    return times
