"""Clicks in the Atlas of a SYNTHETIC dictionary of 32,000 latents, in a real browser.

python benchmarks/large_atlas.py WORKSPACE

Each latent is a random mix of a few training embeddings, so the scores mean nothing.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from clicks import time_atlas
from harness import (
    browser_page,
    free_port,
    linked_copy,
    print_machine,
    report,
    running,
    sized,
    wait_for_port,
)

from explorer.arrays import unit_rows
from explorer.workspace.workspace import Workspace

LATENTS, ACTIVE, MIXED = sized(32_000, 200), 16, 3


def write_dictionary(workspace: Workspace, path: Path) -> None:
    rows = workspace.embeddings.pooled(workspace.images.having("train"))
    mean, random = rows.mean(axis=0), np.random.default_rng(0)
    vectors = unit_rows((rows - mean)[random.integers(len(rows), size=(LATENTS, MIXED))].sum(1))
    np.savez(
        path,
        concept_vectors=vectors,
        projection="topk",
        active=ACTIVE,
        encoder=vectors / ACTIVE,
        encoder_bias=np.zeros(LATENTS),
        input_mean=mean,
    )


def main(built: Workspace, scratch: Path) -> None:
    folder = linked_copy(built.folder, scratch / "workspace", "photos", "model", "embeddings")
    write_dictionary(built, file := scratch / "large.npz")
    report(f"Importing {LATENTS:,} latents", "import", file, "-w", folder, "--name", "large")
    report("Making their atlas", "concepts", "-w", folder, "--method", "large")
    port = free_port()
    with running("serve", "-w", folder, "--port", port, SURF_TOKEN="mine") as run:
        wait_for_port(run, port)
        with browser_page() as page:
            page.goto(f"http://127.0.0.1:{port}/?token=mine")
            time_atlas(page, f"http://127.0.0.1:{port}", "large")
        print(f"The app's peak memory: {run.peak_gb:.2f} GB")


if __name__ == "__main__":
    print_machine()
    workspace = Workspace(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory(dir=workspace.folder.parent) as temporary:
        main(workspace, Path(temporary))
