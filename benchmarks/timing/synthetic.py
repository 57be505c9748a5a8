"""SYNTHETIC data, larger than any real set at hand. The scores on it mean nothing.

This is the one part of speed.py that uses internal modules. It is run with the version under test.
"""

import os
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from explorer.arrays import Array, unit_rows
from explorer.concepts.bank import Bank
from explorer.data.image_set import ImageSet
from explorer.measures.scores import Batch, bank_answers, score_answers
from explorer.methods.base import Source
from explorer.methods.pursuit import PURSUIT
from explorer.models.head import Head
from explorer.models.layers import Layer
from explorer.storage.store import Store, make_key
from explorer.workspace.manifest import write_images
from explorer.workspace.trained_weights import weights_name
from explorer.workspace.workspace import Workspace

_SMOKE = os.environ.get("SURF_BENCHMARK_SMOKE")
COPIES, LATENTS, CLASSES = (2, 200, 30) if _SMOKE else (10, 32_000, 5000)
ACTIVE, MIXED = 16, 3
WIDTH, IMAGES = 512, 8


def tenfold(original: Path, folder: Path, copies: int = COPIES) -> None:
    """Make a workspace with ten copies of each class of another, whose photos are all embedded.

    A copy gets the real embeddings and head with their channels shuffled, so sparsity and rank
    are realistic. Ten times Caltech-101 takes 18 GB.
    """
    real = Workspace(original)
    images, head, store = real.images, real.head, Store(folder)
    prefixes = ["", *(f"copy{copy}_" for copy in range(1, copies))]
    random, width = np.random.default_rng(0), head.weight.shape[1]
    shuffles = [np.arange(width), *(random.permutation(width) for _ in prefixes[1:])]
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    for prefix in prefixes:
        for name in images.classes:
            if not (link := folder / "photos" / f"{prefix}{name}").exists():
                link.symlink_to(real.photos.root / name)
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
        tasks = targets[place :: len(sources)]
        if all(task.done for task in tasks):
            continue
        arrays = source.arrays()
        for task, shuffle in zip(tasks, shuffles, strict=True):
            store.write_arrays(task.name, {k: a.take(shuffle, axis=-1) for k, a in arrays.items()})
    workspace.predictions_task().run()


def dictionary(folder: Path, path: Path) -> None:
    """Write a large dictionary, in which a latent is a random mix of a few training embeddings."""
    workspace = Workspace(folder)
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


@dataclass(frozen=True)
class DrawnGroup:
    target: int

    @property
    def images(self) -> Array:
        return self.target * IMAGES + np.arange(IMAGES)

    def cells(self, seed: int = 0) -> Array:
        parts = (
            np.random.default_rng(self.target).standard_normal((5, WIDTH), np.float32).clip(min=1)
            - 1
        )
        amounts = np.random.default_rng([self.target, seed]).random((IMAGES, 3, 3, 5), np.float32)
        return amounts**4 @ parts

    def pooled(self, seed: int = 0) -> Array:
        return self.cells(seed).mean(axis=(1, 2))


def many_classes() -> None:
    """Fit and score Pursuit on classes that each have five parts, and images of 3 × 3 cells."""
    groups = [DrawnGroup(target) for target in range(CLASSES)]
    head = Head(
        np.array([group.pooled().mean(axis=0) for group in groups]), np.zeros(CLASSES, np.float32)
    )
    held_out = np.array([group.pooled(1)[0] for group in groups])
    source = Source(
        layer=Layer(width=WIDTH),
        readout=head,
        groups=cast(Any, groups),
        validation=lambda: held_out[:2000],
    )
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(Path(scratch))
        store.write_arrays(
            "bank.safetensors", *PURSUIT.fit(source, PURSUIT.prepare(source), 5).to_stored()
        )
        bank = Bank.from_stored(
            store.read_arrays("bank.safetensors"), store.read_details("bank.safetensors")
        )
        presence = bank.presence(np.array([group.cells(1)[0] for group in groups]))
        batch = Batch(held_out, head.logits(held_out), presence)
        score_answers(bank_answers(bank, head, [batch], source.outputs))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["tenfold", original, folder]:
            tenfold(Path(original), Path(folder))
        case ["dictionary", folder, path]:
            dictionary(Path(folder), Path(path))
        case _:
            # A workspace fits Pursuit on one thread.
            with threadpool_limits(1):
                many_classes()
