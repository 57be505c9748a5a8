"""Finding and removing a planted mark, with frozen and finetuned networks.

python benchmarks/shortcuts.py [MODEL]

The photos are from SURF_CALTECH101. A mark's effect is how far it raises its class's logit, less
the mean over classes, on the other classes' test photos. A concept shows the mark if most of its
patches cover it, which stands in for a person's look at the three most relied-on concepts.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import sized
from marks import MARKS, Mark, marked, write_folder
from sklearn.metrics import roc_auc_score

import explorer
from explorer.arrays import Array
from explorer.atlas.atlas import Atlas
from explorer.atlas.editing.head_edit import orthonormal_basis, projected
from explorer.atlas.editing.removal import Removal
from explorer.data.datasets import caltech101
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.models.head import Head
from explorer.workspace.workspace import Workspace

CLASSES = sized(("helicopter", "airplanes", "ferry", "ketch", "schooner"), ("helicopter", "ketch"))
PHOTOS_A_CLASS, LOOKED_AT = sized(30, 8), 3


def build(photos: Path, model: str, finetune: bool) -> Workspace:
    folder = photos.with_name(f"{photos.name}-{finetune}")
    explorer.build_workspace(folder, photos, model, finetune=finetune, methods=["pursuit"])
    return Workspace(folder)


class Trial:
    """A workspace's clean test photos, and those of the other classes with the mark."""

    def __init__(self, workspace: Workspace, mark: Mark) -> None:
        images, random = workspace.images, np.random.default_rng(2)
        self._target, self._labels = (
            images.classes.index(CLASSES[0]),
            images.labels[images.held_out],
        )
        self._clean = workspace.embeddings.pooled(images.held_out)
        others = images.held_out[self._labels != self._target].tolist()
        photos = (marked(workspace.photos.open(image), mark, random)[0] for image in others)
        self._marked = np.array([workspace.embeddings.of_photo(photo).pooled for photo in photos])

    def outcome(self, head: Head) -> str:
        clean = head.logits(self._clean)
        shift = head.logits(self._marked) - clean[self._labels != self._target]
        effect = (shift[:, self._target] - shift.mean(axis=1)).mean()
        return f"{effect:+.2f}, {100 * (clean.argmax(axis=1) == self._labels).mean():.1f}%"


def shows_mark(atlas: Atlas, concept: int, masks: dict[str, Array]) -> bool:
    names, covering = atlas.workspace.images.names, []
    for image, left, top, side in atlas.patches(concept):
        mask = masks.get(names[image], np.zeros((1, 1), dtype=bool))
        covering.append(mask[top : top + side, left : left + side].sum() > mask.sum() / 5)
    return 2 * sum(covering) > len(covering)


def find_and_remove(workspace: Workspace, trial: Trial, masks: dict[str, Array]) -> list[str]:
    atlas, images = Atlas(workspace, BankSpec(PURSUIT)), workspace.images
    relied_on = np.argsort(-atlas.reliance[images.classes.index(CLASSES[0])]).tolist()
    found = [each for each in relied_on[:LOOKED_AT] if shows_mark(atlas, each, masks)]
    if not found:
        return ["not found", "", trial.outcome(workspace.head), "", ""]
    amounts = atlas.amounts(np.arange(len(images.names)), found[0])
    auc = roc_auc_score([name in masks for name in images.names], amounts)
    plain = projected(workspace.head, orthonormal_basis(atlas.directions[found]))
    heads = workspace.head, plain, Removal(atlas, found).head
    ranks = ", ".join(str(relied_on.index(each) + 1) for each in found)
    return [ranks, f"{auc:.2f}", *map(trial.outcome, heads)]


def main(scratch: Path, model: str) -> None:
    root = caltech101.locate(Path(os.environ["SURF_CALTECH101"]), scratch)
    marks = sized(MARKS, {"text": MARKS["text"]})
    masks = {
        name: write_folder(root, scratch / name, CLASSES, PHOTOS_A_CLASS, mark)
        for name, mark in {**marks, "clean": None}.items()
    }
    print("Mark | Network | Rank | AUC | Before | Projected | Edited | Trained on clean photos")
    for finetune in sized((False, True), (False,)):
        clean = build(scratch / "clean", model, finetune)
        for name, mark in marks.items():
            workspace = build(scratch / name, model, finetune)
            row = find_and_remove(workspace, Trial(workspace, mark), masks[name])
            row.append(Trial(clean, mark).outcome(clean.head))
            print(name, "finetuned" if finetune else "frozen", *row, sep=" | ", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), sys.argv[1] if sys.argv[1:] else "resnet18.a1_in1k")
