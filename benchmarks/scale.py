"""Fitting, scoring and browsing at a multiple of Caltech-101, on SYNTHETIC embeddings.

python benchmarks/scale.py WORKSPACE [METHOD ...]

WORKSPACE is a Caltech-101 workspace with every image embedded. Each copy of a class gets the real
embeddings and head with their channels shuffled, so sparsity and rank are realistic and the
scores mean nothing. Ten copies take 18 GB beside WORKSPACE while this runs.
Name at least two methods, or none, since switching between them is timed.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from clicks import time_browsing
from harness import browser_page, free_port, print_machine, report, running, sized, wait_for_port

from explorer.data.image_set import ImageSet
from explorer.methods.spec import BankSpec
from explorer.storage.store import Store, make_key
from explorer.workspace.manifest import write_images
from explorer.workspace.trained_weights import weights_name
from explorer.workspace.workspace import Workspace

COPIES = sized((1, 10), (2,))


def synthetic(real: Workspace, folder: Path, copies: int) -> Workspace:
    images, head, store = real.images, real.head, Store(folder)
    prefixes = ["", *(f"copy{copy}_" for copy in range(1, copies))]
    random, width = np.random.default_rng(0), head.weight.shape[1]
    shuffles = [np.arange(width), *(random.permutation(width) for _ in prefixes[1:])]
    (folder / "photos").mkdir(parents=True)
    for prefix in prefixes:
        for name in images.classes:
            (folder / "photos" / f"{prefix}{name}").symlink_to(real.photos.root / name)
    copied = ImageSet(
        [prefix + name for prefix in prefixes for name in images.classes],
        [prefix + name for prefix in prefixes for name in images.names],
        [digest + prefix for prefix in prefixes for digest in images.digests],
        [*images.roles] * copies,
    )
    write_images(store, copied)
    weights = real.store.read_arrays(weights_name(real.manifest.model.key))
    weights["fc.weight"] = np.concatenate([weights["fc.weight"][:, s] for s in shuffles])
    weights["fc.bias"] = np.tile(weights["fc.bias"], copies)
    model = replace(real.manifest.model, key=make_key("synthetic", copies), shipped=False)
    store.write_arrays(weights_name(model.key), weights)
    replace(real.manifest, photos=str(folder / "photos"), model=model).write(store)

    workspace, count = Workspace(folder), len(images.names)
    sources = real.embeddings.tasks(range(count))
    targets = workspace.embeddings.tasks(range(count * copies))
    for place, source in enumerate(sources):
        arrays = source.arrays()
        for task, shuffle in zip(targets[place :: len(sources)], shuffles, strict=True):
            store.write_arrays(task.name, {k: a.take(shuffle, axis=-1) for k, a in arrays.items()})
    workspace.predictions_task().run()
    return workspace


def main(real: Workspace, methods: list[str]) -> None:
    for copies in COPIES:
        with tempfile.TemporaryDirectory(dir=real.folder.parent) as scratch:
            workspace = synthetic(real, Path(scratch).resolve(), copies)
            images = workspace.images
            print(f"Synthetic: {len(images.names):,} images, {len(images.classes):,} classes")
            for method in methods:
                command = ("-w", scratch, "--methods", method)
                fitting = workspace.banks.plan(BankSpec(workspace.method(method), 5))
                report(f"{method}, fitting {len(fitting)} tasks and scoring", "benchmark", *command)
                workspace.store.remove("scores")
                report(f"{method}, scoring alone", "benchmark", *command)
            if copies > 1:
                port = free_port()
                with running("serve", "-w", scratch, "--port", port) as run, browser_page() as page:
                    wait_for_port(run, port)
                    time_browsing(page, f"http://127.0.0.1:{port}", methods)
                    print(f"The app's peak memory: {run.peak_gb:.2f} GB")


if __name__ == "__main__":
    print_machine()
    main(Workspace(Path(sys.argv[1])), sys.argv[2:] or ["ice", "pursuit"])
