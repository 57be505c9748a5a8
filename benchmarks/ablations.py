"""Which of Pursuit's parts matter, at K = 5 on the evaluation images.

python benchmarks/ablations.py WORKSPACE
"""

import sys
from pathlib import Path

import explorer
from explorer.methods.autoencoders.sae import SAE
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace

OPTIONS = {
    "Pursuit": (),
    "Without merging duplicates": (("duplicate_cosine", 1.0),),
    "One concept a class": (("concepts_a_class", 1),),
}


def main(workspace: Workspace) -> None:
    specs = {title: BankSpec(PURSUIT, options=options) for title, options in OPTIONS.items()}
    rows = {title: workspace.scores.summary(spec).metrics for title, spec in specs.items()}
    head, vectors = workspace.head, workspace.banks.get(BankSpec(SAE)).vectors[0]
    rows["SAE's dictionary under pursuit"] = explorer.surf_score(
        workspace.embeddings.pooled(workspace.images.scored),
        *(head.weight, head.bias, vectors, head.weight @ vectors.T),
        projection="pursuit",
        active=5,
    )
    rows["SAE"] = workspace.scores.summary(BankSpec(SAE)).metrics
    print("Variant | MAE | EMD")
    for title, metrics in rows.items():
        cells = ("{:.3f} [{:.3f}, {:.3f}]".format(*metrics[name]) for name in ("mae", "emd"))
        print(title, *cells, sep=" | ")


if __name__ == "__main__":
    main(Workspace(Path(sys.argv[1])))
