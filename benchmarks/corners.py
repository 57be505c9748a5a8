"""What black corners, as on Caltech-101's rotated photos, do to a model and to its edits.

python benchmarks/corners.py WORKSPACE [EDITED ...]

Evaluation photos that have no such corners get them painted on. A class's effect is the rise of its
logit, less the mean over classes. The control paints the same corners white.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from harness import sized

from explorer.arrays import Array
from explorer.data.alterations import TESTS, Alteration, with_corners
from explorer.measures.intervals import bootstrap_mean
from explorer.workspace.altered_photos import AlteredPhotos
from explorer.workspace.workspace import Workspace

PHOTOS, CLASSES_SHOWN = sized(100, 4), 4
_BLACK = 16
_WHITE = Alteration("white-corners", "white corners painted on", partial(with_corners, level=255))


def main(workspaces: list[Workspace]) -> None:
    first, altered = workspaces[0], AlteredPhotos(workspaces[0])
    images = np.random.default_rng(0).permutation(first.images.scored)
    corners = first.photos.pixels(images)[:, [0, 0, -1, -1], [0, -1, 0, -1]]
    images = images[corners.min(axis=(1, 2)) > _BLACK][:PHOTOS]
    plain = first.embeddings.pooled(images)
    black, white = (altered.embedded(each, images).pooled for each in (TESTS["corners"], _WHITE))

    def effects(workspace: Workspace, painted: Array) -> Array:
        shifts = workspace.head.logits(painted) - workspace.head.logits(plain)
        return shifts - shifts.mean(axis=1, keepdims=True)

    targets = np.argsort(-effects(first, black).mean(axis=0))[:CLASSES_SHOWN].tolist()
    print("Workspace | Corners", *(first.titles[target] for target in targets), sep=" | ")
    for workspace in workspaces:
        for name, painted in (("black", black), ("white", white)):
            estimates = (bootstrap_mean(effects(workspace, painted)[:, each]) for each in targets)
            cells = ("{:+.2f} [{:.2f}, {:.2f}]".format(*each) for each in estimates)
            print(workspace.folder.name, name, *cells, sep=" | ")


if __name__ == "__main__":
    main([Workspace(Path(folder)) for folder in sys.argv[1:]])
