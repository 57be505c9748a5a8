"""Click and memory figures in a real browser.

python benchmarks/app.py WORKSPACE

It works on a copy that starts without embeddings. They are linked in, to save waiting, once the
first new K has been timed.
"""

import sys
import tempfile
from pathlib import Path

from clicks import time_browsing, time_dragging, time_uploads
from harness import (
    browser_page,
    free_port,
    linked_copy,
    print_machine,
    running,
    sized,
    wait_for_port,
)
from playwright.sync_api import Page

from explorer.workspace.workspace import Workspace

UPLOADS = sized(10, 3)
METHODS = ("craft", "ice", "pursuit")


def main(built: Workspace, scratch: Path, page: Page) -> None:
    folder = linked_copy(built.folder, scratch / "workspace", "photos", "model", "banks", "scores")
    port = free_port()
    address, serve = f"http://127.0.0.1:{port}", ("serve", "-w", folder, "--port", port)
    environment = {"SURF_CACHE_DIR": str(scratch / "cache")}
    with running(*serve, **environment) as run:
        wait_for_port(run, port)
        times = time_dragging(page, address, "craft", ", in a new workspace")
        print(f"The first new K: {times[0]:.0f} ms")
        linked_copy(built.folder, folder, "embeddings")
        for method in sized(("craft", "pursuit"), ()):
            time_dragging(page, address, method)
        time_browsing(page, address, METHODS)
        names = built.images.names[:: len(built.images.names) // UPLOADS][:UPLOADS]
        time_uploads(page, address, [built.photos.root / name for name in names])
        print(f"Peak memory of the app and its worker: {run.peak_gb:.2f} GB")


if __name__ == "__main__":
    print_machine()
    workspace = Workspace(Path(sys.argv[1]))
    with (
        tempfile.TemporaryDirectory(dir=workspace.folder.parent) as temporary,
        browser_page() as opened,
    ):
        main(workspace, Path(temporary), opened)
