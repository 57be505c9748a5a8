"""Time and memory of builds.

python benchmarks/building.py sample
python benchmarks/building.py methods WORKSPACE

The second takes a Caltech-101 workspace whose training images and CRAFT crops are embedded, such
as the one that `make assets` leaves, and fits and scores each method at K = 5 in a copy of it.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from harness import print_machine, running

from explorer.methods.registry import METHODS

# HU-MCD's prepared files are its segments' embeddings, and CRAFT's are its crops'.
EMBEDDED = ("model", "embeddings", "segments", "prepared/craft-*", "prepared/humcd-*")


def report(label: str, *arguments: object) -> None:
    with running(*arguments) as run:
        if run.process.wait():
            raise SystemExit(f"{label} failed.")
        print(f"{label}: {run.seconds:.0f} s, {run.peak_gb:.2f} GB", flush=True)


def fit_each_method(built: Path, copy: Path) -> None:
    for folder in (folder for pattern in EMBEDDED for folder in built.glob(pattern)):
        shutil.copytree(folder, copy / folder.relative_to(built), copy_function=os.link)
    for name in ("workspace.json", "images.json"):
        shutil.copy(built / name, copy)
    for method in METHODS:
        report(f"{method.title}, K = 5", "benchmark", "-w", copy, "--methods", method.name)


if __name__ == "__main__":
    print_machine()
    match sys.argv[1:]:
        case ["sample"]:
            with tempfile.TemporaryDirectory() as scratch:
                report("The sample, from nothing", "build", "-w", scratch, "--sample")
        case ["methods", workspace]:
            with tempfile.TemporaryDirectory(dir=Path(workspace).parent) as scratch:
                fit_each_method(Path(workspace), Path(scratch))
        case _:
            raise SystemExit(__doc__)
