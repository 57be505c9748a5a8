"""How many of the proposed names that a card would show are true.

    python benchmarks/naming.py score WORKSPACE
    python benchmarks/naming.py sheets WORKSPACE FOLDER COUNT

`sheets` draws COUNT of Pursuit's concepts at random, each as four patches and its best phrase. It
does not say whether a card would show that phrase. A language model judged whether each phrase
describes at least three of the patches. Its answers for Caltech-101 are `name_labels.csv`, which
`score` reads. A row counts only while its phrase is still the concept's best.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.storage.progress import silently
from explorer.storage.task_runner import run_tasks
from explorer.workspace.names.proposals import NAMING_PATCHES, Proposal
from explorer.workspace.workspace import Workspace

LABELS = Path(__file__).with_name("name_labels.csv")
SPEC = BankSpec(PURSUIT)
ROWS, COLUMNS = 9, 3
# In pixels.
PATCH, MARGIN = 112, 28


def proposals_of(workspace: Workspace) -> dict[int, Proposal]:
    """Return the proposals for Pursuit's concepts, by the number that a card gives each."""
    run_tasks(workspace.banks.plan(SPEC), "", silently)
    run_tasks(workspace.proposals.plan(SPEC), "", silently)
    return {place + 1: each for place, each in workspace.proposals.of_set(SPEC, 0).items()}


def write_sheets(workspace: Workspace, folder: Path, count: int) -> None:
    """Write the sheets, and print each concept's number and phrase as a row of CSV."""
    proposals, font = proposals_of(workspace), ImageFont.load_default(20)
    chosen = sorted(np.random.default_rng(0).permutation(list(proposals))[:count].tolist())
    width, height = NAMING_PATCHES * PATCH + MARGIN, PATCH + MARGIN
    folder.mkdir(parents=True)
    for start in range(0, len(chosen), ROWS * COLUMNS):
        sheet = Image.new("RGB", (COLUMNS * width, ROWS * height), "white")
        for place, number in enumerate(chosen[start : start + ROWS * COLUMNS]):
            left, top = place % COLUMNS * width, place // COLUMNS * height
            caption = f"{number},{proposals[number].phrases[0].text}"
            ImageDraw.Draw(sheet).text((left, top + 4), caption, "black", font)
            patches = workspace.banks.examples(SPEC, 0, number - 1)[:NAMING_PATCHES]
            for n, patch in enumerate(patches):
                sheet.paste(workspace.photos.patch(patch, PATCH), (left + n * PATCH, top + MARGIN))
            print(caption)
        sheet.save(folder / f"{start:03}.png")


def print_score(workspace: Workspace) -> None:
    """Print how many phrases are true, among those shown and among all."""
    proposals, rows = proposals_of(workspace), pd.read_csv(LABELS)
    best = {number: each.phrases[0].text for number, each in proposals.items()}
    rows = rows[rows.phrase == rows.concept.map(best)]
    true = rows.model_labelled_true
    shown = rows.concept.isin([number for number, each in proposals.items() if each.sure])
    print(
        f"{true[shown].sum()} of {shown.sum()} shown names are true, "
        f"and {true.sum()} of all {len(rows)} best phrases"
    )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["sheets", workspace, folder, count]:
            write_sheets(Workspace(Path(workspace)), Path(folder), int(count))
        case ["score", workspace]:
            print_score(Workspace(Path(workspace)))
        case _:
            sys.exit(__doc__)
