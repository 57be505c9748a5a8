"""How many of the names that are shown are true, by the model-labelled `name_labels.csv`.

python benchmarks/naming.py CALTECH101_WORKSPACE [CLOTHES_RESNET18_WORKSPACE]

A language model saw each concept's first four patches, and judged its best phrase. The thresholds
were chosen on the tuning half. A row counts only while that phrase is still the concept's best.
"""

import sys
from pathlib import Path

import pandas as pd

from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.storage.progress import silently
from explorer.storage.task_runner import run_tasks
from explorer.workspace.workspace import Workspace

LABELS = Path(__file__).with_name("name_labels.csv")


def judged(rows: pd.DataFrame, workspace: Workspace) -> pd.DataFrame:
    """The rows that still apply, with whether the name is `shown`."""
    spec = BankSpec(PURSUIT)
    run_tasks(workspace.proposals.plan(spec), "", silently)
    proposals = workspace.proposals.of_set(spec, 0)
    found = [proposals.get(concept - 1) for concept in rows.concept]
    best = [each.phrases[0].text if each else "" for each in found]
    return rows.assign(shown=[bool(each and each.sure) for each in found])[rows.phrase == best]


if __name__ == "__main__":
    labels = pd.read_csv(LABELS)
    parts = [
        judged(labels[labels.photos == photos], Workspace(Path(folder)))
        for photos, folder in zip(("caltech101", "clothes"), sys.argv[1:], strict=False)
    ]
    for half, rows in pd.concat(parts).groupby("half"):
        true = rows.model_labelled_true
        print(
            f"{half}: {true[rows.shown].sum()} of {rows.shown.sum()} shown names are true, "
            f"and {true.sum()} of all {len(rows)} best phrases"
        )
