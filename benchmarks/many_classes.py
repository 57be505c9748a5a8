"""Time and memory of Pursuit on SYNTHETIC embeddings of very many classes.

    python benchmarks/many_classes.py

Each class has five parts of its own, and eight images of 3 × 3 cells. The scores mean nothing.
"""

import resource
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from harness import print_machine, sized, timed
from threadpoolctl import threadpool_limits

from explorer.arrays import Array
from explorer.concepts.bank import Bank
from explorer.measures.scores import Batch, bank_answers, score_answers
from explorer.methods.base import Source
from explorer.methods.pursuit import PURSUIT
from explorer.models.head import Head
from explorer.models.layers import Layer
from explorer.storage.store import Store

CLASSES, WIDTH, IMAGES = sized(5000, 30), 512, 8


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


def main() -> None:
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
    print(f"{CLASSES:,} classes, {bank.vectors.shape[1]:,} concepts")


if __name__ == "__main__":
    print_machine()
    # A workspace fits Pursuit on one thread.
    with threadpool_limits(1):
        seconds = timed(main)[1]
    print(
        f"Fitted and scored: {seconds:.0f} s, "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB"
    )
