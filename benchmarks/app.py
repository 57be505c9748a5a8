"""Start-up, click and memory figures in a real browser. Needs SURF_CALTECH101 and Chromium.

python benchmarks/app.py [WORKSPACE]

It starts a new workspace. WORKSPACE only saves waiting: its embedded images and crops are linked in
once the first start has been timed.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from clicks import time_browsing, time_slider, time_uploads
from harness import (
    Run,
    browser_page,
    free_port,
    linked_copy,
    print_machine,
    running,
    wait_for_port,
)
from playwright.sync_api import Page

from explorer.jobs.goals import Job
from explorer.jobs.queue import EVERYONE, JobQueue, Lane
from explorer.workspace.workspace import Workspace

LATER_STARTS = 5
METHODS = ("craft", "ice", "exact", "mcd", "sae")
NMF_METHODS = ("ice", "craft", "exact")


def seconds_to_helicopter(page: Page, run: Run, port: int) -> float:
    wait_for_port(run, port)
    page.goto(f"http://127.0.0.1:{port}", wait_until="commit")
    page.wait_for_function("document.querySelectorAll('.surf-card').length == 2", timeout=120_000)
    return run.seconds


def time_everything(page: Page, address: str, workspace: Workspace, busy: bool) -> None:
    label = ", during a background fit" * busy
    time_browsing(page, address, METHODS, label)
    for method in NMF_METHODS:
        time_slider(page, address, method, label)
    names = workspace.images.names[busy :: len(workspace.images.names) // 12]
    time_uploads(page, address, [workspace.photos.root / name for name in names], label)


def main(scratch: Path, page: Page, embedded: Path | None) -> None:
    folder, port = scratch / "workspace", free_port()
    address = f"http://127.0.0.1:{port}"
    serve, cache = ("serve", "-w", folder, "--port", port), str(scratch / "cache")
    with running(*serve, SURF_CACHE_DIR=cache) as run:
        print(f"New workspace to the helicopter: {seconds_to_helicopter(page, run, port):.1f} s")
        workspace = Workspace(folder)
        if embedded:
            linked_copy(embedded, folder, "embeddings", "prepared/craft-*")
        while Job("embeddings").plan(workspace):
            time.sleep(1)
        time_everything(page, address, workspace, busy=False)

        workspace.store.remove("parts")
        queue = JobQueue(workspace)
        queue.request(EVERYONE, Lane.CONFIRMED, [Job("scores", "mcd", k) for k in range(31, 51)])
        time_everything(page, address, workspace, busy=True)
        queue.request(EVERYONE, Lane.CONFIRMED, [])
        print(f"Peak memory of the app and its worker: {run.peak_gb:.2f} GB")
    starts = []
    for _ in range(LATER_STARTS):
        page.goto("about:blank")
        with running(*serve, SURF_CACHE_DIR=cache) as run:
            starts.append(seconds_to_helicopter(page, run, port))
    print(f"Later start: median {statistics.median(starts):.1f} s, slowest {max(starts):.1f} s")


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as temporary, browser_page() as opened:
        main(Path(temporary), opened, Path(sys.argv[1]) if sys.argv[1:] else None)
