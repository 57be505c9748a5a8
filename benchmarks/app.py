"""Start-up, click and memory figures in a real browser. Needs SURF_CALTECH101 and Chromium.

python benchmarks/app.py
"""

import statistics
import tempfile
import time
from pathlib import Path

from harness import Run, browser_page, free_port, print_machine, print_times, running, wait_for_port
from playwright.sync_api import Page

from explorer.workspace.jobs import Job
from explorer.workspace.workspace import Workspace

LATER_STARTS = 3
# From the click until the frame after the new image's heading and cards are in the page.
CLICK_TO_PAINT = """async (place) => {
    const tile = document.querySelector(`.st-key-tile-${place} button`);
    const name = tile.textContent.split(",")[0];
    const photo = () => document.querySelector(".surf-card .surf-photo")?.src;
    const before = photo(), start = performance.now();
    tile.click();
    const frame = () => new Promise(requestAnimationFrame);
    const titled = () => [...document.querySelectorAll("h2")].some(h => h.textContent == name);
    while (!titled() || !photo() || photo() == before) await frame();
    await frame();
    const cards = performance.now() - start;
    const app = document.querySelector("[data-testid=stApp]");
    while (app.dataset.testScriptState != "notRunning") await frame();
    await frame();
    return [cards, performance.now() - start];
}"""


def seconds_to_helicopter(page: Page, run: Run, port: int) -> float:
    wait_for_port(run, port)
    page.goto(f"http://127.0.0.1:{port}", wait_until="commit")
    page.wait_for_function("document.querySelectorAll('.surf-card').length == 2", timeout=120_000)
    return run.seconds


def time_clicks(page: Page, port: int, grid_page: int, label: str) -> None:
    page.goto(f"http://127.0.0.1:{port}/images?page={grid_page}")
    page.wait_for_selector(".st-key-scatter .point")
    times = []
    for place in range(1, 25):
        time.sleep(0.5)
        times.append(page.evaluate(CLICK_TO_PAINT, place))
    for part, values in zip(("cards", "whole page"), zip(*times, strict=True), strict=True):
        print_times(f"{label}, {part}", values)


def main(scratch: Path, page: Page) -> None:
    folder, port = scratch / "workspace", free_port()
    serve, cache = ("serve", "-w", folder, "--port", port), str(scratch / "cache")
    with running(*serve, SURF_CACHE_DIR=cache) as run:
        print(f"New workspace to the helicopter: {seconds_to_helicopter(page, run, port):.1f} s")
        time_clicks(page, port, 3, "Another image, while the worker embeds")
        workspace = Workspace(folder)
        while Job("embeddings").plan(workspace):
            time.sleep(1)
        print(f"Held-out images embedded after {run.seconds:.0f} s")
        time_clicks(page, port, 1, "Another image")
        print(f"Peak memory of the app and its worker: {run.peak_gb:.2f} GB")
    starts = []
    for _ in range(LATER_STARTS):
        page.goto("about:blank")
        with running(*serve, SURF_CACHE_DIR=cache) as run:
            starts.append(seconds_to_helicopter(page, run, port))
    print(f"Later start to the helicopter: median {statistics.median(starts):.1f} s")


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as temporary, browser_page() as opened:
        main(Path(temporary), opened)
