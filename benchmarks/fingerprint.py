"""What the paper's "random importance" row says about its model, tested by changing ours.

    python benchmarks/fingerprint.py WORKSPACE

That control is made from the head alone, so its scores describe the model and no concept method.
Three changes are made to our model, each on top of the last. None of them changes an answer.

1. The head's rows are made longer and the embeddings shorter, so that every logit stays as it was.
2. All logits are moved alike, to the mean that the paper's figures imply.
3. On each image, the losing logits are drawn halfway to their mean.

It then scores the methods whose bars the first change rescales, and one whose bars it does not.
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from explorer.arrays import Array
from explorer.benchmark import paper
from explorer.benchmark.checks.sanity import SEEDS, norm_l1
from explorer.concepts.bank import Bank
from explorer.measures.metrics import METRICS
from explorer.methods.base import Source
from explorer.methods.cdisco import CDISCO
from explorer.methods.controls import RANDOM_IMPORTANCE
from explorer.methods.cshap import CSHAP
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.models.head import Head
from explorer.workspace.workspace import Workspace

# The paper's figure for this control, in Table 3. It is about 1 - 0.5 / ‖w‖.
PAPER_NORM_L1 = 0.83
ROW_LENGTH = 0.5 / (1 - PAPER_NORM_L1)


def with_logits(head: Head, embeddings: Array, logits: Array) -> Array:
    """Return the nearest (N, D) embeddings to these that have the given (N, C) logits."""
    inverse = np.linalg.pinv(head.weight.astype(np.float64))
    return embeddings + (logits - head.logits(embeddings)) @ inverse.T


def with_losers_closer(logits: Array) -> Array:
    """Return (N, C) logits with all but each image's highest drawn halfway to their mean."""
    losers = logits < logits.max(axis=1, keepdims=True)
    return np.where(losers, (logits + logits.mean(axis=1, keepdims=True, where=losers)) / 2, logits)


def main(workspace: Workspace) -> None:
    images, head = workspace.images, workspace.head
    metrics = {name: METRICS[name] for name in paper.TABLED} | {
        "norm_l1": partial(norm_l1, labels=images.labels[images.scored])
    }

    def print_row(title: str, banks: list[Bank], head: Head, embeddings: Array) -> None:
        model = head.logits(embeddings)
        runs = [bank.surrogate_logits(embeddings, head.bias) for bank in banks]
        means = (np.mean([metric(model, run) for run in runs]) for metric in metrics.values())
        print(title, *(f"{mean:.3f}" for mean in means), sep=" | ")

    def print_control(title: str, head: Head, embeddings: Array) -> None:
        layer = workspace.model.last_layer
        sources = (Source(layer=layer, readout=head, seed=seed) for seed in range(SEEDS))
        print_row(title, [RANDOM_IMPORTANCE.fit(each, {}, 1) for each in sources], head, embeddings)

    pooled = workspace.embeddings.pooled(images.scored)
    logits, length = head.logits(pooled), float(np.linalg.norm(head.weight, axis=1).mean())
    scale = ROW_LENGTH / length
    longer, shorter = replace(head, weight=head.weight * scale), pooled / scale
    moved = logits - logits.mean() + paper.MEAN_LOGIT

    print("Model", *metrics, sep=" | ")
    print_control(f"Ours, with rows {length:.2f} long", head, pooled)
    print_control(f"Rows {ROW_LENGTH:.2f} long", longer, shorter)
    print_control(f"Mean logit {paper.MEAN_LOGIT}", longer, with_logits(longer, shorter, moved))
    print_control("Losers closer", longer, with_logits(longer, shorter, with_losers_closer(moved)))

    # The concepts keep their directions. Only ICE's importances, w·v, grow with the rows.
    for method, growth in ((CDISCO, 1), (CSHAP, 1), (ICE, scale)):
        bank = workspace.banks.get(BankSpec(method))
        print_row(method.title, [bank], head, pooled)
        rescaled = replace(bank, importances=growth * bank.importances)
        print_row(f"{method.title}, with longer rows", [rescaled], longer, shorter)


if __name__ == "__main__":
    main(Workspace(Path(sys.argv[1])))
