"""Time and memory of builds.

python benchmarks/building.py sample
python benchmarks/building.py photos
python benchmarks/building.py methods WORKSPACE [METHOD ...]

`photos` builds 300 of the photos in SURF_CALTECH101 as a user's own folder.
`methods` takes a Caltech-101 workspace whose training images and CRAFT crops are embedded, such as
the one that `make assets` leaves, and fits and scores each method at K = 5 in a copy of it.
"""

import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from harness import linked_copy, print_machine, report

from explorer.cli.ship import SCORED_KS
from explorer.data.datasets import caltech101
from explorer.storage.store import Store
from explorer.workspace.manifest import Manifest

# HU-MCD's prepared files are its segments' embeddings, and CRAFT's are its crops'.
EMBEDDED = ("photos", "model", "embeddings", "segments", "prepared/craft-*", "prepared/humcd-*")


def fit_each_method(built: Path, copy: Path, methods: list[str]) -> None:
    store = Store(linked_copy(built, copy, *EMBEDDED))
    manifest = Manifest.read(store)
    # A shipped model gets its banks and scores back on opening, and nothing would be fitted.
    replace(manifest, model=replace(manifest.model, shipped=False)).write(store)
    for method in methods or [method.name for method in SCORED_KS]:
        report(f"{method}, K = 5", "benchmark", "-w", copy, "--methods", method)


def build_own_folder(scratch: Path) -> None:
    root = caltech101.locate(Path(os.environ["SURF_CALTECH101"]), scratch)
    for name in ("airplanes", "butterfly", "elephant", "helicopter", "laptop"):
        (scratch / "photos" / name).mkdir(parents=True)
        for photo in sorted((root / name).iterdir())[:60]:
            shutil.copy(photo, scratch / "photos" / name)
    report("300 photos, from nothing", "build", "-w", scratch / "w", "--data", scratch / "photos")


if __name__ == "__main__":
    print_machine()
    match sys.argv[1:]:
        case ["sample"]:
            with tempfile.TemporaryDirectory() as scratch:
                report("The sample, from nothing", "build", "-w", scratch, "--sample")
        case ["photos"]:
            with tempfile.TemporaryDirectory() as scratch:
                build_own_folder(Path(scratch))
        case ["methods", workspace, *methods]:
            with tempfile.TemporaryDirectory(dir=Path(workspace).parent) as scratch:
                fit_each_method(Path(workspace), Path(scratch), methods)
        case _:
            raise SystemExit(__doc__)
