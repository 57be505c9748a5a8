"""Checks on why our table differs from the paper's. Neither changes a shipped result.

python benchmarks/differences.py WORKSPACE
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from explorer.concepts.bank import Bank
from explorer.measures.scores import Batch, score_bank
from explorer.methods.registry import CDISCO, CRAFT, ICE
from explorer.methods.spec import BankSpec
from explorer.models.head import Head
from explorer.workspace.workspace import Workspace


def main(workspace: Workspace) -> None:
    head = workspace.head
    embeddings = workspace.embeddings.pooled(workspace.images.having("evaluation"))

    def report(label: str, bank: Bank, head: Head) -> None:
        images, everyone = (
            Batch(embeddings, head.logits(embeddings)),
            np.ones(len(embeddings), bool),
        )
        _, summary = score_bank(bank, head, [images], balanced=everyone)
        names = ("mae", "emd", "top1")
        print(f"{label}:", ", ".join(f"{name} {summary.metrics[name].mean:.3f}" for name in names))

    print(f"Mean logit: {head.logits(embeddings).mean():.2f}")
    # Taking the mean row off the head changes no probability, and ICE's concepts don't read it.
    centred, ice = (
        replace(head, weight=head.weight - head.weight.mean(0)),
        workspace.banks.get(BankSpec(ICE, 5)),
    )
    importances = np.einsum("ckd,cd->ck", ice.vectors, centred.weight)
    report("ICE on a centred head", replace(ice, importances=importances), centred)
    report(
        "CRAFT without the bias",
        workspace.banks.get(BankSpec(CRAFT, 5)),
        replace(head, bias=0 * head.bias),
    )
    cdisco = workspace.banks.get(BankSpec(CDISCO, 5))
    report(
        "CDISCO with its importances negated",
        replace(cdisco, importances=-cdisco.importances),
        head,
    )


if __name__ == "__main__":
    main(Workspace(Path(sys.argv[1])))
