"""From the command to the helicopter's two cards in a real browser, for a new workspace and later.

python benchmarks/start.py

The photos and ResNet-50's weights are on the machine already. A new workspace has an empty cache.
"""

import statistics
import tempfile
from pathlib import Path

from harness import browser_page, free_port, print_machine, running, sized, wait_for_port
from playwright.sync_api import Page

from explorer.models.loading.hub import fetch_base
from explorer.models.training.recipe import RESNET50

STARTS = sized(5, 1)


def seconds_to_helicopter(page: Page, home: Path) -> tuple[float, float]:
    """Until the server listens, and until the cards are there."""
    page.goto("about:blank")
    port, folders = free_port(), {"SURF_DATA_DIR": str(home), "SURF_CACHE_DIR": str(home / "cache")}
    with running("serve", "--port", port, **folders) as run:
        wait_for_port(run, port)
        listening = run.seconds
        page.goto(f"http://127.0.0.1:{port}", wait_until="commit")
        page.wait_for_function(
            "document.querySelectorAll('.surf-card').length == 2", timeout=120_000
        )
        return listening, run.seconds


def main(scratch: Path, page: Page) -> None:
    for label in ("New workspace", "Later start"):
        runs = [seconds_to_helicopter(page, scratch / str(number)) for number in range(STARTS)]
        listening, shown = map(statistics.median, zip(*runs, strict=True))
        slowest = max(run[1] for run in runs)
        print(f"{label}: median {shown:.1f} s, slowest {slowest:.1f} s, port at {listening:.1f} s")


if __name__ == "__main__":
    print_machine()
    fetch_base(RESNET50)
    with tempfile.TemporaryDirectory() as temporary, browser_page() as opened:
        main(Path(temporary), opened)
